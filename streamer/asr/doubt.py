"""Find the likely errors among a recogniser's words: by its own probabilities, and by another engine's words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, islice

from asd_stream.models.asr.recogniser import Recogniser, TimedWord
from asd_stream.streamer.conversation.disfluency import UH, UM
from asd_stream.streamer.events.transcript import DOUBTFUL_WORD


def rescaled(words: Sequence[list[TimedWord]], recogniser: Recogniser) -> list[list[TimedWord]]:
    """The same words of each segment, on one scale for every engine: under `DOUBTFUL_WORD`, a person should check."""
    power = math.log(DOUBTFUL_WORD) / math.log(recogniser.doubtful_below)
    return [[replace(word, probability=word.probability**power) for word in each] for each in words]


def held_against(words: Sequence[list[TimedWord]], others: Sequence[list[TimedWord]]) -> list[list[TimedWord]]:
    """The same words of each segment: now doubtful wherever the other engine has not the same."""
    own, theirs = list(chain(*words)), [word.plain for word in chain(*others)]
    blocks = SequenceMatcher(None, [word.plain for word in own], theirs, autojunk=False).get_matching_blocks()
    agreed = {at for block in blocks for at in range(block.a, block.a + block.size)}
    agreed |= {at for at, word in enumerate(own) if word.plain in UM | UH}  # Whisper drops them, which says nothing.
    judged = (
        word if at in agreed else replace(word, probability=0.49 * word.probability) for at, word in enumerate(own)
    )
    return [list(islice(judged, len(each))) for each in words]
