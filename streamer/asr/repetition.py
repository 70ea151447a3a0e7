"""A recogniser cannot count: it writes a phrase said four times once, or five times, and in context it passes over an
echo as something already written. A child's repetitions are the signal.

So a clip whose words may hide one is heard again: apart from its neighbours, and then in pieces.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from asd_stream.models.asr.recogniser import LONGEST_STRETCH, Clip, Recogniser, TimedWord
from asd_stream.models.audio import RATE
from asd_stream.streamer.asr.connecting import shifted

_HOP = RATE // 50
_QUIET = 0.05  # Of the power of the loud frames.
_SHORTEST_PAUSE, _SHORTEST_WORD = 3, 10  # In hops.
_FEWEST_WORDS_PER_S = 1.2


_Words = list[list[TimedWord]]


def heard_apart(recogniser: Recogniser, clips: Sequence[Clip], earlier: Sequence[Clip], language: str) -> _Words:
    """Each clip's words, however long it is and however often it repeats itself."""

    def in_pieces(cut: Sequence[Mapping[Clip, int]], context: Sequence[Clip]) -> _Words:
        heard = iter(recogniser.apart([piece for pieces in cut for piece in pieces], context, language))
        return [[shifted(word, at / RATE) for at in pieces.values() for word in next(heard)] for pieces in cut]

    found = in_pieces([*map(_short_enough, clips)], earlier)
    for at, clip in enumerate(clips):
        plain = _plain(found[at])
        if may_be_miscounted(plain, clip.voiced_s) and len(pieces := cut_at_pauses(clip, len(set(plain)))) > 1:
            [again] = in_pieces([pieces], [*earlier, *clips])
            found[at] = again if is_better_count(plain, _plain(again)) else found[at]
    return found


def suspects(words: _Words, clips: Sequence[Clip]) -> list[int]:
    """The places of the clips in which connected speech may have lost something."""
    return [at for at, own in enumerate(words) if not own or may_be_miscounted(_plain(own), clips[at].voiced_s)]


def mended(words: _Words, places: Sequence[int], apart: Callable[[Sequence[int]], _Words]) -> _Words:
    """The words heard in context, but those heard `apart` at each of these places where they hold what was lost."""
    words, beside = list(words), set[int]()
    for at, again in zip(places, apart(places), strict=True):
        own, new = _plain(words[at]), _plain(again)
        if new and (not own or len(new) >= len(own) + 2 or (_is_repeated(own) and is_better_count(own, new))):
            words[at] = again
            # A neighbour with the same word at its edge either echoes it, or was given it by mistake.
            beside |= {at - 1} if at and _plain(words[at - 1][-1:]) == new[-1:] else set()
            beside |= {at + 1} if at + 1 < len(words) and _plain(words[at + 1][:1]) == new[:1] else set()
    beside -= {*places}
    for at, again in zip(sorted(beside), apart(sorted(beside)), strict=True):
        words[at] = again
    return words


def _plain(words: Sequence[TimedWord]) -> list[str]:
    return [word.plain for word in words]


def _short_enough(clip: Clip) -> dict[Clip, int]:
    """The clip, or pieces of it and their offsets. Each is cut at the quietest tenth of a second 13 to 26 s in."""
    if len(clip.audio) <= LONGEST_STRETCH:
        return {clip: 0}
    step, earliest, latest, cuts = RATE // 10, 13 * RATE, 26 * RATE, [0]
    while len(rest := clip.audio[cuts[-1] :]) > LONGEST_STRETCH:
        quietest = int(np.square(rest[earliest:latest]).reshape(-1, step).sum(1).argmin())
        cuts.append(cuts[-1] + earliest + step * quietest + step // 2)
    spans = pairwise([*cuts, len(clip.audio)])
    return {Clip(clip.audio[start:end], slice(0, end - start), clip.voice): start for start, end in spans}


def may_be_miscounted(words: list[str], seconds: float) -> bool:
    """Whether there are too few words for the time, or they hold something said three times running."""
    return _is_repeated(words) or 0 < len(words) < _FEWEST_WORDS_PER_S * seconds


def _is_repeated(words: list[str]) -> bool:
    return any(
        words[at : at + size] * 3 == words[at : at + 3 * size]
        for size in range(1, len(words) // 3 + 1)
        for at in range(len(words) - 3 * size + 1)
    )


def is_better_count(words: Sequence[str], in_pieces: Sequence[str]) -> bool:
    """Whether the pieces repeat the same words, or go on where the recogniser stopped early.

    Any other difference is likelier an error that the cuts caused.
    """
    if len(in_pieces) >= 2 * len(words) + 4 and 2 * len(set(words) & set(in_pieces)) >= len(set(words)):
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
