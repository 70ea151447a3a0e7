"""The form in which every model takes audio."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

RATE = 16_000
FRAME = 512  # The 32 ms in which speech is detected. Silero takes no other length.

Floats = NDArray[np.float32]


def to_samples(seconds: float) -> int:
    return round(seconds * RATE)


def to_seconds(samples: int) -> float:
    return round(samples / RATE, 3)


def finite(audio: ArrayLike) -> Floats:
    """A floating-point file can hold anything. What is not a number becomes silence."""
    return np.ascontiguousarray(np.clip(np.nan_to_num(audio, posinf=0, neginf=0), -4, 4), np.float32)


def at_usual_level(audio: Floats) -> Floats:
    """One person's speech at 26 dB below full scale, so that a quiet voice is heard as a loud one would be."""
    return np.asarray(audio * (0.05 / (audio.std() + 1e-6)), np.float32)


def to_pcm(audio: Floats) -> NDArray[np.int16]:
    """Cast to 16 bits. Clipping comes first, since a sample of exactly 1.0 would wrap around."""
    return np.clip(np.rint(audio * 32768), -32768, 32767).astype(np.int16)
