"""Hold the word and utterance counts of CHAT files against pylangacq's.

python benchmarks/chat_counts.py DATA/formats/chat
"""

import sys
from pathlib import Path

import pylangacq

from asd_stream.models.errors import AsdStreamError
from asd_stream.offline.formats.reading import ReadOptions, read_transcripts
from asd_stream.streamer.conversation.tracker import measures_of

if __name__ == "__main__":
    agreed = compared = 0
    for path in sorted(Path(sys.argv[1]).rglob("*.cha")):
        chat = pylangacq.read_chat(str(path), strict=False)
        # Everybody is counted as one speaker, since pylangacq knows no roles.
        everybody = {each.participant.casefold(): "child" for each in chat.utterances() if each.participant}
        try:
            found = measures_of(read_transcripts([path], ReadOptions(everybody)).utterances).child
        except AsdStreamError as error:
            print(f"{path.name}: refused: {error}")
            continue
        ours = found["utterances"]["value"] + found["vocalisations"]["value"], found["words"]["value"] or 0
        lines = chat.words(by_utterance=True)
        theirs = len(lines), sum(any(map(str.isalnum, word)) for line in lines for word in line)  # Not punctuation.
        compared += 1
        agreed += ours == theirs
        if ours != theirs:
            print(f"{path.name}: (utterances, words) {ours}, pylangacq {theirs}")
    print(f"{agreed} of {compared} files agree on both counts")
