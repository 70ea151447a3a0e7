"""Whisper cannot count: it writes a phrase said four times once, or five times. A child's repetitions are the signal.

So where its words may hide a repetition, the clip is heard again in pieces, cut at its short pauses.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from asd_stream.models.asr.recogniser import Clip
from asd_stream.models.audio import RATE

_HOP = RATE // 50
_QUIET = 0.05  # Of the power of the loud frames.
_SHORTEST_PAUSE, _SHORTEST_WORD = 3, 14  # In hops.
_FEWEST_WORDS_PER_S = 1.2


def may_be_miscounted(words: list[str], seconds: float) -> bool:
    """Whether there are too few words for the time, or they hold something said three times running."""
    thrice = any(
        words[at : at + size] * 3 == words[at : at + 3 * size]
        for size in range(1, len(words) // 3 + 1)
        for at in range(len(words) - 3 * size + 1)
    )
    return thrice or 0 < len(words) < _FEWEST_WORDS_PER_S * seconds


def is_better_count(words: Sequence[str], in_pieces: Sequence[str]) -> bool:
    """Whether the pieces repeat the same words, or go on where Whisper stopped early.

    Any other difference is likelier an error that the cuts caused.
    """
    if len(in_pieces) >= 2 * len(words) + 4 and set(words) <= set(in_pieces):
        return True
    familiar = [word for word in in_pieces if word in words]
    repeats = len(familiar) - len(set(familiar))
    return len(familiar) >= 0.6 * len(in_pieces) and repeats >= max(
        0.4 * len(set(words)), (len(words) - len(set(words))) / 2
    )


def cut_at_pauses(clip: Clip, words: int) -> dict[Clip, int]:
    """Pieces that could each hold `words` words, with their offsets in the clip. The longest pauses are cut first."""
    audio, shortest = clip.audio[clip.speech], max(2, words) * _SHORTEST_WORD
    power = audio[: len(audio) // _HOP * _HOP].reshape(-1, _HOP).var(1)
    quiet = power < _QUIET * np.percentile(power, 90)
    pauses = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2).tolist()
    cuts = [0, len(power)]
    for start, end in sorted(pauses, key=lambda pause: pause[0] - pause[1]):
        middle = (start + end) // 2
        if end - start >= _SHORTEST_PAUSE and all(abs(middle - cut) >= shortest for cut in cuts):
            cuts.append(middle)
    return {
        Clip(audio[start:end], slice(0, end - start), clip.voice): clip.speech.start + start
        for start, end in pairwise(_HOP * cut for cut in sorted(cuts))
    }
