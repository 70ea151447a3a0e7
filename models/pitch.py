"""Track pitch by YIN's normalised difference (de Cheveigné and Kawahara, 2002).

openSMILE's F0 suits the score model, which was designed on it, but strays too often for a range that a person reads.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asd_stream.models.audio import RATE, Floats

LOWEST_HZ, HIGHEST_HZ = 70, 800
_HOP = RATE // 100
_SIZE = 768
_LONGEST = RATE // LOWEST_HZ
_WINDOW = _SIZE - _LONGEST
_VOICED = 0.3  # The most aperiodicity of a voiced frame.
_NEAR_BEST = 0.1
_QUIETEST = 0.003  # Of the loudest frame's energy.


def pitch_track(audio: Floats) -> Floats:
    """Hz for each 10 ms, and 0 where there is no voicing."""
    frames = sliding_window_view(np.pad(audio, (_WINDOW // 2, _SIZE - _WINDOW // 2)), _SIZE)[::_HOP]  # (frames, _SIZE)
    products = np.fft.irfft(np.fft.rfft(frames) * np.fft.rfft(frames[:, :_WINDOW], _SIZE).conj())[:, 1 : _LONGEST + 1]
    summed = np.cumsum(np.square(frames), 1)
    energy = summed[:, _WINDOW - 1 : _WINDOW]
    differences = energy + summed[:, _WINDOW:] - summed[:, :_LONGEST] - 2 * products  # (frames, lags from 1)
    aperiodicity = (differences * np.arange(1, _LONGEST + 1, dtype=np.float32) + 1e-9) / (differences.cumsum(1) + 1e-9)
    before, here, after = aperiodicity[:, :-2], aperiodicity[:, 1:-1], aperiodicity[:, 2:]
    dips = np.where((here < before) & (here <= after), here, np.inf)
    dips[:, : RATE // HIGHEST_HZ - 2] = np.inf
    # Every multiple of the period dips too, so the first that is nearly the deepest is taken.
    at = np.arange(len(dips)), (dips <= dips.min(1, keepdims=True) + _NEAR_BEST).argmax(1)
    voiced = (dips[at] < _VOICED) & (energy[:, 0] > _QUIETEST * energy.max())
    shift = (before[at] - after[at]) / np.where(voiced, 2 * (before[at] - 2 * here[at] + after[at]) + 1e-9, np.inf)
    return np.where(voiced, RATE / (at[1] + 2 + shift), 0).astype(np.float32)
