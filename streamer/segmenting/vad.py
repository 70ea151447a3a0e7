"""Speech detection: webrtcvad opens the gate, and a second look keeps noise out.

webrtcvad alone takes about half of household noise for speech. Silero takes none, but misses most of a
toddler's wordless sounds, so the second look also notes where a sound is pitched like a young voice.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import webrtcvad
from numpy.typing import NDArray
from scipy import fft

from asd_stream.models.audio import FRAME, RATE, Floats, to_pcm
from asd_stream.streamer.settings import SpeechSettings

FRAME_S = FRAME / RATE
_GATE_BYTES = 2 * RATE // 100  # webrtcvad takes 10 ms of 16-bit samples.
_HOLD = 16  # Frames for which the gate stays open, so that the second look hears each sound die away.
_LAGS = slice(RATE // 800, RATE // 170)  # The periods of a child's voice.
_MOST_GAIN = 100.0


@dataclass(frozen=True)
class Frame:
    """32 ms of audio."""

    mono: Floats
    channels: Floats
    speech: float
    """The probability of speech."""
    period: int
    """In samples, if it is periodic and well above the noise of the room, or else 0."""


class Detector:
    """Marks each frame with its probability of speech, and with its pitch if it may be a young voice."""

    def __init__(self, settings: SpeechSettings, second_look: Callable[[Floats], Floats]) -> None:
        self._gate = webrtcvad.Vad(settings.gate)
        self._second_look = second_look
        self._pending = b""
        self._held = 0
        self._peak = 0.0
        self._powers: deque[float] = deque(maxlen=100)

    def push(self, mono: Floats, channels: Floats) -> list[Frame]:
        """Takes whole frames: (frames, FRAME) and (frames, FRAME, channels)."""
        levelled = mono * np.array([[self._gain(peak)] for peak in np.abs(mono).max(1).tolist()], np.float32)
        is_open = np.array([self._opens(frame.tobytes()) for frame in to_pcm(levelled)])
        speech, periods = np.zeros(len(mono)), np.zeros(len(mono), int)
        if is_open.any():
            speech[is_open] = self._second_look(levelled[is_open])
            periods[is_open] = _periods(levelled[is_open])
        periods *= [self._stands_out(power) for power in mono.var(1).tolist()]
        return list(map(Frame, mono, channels, speech.tolist(), periods.tolist()))

    def _gain(self, peak: float) -> float:
        """Both detectors miss speech in a quiet recording, so it is amplified for them."""
        self._peak = max(peak, self._peak * 0.999)
        return min(_MOST_GAIN, max(1.0, 0.2 / (self._peak + 1e-9)))

    def _opens(self, pcm: bytes) -> bool:
        self._pending += pcm
        self._held = max(0, self._held - 1)
        while len(self._pending) >= _GATE_BYTES:
            if self._gate.is_speech(self._pending[:_GATE_BYTES], RATE):
                self._held = _HOLD
            self._pending = self._pending[_GATE_BYTES:]
        return self._held > 0

    def _stands_out(self, power: float) -> bool:
        """Whether a frame is 13 dB above the quietest of the last 3 s."""
        self._powers.append(power)
        return power > 20 * min(self._powers)


def _periods(frames: Floats) -> NDArray[np.intp]:
    """The lag of each frame's first clear autocorrelation peak, or 0."""
    centred = frames - frames.mean(1, keepdims=True)
    correlation = fft.irfft(np.square(np.abs(fft.rfft(centred, 2 * FRAME))))[:, : _LAGS.stop]
    correlation /= correlation[:, :1] * (1 - np.arange(_LAGS.stop) / FRAME) + 1e-12
    has_dipped = np.minimum.accumulate(correlation, axis=1) < 0  # Rumble correlates too, but never dips.
    heights = (correlation * has_dipped)[:, _LAGS]
    best = heights.max(1, keepdims=True)
    return np.where(best[:, 0] > 0.7, _LAGS.start + (heights >= 0.9 * best).argmax(1), 0)
