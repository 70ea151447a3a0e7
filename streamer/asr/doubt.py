"""Find the likely errors among a recogniser's words: by its own probabilities, and by another engine's words."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, islice

from asd_stream.models.asr.recogniser import Recogniser, TimedWord
from asd_stream.models.audio import RATE
from asd_stream.streamer.conversation.disfluency import UH, UM
from asd_stream.streamer.events.transcript import DOUBTFUL_WORD
from asd_stream.streamer.segmenting.segment import Segment

_SPELT_CRY = re.compile(r"[aeou]+h+|[aou]+|[hw][au]+h*|h?m+")  # Ah, uh-uh, wah, hmm.
_SPELT_SNEEZE = re.compile(r"e?u+gh+|[ae]h?t?ch+[eiou]+|ahem")  # Eugh, achoo.
# The least mean score, once rescaled, of the words in a short sound, in a faint one, and in one that may be a cry.
_IF_SHORT, _IF_FAINT, _IF_CRY_LIKE = 0.01, 0.05, 0.2


def rescaled(words: Sequence[list[TimedWord]], recogniser: Recogniser) -> list[list[TimedWord]]:
    """The same words of each segment, on one scale for every engine: under `DOUBTFUL_WORD`, a person should check."""
    power = math.log(DOUBTFUL_WORD) / math.log(recogniser.doubtful_below)
    return [[replace(word, probability=word.probability**power) for word in each] for each in words]


def is_believed(segment: Segment, words: Sequence[TimedWord]) -> bool:
    """A recogniser finds words in any sound, so in one that may be a cry or a cough it must be fairly sure of them."""
    cry_like = segment.faint and segment.cry_like
    if all(_SPELT_SNEEZE.fullmatch(word.plain) or (cry_like and _SPELT_CRY.fullmatch(word.plain)) for word in words):
        return False
    if segment.faint:
        least = _IF_CRY_LIKE if cry_like else _IF_FAINT
    else:
        least = _IF_SHORT if segment.end - segment.start < RATE else 0
    return sum(word.probability for word in words) >= least * len(words)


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
