"""Lay segments end to end as connected speech, and give the words that are heard in it back to them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from asd_stream.models.asr.recogniser import Clip, Recogniser, TimedWord
from asd_stream.models.audio import RATE, to_samples
from asd_stream.streamer.segmenting.segment import Segment

_LONG_PAUSE_S = 2.0
_WORD_S = 0.6
_EARLY_S = 0.1  # How much too early the recognisers time a word.


def length_of(segments: Sequence[Segment]) -> int:
    """In samples, of those that the recogniser will hear."""
    return sum(len(each.audio) for each in segments if not each.wordless)


def first_stretch(segments: Sequence[Segment], longest: int, shortest: float) -> int:
    """How many of the segments to hear together: all if they fit, or else those up to the longest pause in reach."""
    ends = np.cumsum([length_of([each]) for each in segments])
    fitting = max(1, int(np.searchsorted(ends, longest, "right")))
    if fitting == len(segments):
        return fitting
    counts = [count for count in range(fitting, 0, -1) if count == fitting or ends[count - 1] >= shortest]
    return max(counts, key=lambda at: min(to_samples(_LONG_PAUSE_S), segments[at].start - segments[at - 1].end))


def stretches_of(segments: Sequence[Segment], longest: int) -> Iterator[Sequence[Segment]]:
    """As few as will do, and about equally long, since a short one gives little context."""
    while segments:
        total = length_of(segments)
        needed = math.ceil(total / longest)
        count = first_stretch(segments, longest, max(0.75 * total / needed, total - (needed - 1) * longest))
        yield segments[:count]
        segments = segments[count:]


def heard_connected(
    recogniser: Recogniser, stretches: Sequence[Sequence[Clip]], language: str
) -> dict[Clip, list[TimedWord]]:
    """Each clip's words, timed from its own start."""
    sounds = [np.concatenate([clip.audio for clip in clips]) for clips in stretches]
    found: dict[Clip, list[TimedWord]] = {clip: [] for clips in stretches for clip in clips}
    for clips, words in zip(stretches, recogniser.connected(sounds, language), strict=True):
        starts = np.cumsum([0, *(len(clip.audio) for clip in clips[:-1])]) / RATE
        spoken = starts[:, None] + np.array([(clip.speech.start, clip.speech.stop) for clip in clips]) / RATE
        for word in words:
            at = _owner(word, spoken)
            found[clips[at]].append(shifted(word, -float(starts[at])))
    return found


def shifted(word: TimedWord, seconds: float) -> TimedWord:
    return replace(word, start_s=word.start_s + seconds, end_s=word.end_s + seconds)


def _owner(word: TimedWord, spoken: NDArray[np.float64]) -> int:
    """The row of `spoken`, (clips, 2), that shares most time with the word, or else is nearest.

    Only the word's end is trusted, since Whisper starts a word as early as the pause before it.
    """
    start_s, end_s = max(word.start_s, word.end_s - _WORD_S) + _EARLY_S, word.end_s + _EARLY_S
    return int((np.minimum(spoken[:, 1], end_s) - np.maximum(spoken[:, 0], start_s)).argmax())
