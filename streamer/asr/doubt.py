"""Find the likely errors in one recogniser's words by those of another."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, islice

from asd_stream.models.asr.recogniser import TimedWord
from asd_stream.streamer.conversation.disfluency import UH, UM


def held_against(words: Sequence[list[TimedWord]], others: Sequence[list[TimedWord]]) -> list[list[TimedWord]]:
    """The same words of each segment: surer where the other engine agrees, and doubtful wherever it does not."""
    own, theirs = list(chain(*words)), [word.plain for word in chain(*others)]
    blocks = SequenceMatcher(None, [word.plain for word in own], theirs, autojunk=False).get_matching_blocks()
    agreed = {at for block in blocks for at in range(block.a, block.a + block.size)}
    agreed |= {at for at, word in enumerate(own) if word.plain in UM | UH}  # Whisper drops them, which says nothing.
    judged = (
        replace(word, probability=word.probability**0.5 if at in agreed else 0.49 * word.probability)
        for at, word in enumerate(own)
    )
    return [list(islice(judged, len(each))) for each in words]
