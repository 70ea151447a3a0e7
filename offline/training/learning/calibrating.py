"""Fit an item's calibration to outputs on sessions that the network did not learn from."""

import numpy as np
from scipy.optimize import minimize

from asd_stream.models.score.calibration import Calibration, Doubles
from asd_stream.offline.training.learning.folds import Indices
from asd_stream.streamer.scoring.scope import FEWEST_EXCHANGES

_PREFIXES = 8
_STRONGEST = 0.99
_CAUTION = 0.5  # The weight, in sessions, of a prior that the output says nothing.


def prefix_lengths(exchanges: int) -> Indices:
    """Spaced evenly in the logarithm, so that the first minutes count as much as the last half hour."""
    return np.geomspace(min(FEWEST_EXCHANGES, exchanges), exchanges, _PREFIXES).round().astype(np.intp)


def base_rates(codes: Doubles, allowed: range) -> Doubles:
    """From code 0 up. A code that was never seen is not impossible, so each gets half a session, or a share of two."""
    counts = np.bincount(codes[np.isfinite(codes)].astype(int), minlength=allowed.stop).astype(np.float64)
    counts[allowed.start :] += min(0.5, 2 / len(allowed))
    return np.asarray(counts / counts.sum())


def calibrate(outputs: Doubles, lengths: Indices, codes: Doubles, allowed: range) -> Calibration:
    """`outputs` and `lengths` are (sessions, prefixes), ending with the whole session; `codes` may hold NaN."""
    rates = tuple(base_rates(codes, allowed).tolist())
    known = np.isfinite(codes)
    outputs, heard, truth = outputs[known], lengths[known], codes[known].astype(int)
    if len(np.unique(truth)) < 2:
        return Calibration(rates, 0, 1, 0, 1, (0, 0))
    centre, spread = outputs[:, -1].mean(), outputs[:, -1].std() + 1e-9
    low, high = np.percentile(outputs, [1, 99])

    def candidate(values: Doubles) -> Calibration:
        correlation, log_half, shift, log_stretch = values
        numbers = correlation, np.exp(log_half), centre + shift * spread, spread * np.exp(log_stretch)
        correlation, half, middle, width = map(float, numbers)
        return Calibration(rates, correlation, half, middle, width, (float(low), float(high)))

    def cost(values: Doubles) -> float:
        likelihood = candidate(values).probabilities(outputs, heard)[np.arange(len(truth)), :, truth]
        prior = -_CAUTION * np.log1p(-(values[0] ** 2)) + 0.25 * (values[1] - 2) ** 2 + 8 * np.square(values[2:]).sum()
        return float(prior - np.log(likelihood + 1e-9).mean(1).sum())

    bounds = [(0, _STRONGEST), (-1, 6), (-1, 1), (-0.7, 0.7)]
    return candidate(minimize(cost, [0.3, 2, 0, 0], bounds=bounds, method="L-BFGS-B").x)
