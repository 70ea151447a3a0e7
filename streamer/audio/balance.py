"""With a microphone each for the child and the adult: which of the two channels is louder."""

from collections.abc import Sequence

import numpy as np

from asd_stream.models.audio import Floats


def balances_db(frames: Floats) -> Floats:
    """For each of (frames, samples, 2), how much louder the first channel is than the second."""
    power = frames.var(1) + 1e-10
    return np.asarray(np.clip(10 * np.log10(power[:, 0] / power[:, 1]), -30, 30))


def midpoint_db(balances: Sequence[float]) -> float:
    """The balance halfway between the two speakers', which is not 0 when the microphones' gains differ."""
    low, high = np.percentile(balances, [3, 97]) if balances else (0, 0)
    return float(low + high) / 2 if high - low > 9 else 0.0
