"""Mix any number of channels to one, so that a dead or inverted channel, or a DC offset, does no harm."""

from collections.abc import Iterable, Iterator

import numpy as np

from asd_stream.models.audio import FRAME, Floats

_MEMORY = 0.998  # How much of the channels' history each frame keeps: about the last 15 s count.
_SMALLEST_OFFSET = 0.002  # A mean nearer 0 than this is the sound's own, and stays.


class Downmix:
    """Cuts a stream into frames of 32 ms, and mixes each by how the channels have lately behaved."""

    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))  # A running sum of the products of each two channels.
        self._rest: Floats = np.zeros((0, channels), np.float32)
        self._means, self._counted = np.zeros(channels), np.zeros(channels)  # Running sums, over frames.

    def push(self, samples: Floats) -> tuple[Floats, Floats]:
        """The frames that (samples, channels) complete: mixed, (frames, FRAME), and not, (frames, FRAME, channels)."""
        samples = np.concatenate([self._rest, samples])
        whole, self._rest = np.split(samples, [len(samples) // FRAME * FRAME])
        frames = self._centred(whole.reshape(-1, FRAME, samples.shape[1]))
        return (frames if samples.shape[1] == 1 else frames @ self._weights(frames)[:, :, None])[:, :, 0], frames

    def finish(self) -> tuple[Floats, Floats]:
        """The last frame, if one is begun, filled up with silence."""
        return self.push(np.zeros((-len(self._rest) % FRAME, self._rest.shape[1]), np.float32))

    def _centred(self, frames: Floats) -> Floats:
        """Without each channel's offset. Digital silence, as in a pause, has none and stays silent."""
        sounding, offsets = np.asarray(frames.any(1)), frames.mean(1, dtype=float)
        for at, each in enumerate(sounding):
            self._means, self._counted = _MEMORY * self._means + offsets[at], _MEMORY * self._counted + each
            offsets[at] = self._means / (self._counted + 1e-9)
        offsets *= np.abs(offsets) > _SMALLEST_OFFSET
        return np.asarray(frames - (offsets * sounding)[:, None], np.float32) if offsets.any() else frames

    def _weights(self, frames: Floats) -> Floats:
        """(frames, channels): minus for a channel that opposes the loudest, and shared among those that are alive."""
        products = (frames.mT @ frames).astype(np.float64)
        for each in products:
            each += _MEMORY * self._products
            self._products = each
        power = products.diagonal(axis1=1, axis2=2)
        loudest = power.max(1, keepdims=True)
        inverted = products[np.arange(len(frames)), power.argmax(1)] < -0.5 * np.sqrt(power * loudest)
        alive = np.count_nonzero(power >= loudest / 1000, axis=1, keepdims=True)
        return np.asarray(np.where(inverted, -1, 1) / alive, np.float32)


def mixed_down(blocks: Iterable[Floats], channels: int) -> Iterator[Floats]:
    """The mono audio that the segmenter hears in these blocks."""
    downmix, waiting = Downmix(channels), 0
    for block in blocks:
        mono = downmix.push(block)[0].ravel()
        waiting += len(block) - len(mono)
        yield mono
    yield downmix.finish()[0].ravel()[:waiting]
