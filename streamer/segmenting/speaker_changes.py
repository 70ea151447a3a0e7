"""Find where the speaker changes inside a stretch of speech that has no pause."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from asd_stream.models.audio import RATE, Floats
from asd_stream.models.voice.model import CONTEXT, Impressions, VoiceModel
from asd_stream.models.voice.silero import FRAME
from asd_stream.models.voice.xvector import FRAME as VOICE_FRAME
from asd_stream.streamer.segmenting.vad import Frame
from asd_stream.streamer.speakers.prototypes import Array, VoiceClusters, reliability, sharpness, weight

FRAME_S = FRAME / RATE
_SIDE = 94  # Frames compared on each side of a possible change: 3 s.
_UNLIKE = 0.55  # Two sides less alike than this are more likely two voices than one.
_SHORTEST = 10  # Frames of speech that each side needs.


class OpenSpeech:
    """Frames of audio, and what the voice network makes of any span of them."""

    def __init__(self, model: VoiceModel, frames: Sequence[Frame]) -> None:
        self.frames = list(frames)
        self._model = model
        self._features: Floats = np.zeros((0, 0), np.float32)
        self._featured = 0

    def audio(self, start: int = 0, end: int | None = None) -> Floats:
        return np.concatenate([frame.mono for frame in self.frames[start:end]])

    def sounding(self) -> Array:
        """For each frame, 1 if a voice may be in it."""
        return np.array([frame.speech > 0.3 or frame.period > 0 for frame in self.frames], float)

    def balance_db(self, end: int) -> float:
        return float(np.average(_balances_db(self.frames[:end]), weights=self.sounding()[:end] + 1e-3))

    def hear(self, spans: Sequence[tuple[int, int]]) -> tuple[Impressions, Array]:
        """Impressions of the sounding frames of each span, and how many seconds those last."""
        self._extend_features()
        owner = np.minimum((np.arange(len(self._features)) + 0.5) * VOICE_FRAME // FRAME, len(self.frames) - 1)
        starts, ends = np.transpose(spans)
        used = slice(*np.searchsorted(owner, [starts.min(), ends.max()]))
        inside = (starts[:, None] <= owner[used]) & (owner[used] < ends[:, None])
        shares = (inside * (self.sounding()[owner[used].astype(int)] + 1e-3)).astype(np.float32)
        totals = shares.sum(1, keepdims=True)
        return self._model.hear(shares / (totals + 1e-9) @ self._features[used]), totals[:, 0] * VOICE_FRAME / RATE

    def _extend_features(self) -> None:
        """Run the network on new frames only, and on the last old ones, which lacked context."""
        if self._featured < len(self.frames):
            settled = max(0, len(self._features) - CONTEXT // 2)
            begin = max(0, settled - CONTEXT)
            fresh = self._model.frames(self.audio()[begin * VOICE_FRAME :])[settled - begin :]
            self._features = np.concatenate([self._features[:settled], fresh]) if settled else fresh
            self._featured = len(self.frames)


class Changes(Protocol):
    def log_odds(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Array:
        """That the speaker changes, at each of these frames."""

    def learn(self, stretch: OpenSpeech, end: int) -> None:
        """Take note of the speech in the stretch's first frames."""


def possible_cuts(stretch: OpenSpeech, earliest: int) -> list[int]:
    """Every other frame that has enough speech on both sides."""
    before = np.concatenate([[0], stretch.sounding().cumsum()])
    return [at for at in range(earliest, len(stretch.frames), 2) if _SHORTEST <= before[at] <= before[-1] - _SHORTEST]


def _sides(stretch: OpenSpeech, cuts: Sequence[int]) -> list[tuple[int, int]]:
    return [(max(0, at - _SIDE), at) for at in cuts] + [(at, min(len(stretch.frames), at + _SIDE)) for at in cuts]


class VoiceChanges:
    """By the sound of the two sides: whether they fit different prototypes, or are simply unlike."""

    def __init__(self) -> None:
        self._voices = VoiceClusters()

    def log_odds(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Array:
        heard, seconds = stretch.hear(_sides(stretch, cuts))
        before, after = np.split(heard.embeddings, 2)
        same_voice = np.prod(np.split(reliability(weight(seconds)), 2), axis=0)  # The cosine to expect of one.
        unlike = sharpness(np.minimum(*np.split(seconds, 2))) * (_UNLIKE * same_voice - (before * after).sum(1))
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


def _balances_db(frames: Sequence[Frame]) -> Array:
    """For each frame, how much louder the first channel is than the second."""
    power = np.stack([frame.channels for frame in frames]).var(1) + 1e-10
    return np.asarray(np.clip(10 * np.log10(power[:, 0] / power[:, 1]), -30, 30))


def midpoint_db(balances: Sequence[float]) -> float:
    """The balance halfway between the two speakers', which is not 0 when the microphones' gains differ."""
    low, high = np.percentile(balances, [3, 97]) if balances else (0, 0)
    return float(low + high) / 2 if high - low > 9 else 0.0


class ChannelChanges:
    """By which microphone is louder. Each hears both people, but its own the most."""

    def __init__(self) -> None:
        self._balances: deque[float] = deque(maxlen=500)

    def log_odds(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Array:
        votes = np.tanh((_balances_db(stretch.frames) - midpoint_db(self._balances)) / 4) * stretch.sounding()
        before, after = np.split(np.array([votes[start:end].sum() for start, end in _sides(stretch, cuts)]), 2)
        return np.asarray((np.abs(before - after) - np.abs(before + after)) / 4)

    def learn(self, stretch: OpenSpeech, end: int) -> None:
        self._balances.append(stretch.balance_db(end))
