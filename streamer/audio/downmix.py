"""Mix any number of channels to one, so that a dead or inverted channel does no harm."""

import numpy as np

from asd_stream.models.audio import Floats

_MEMORY = 0.998  # For each frame: the last quarter of a minute or so.


class Downmix:
    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))

    def __call__(self, frames: Floats) -> Floats:
        """(frames, samples, channels) to (frames, samples)."""
        if frames.shape[2] == 1:
            return frames[:, :, 0]
        return np.stack([frame @ self._weights(frame) for frame in frames])

    def _weights(self, frame: Floats) -> Floats:
        self._products = _MEMORY * self._products + frame.T @ frame
        power = self._products.diagonal()
        loudest = power.argmax()
        inverted = self._products[loudest] < -0.5 * np.sqrt(power * power[loudest])
        alive = np.count_nonzero(power >= power[loudest] / 1000)
        return (np.where(inverted, -1, 1) / alive).astype(np.float32)
