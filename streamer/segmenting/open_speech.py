"""The speech that the segmenter has not yet cut off."""

from collections.abc import Sequence

import numpy as np

from asd_stream.models.audio import FRAME, RATE, Floats
from asd_stream.models.voice.calibration import Array
from asd_stream.models.voice.model import CONTEXT, Impressions, VoiceModel
from asd_stream.models.voice.xvector import VOICE_FRAME
from asd_stream.streamer.audio.balance import balances_db
from asd_stream.streamer.segmenting.vad import Frame


class OpenSpeech:
    """The frames since the last cut. The voice network runs on each once, and any span is then cheap to judge."""

    def __init__(self, model: VoiceModel, start: int, frames: Sequence[Frame]) -> None:
        self.start, self.frames = start, list(frames)
        """`start` counts frames of the session."""
        self._model = model
        self._features: Floats = np.zeros((0, 0), np.float32)
        self._featured = 0

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.frames)

    def parted(self, at: int) -> tuple["OpenSpeech", list[Frame], "OpenSpeech"]:
        """The sound before the frame `at`, the silence around it, and the sound after."""
        sounding = np.flatnonzero(self.sounding())
        end = int(sounding[sounding < at].max(initial=0)) + 1
        start = int(sounding[sounding >= at].min(initial=len(self.frames) - 1))
        first = OpenSpeech(self._model, self.start, self.frames[:end])
        return first, self.frames[end:start], OpenSpeech(self._model, self.start + start, self.frames[start:])

    def audio(self) -> Floats:
        return np.concatenate([frame.mono for frame in self.frames])

    def sounding(self) -> Array:
        """For each frame, 1 if a voice may be in it."""
        return np.array([frame.spoken or frame.period > 0 for frame in self.frames], float)

    def dips(self) -> Floats:
        """How good a place each frame is to cut: people take over, and words end, where it is quiet."""
        level = np.log10(np.convolve(self.audio().reshape(-1, FRAME).var(1), np.ones(2))[:-1] + 1e-10)
        return np.asarray(np.clip(np.percentile(level, 90) - level, 0, 3) + 2 * (1 - self.sounding()), np.float32)

    def balances_db(self) -> Floats:
        return balances_db(np.stack([frame.channels for frame in self.frames]))

    def balance_db(self) -> float | None:
        """How much louder the first channel is than the second, if there are two."""
        stereo = self.frames[0].channels.shape[1] == 2
        return float(np.average(self.balances_db(), weights=self.sounding() + 1e-3)) if stereo else None

    def hear_all(self) -> tuple[Impressions, Array]:
        return self.hear([(0, len(self.frames))])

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
