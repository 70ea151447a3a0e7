"""Hold the false starts that asd-stream finds in plain text against those that transcribers marked.

python benchmarks/false_starts.py DATA/narratives

Each child's line is written out word for word, as a faultless recogniser would, and then counted both ways.
"""

import sys
from collections import Counter
from pathlib import Path

import pylangacq

from asd_stream.offline.formats.codes import chat_speech
from asd_stream.streamer.conversation.disfluency import marks_of
from asd_stream.streamer.conversation.words import without_fillers, word_forms

totals = Counter()
chat = pylangacq.read_chat(str(Path(sys.argv[1])), strict=False, mor_tier=None, gra_tier=None)
for line in chat_speech([each.tiers["CHI"] for each in chat.utterances() if each.participant == "CHI"]):
    said = without_fillers(word_forms(line.text), "en")
    theirs = Counter(said) - Counter(word_forms(" ".join(line.tokens)))
    ours = Counter(word for word, mark in zip(said, marks_of(said, "en"), strict=True) if mark)
    totals.update(said=len(said), theirs=theirs.total(), ours=ours.total(), both=(theirs & ours).total())
print(dict(totals))
print(f"Of the words that transcribers left uncounted, {totals['both'] / totals['theirs']:.0%} are marked.")
print(f"Of the words that are marked, transcribers left {totals['both'] / totals['ours']:.0%} uncounted.")
