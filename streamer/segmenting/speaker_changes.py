"""Find where the speaker changes inside a stretch of speech that has no pause."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from asd_stream.models.voice.calibration import Array, EmbeddingCalibration, SegmentingCalibration
from asd_stream.streamer.audio.balance import midpoint_db
from asd_stream.streamer.segmenting.open_speech import OpenSpeech
from asd_stream.streamer.speakers.prototypes import VoiceClusters, reliability

_SIDE = 94  # Frames compared on each side of a possible change: 3 s.
_SHORTEST = 10  # Frames of speech that each side needs.


class ChangeDetector(Protocol):
    """Says how likely a change of speaker is at each point, from what it has learned of the session so far."""

    def log_odds(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Array:
        """The log-odds that the speaker changes, at each of these frames."""

    def learn(self, stretch: OpenSpeech, end: int) -> None:
        """Learn from the frames up to `end`, which are one person's."""


def possible_cuts(stretch: OpenSpeech, earliest: int) -> list[int]:
    """Every other frame that has enough speech on both sides."""
    before = np.concatenate([[0], stretch.sounding().cumsum()])
    return [at for at in range(earliest, len(stretch.frames), 2) if _SHORTEST <= before[at] <= before[-1] - _SHORTEST]


def _sides(stretch: OpenSpeech, cuts: Sequence[int]) -> list[tuple[int, int]]:
    return [(max(0, at - _SIDE), at) for at in cuts] + [(at, min(len(stretch.frames), at + _SIDE)) for at in cuts]


class VoiceChanges:
    """Finds changes by the sound of the two sides: whether they fit different prototypes, or are simply unlike."""

    def __init__(self, calibration: SegmentingCalibration, embedding: EmbeddingCalibration) -> None:
        self._unlike, self._embedding = calibration.unlike, embedding
        self._voices = VoiceClusters(embedding)

    def log_odds(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Array:
        heard, seconds = stretch.hear(_sides(stretch, cuts))
        before, after = np.split(heard.embeddings, 2)
        # The cosine to expect if both sides were one voice.
        same_voice = np.prod(np.split(reliability(self._embedding.weight(seconds)), 2), axis=0)
        sharpness = self._embedding.sharpness(np.minimum(*np.split(seconds, 2)))
        unlike = sharpness * (self._unlike * same_voice - (before * after).sum(1))
        prototypes = self._voices.prototypes()
        if len(prototypes) < 2:
            return np.asarray(unlike)
        first, second = np.split(prototypes.log_odds(heard.embeddings, seconds), 2)
        pairs, same = first[:, :, None] + second[:, None], np.eye(len(prototypes), dtype=bool)
        fits = np.logaddexp.reduce(pairs[:, ~same], axis=1) - np.logaddexp.reduce(pairs[:, same], axis=1)
        # Sides that are much alike overrule the prototypes, and sides most unlike may be a voice not yet known.
        return np.asarray(np.maximum(fits + np.minimum(0, unlike / 2 + 3), unlike - 3))

    def learn(self, stretch: OpenSpeech, end: int) -> None:
        heard, seconds = stretch.hear([(0, end)])
        self._voices.learn(heard.embeddings[0], float(seconds[0]))


class ChannelChanges:
    """Finds changes by which microphone is louder. Each hears both people, but its own the most."""

    def __init__(self) -> None:
        self._balances: deque[float] = deque(maxlen=500)

    def log_odds(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Array:
        votes = np.tanh((stretch.balances_db() - midpoint_db(self._balances)) / 4) * stretch.sounding()
        before, after = np.split(np.array([votes[start:end].sum() for start, end in _sides(stretch, cuts)]), 2)
        return np.asarray((np.abs(before - after) - np.abs(before + after)) / 4)

    def learn(self, stretch: OpenSpeech, end: int) -> None:
        self._balances.append(stretch.balance_db(end))
