"""Speech detection: webrtcvad opens the gate, and a second look keeps noise out.

webrtcvad alone takes about half of household noise for speech. Silero takes none, but misses whispers and most of a
toddler's sounds, so each frame also notes whether it stands out from the room, and is pitched like a young voice.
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
_QUIETEST_VOICE = 0.1  # Of the loudest one's amplitude. Amplifying what is quieter still would raise only echoes.
_AUDIBLE, _PITCHED = 2.5, 20  # A frame's power over that of the quietest in the last 3 s.


@dataclass(slots=True)
class Frame:
    """32 ms of audio, and what the detectors make of it."""

    mono: Floats
    channels: Floats
    speech: float
    """Silero's probability of speech."""
    period: int
    """In samples, if it is periodic and well above the noise of the room, or else 0."""
    audible: bool
    """The gate is open, and it stands out from the noise of the room."""
    active: float = 0
    overlap: float = 0
    """pyannote's probabilities that anybody talks, and that two do. `Activity` fills in these and the next two."""
    active_alone: float = 0
    """Its probability that anybody talks, where it has heard a weak sound without the louder ones around it."""
    spoken: bool = False
    """Either detector takes it for speech."""


class Detector:
    """Marks each frame with its probability of speech, and with its pitch if it may be a young voice."""

    def __init__(self, settings: SpeechSettings, second_look: Callable[[Floats], Floats]) -> None:
        self._gate = webrtcvad.Vad(settings.gate)
        self._second_look = second_look
        self._pending = b""
        self._held = 0
        self._peak = self._recent_peak = 0.0
        self._powers: deque[float] = deque(maxlen=100)

    def push(self, mono: Floats, channels: Floats) -> list[Frame]:
        """Takes whole frames: (frames, FRAME) and (frames, FRAME, channels)."""
        levelled = mono * np.array([[self._gain(peak)] for peak in np.abs(mono).max(1).tolist()], np.float32)
        is_open = np.array([self._opens(frame.tobytes()) for frame in to_pcm(levelled)])
        speech, periods = np.zeros(len(mono)), np.zeros(len(mono), int)
        if is_open.any():
            speech[is_open] = self._second_look(levelled[is_open])
            periods[is_open] = _periods(levelled[is_open])
        over_noise = np.array([self._over_noise(power) for power in mono.var(1).tolist()])
        periods, audible = periods * (over_noise > _PITCHED), is_open & (over_noise > _AUDIBLE)
        return list(map(Frame, mono, channels, speech.tolist(), periods.tolist(), audible.tolist()))

    def _gain(self, peak: float) -> float:
        """Both detectors miss quiet speech, so it is amplified for them, within a second of a louder voice's end."""
        self._peak, self._recent_peak = max(peak, self._peak * 0.999), max(peak, self._recent_peak * 0.9)
        return min(_MOST_GAIN, 0.2 / (max(self._recent_peak, _QUIETEST_VOICE * self._peak) + 1e-9))

    def _opens(self, pcm: bytes) -> bool:
        self._pending += pcm
        self._held = max(0, self._held - 1)
        while len(self._pending) >= _GATE_BYTES:
            if self._gate.is_speech(self._pending[:_GATE_BYTES], RATE):
                self._held = _HOLD
            self._pending = self._pending[_GATE_BYTES:]
        return self._held > 0

    def _over_noise(self, power: float) -> float:
        self._powers.append(power)
        return power / (min(self._powers) + 1e-12)


def _periods(frames: Floats) -> NDArray[np.intp]:
    """The lag of each frame's first clear autocorrelation peak, or 0."""
    centred = frames - frames.mean(1, keepdims=True)
    correlation = fft.irfft(np.square(np.abs(fft.rfft(centred, 2 * FRAME))))[:, : _LAGS.stop]
    correlation /= correlation[:, :1] * (1 - np.arange(_LAGS.stop) / FRAME) + 1e-12
    has_dipped = np.minimum.accumulate(correlation, axis=1) < 0  # Rumble correlates too, but never dips.
    heights = (correlation * has_dipped)[:, _LAGS]
    best = heights.max(1, keepdims=True)
    return np.where(best[:, 0] > 0.7, _LAGS.start + (heights >= 0.9 * best).argmax(1), 0)
