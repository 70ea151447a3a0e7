"""Turn the network's regression output into a probability for each code."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Items = Mapping[str, range]
"""What a model estimates, with the codes that each can have. A total, such as Social Affect, counts as an item."""

ITEMS: Items = {"OINF": range(3), "CONV": range(4), "INS": range(4), "ARSC": range(4)}
ITEM_NAME = r"\w[\w .-]{0,39}"
HIGHEST_CODE = 60
NOT_SEVERITIES = (7, 8, 9)  # On a score sheet, these say why an item has no code.
COVERAGE = 0.8

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Calibration:
    """An ordered probit for one item. With no exchanges, or no correlation, it gives the base rates exactly."""

    base_rates: tuple[float, ...]
    correlation: float
    """Between the output and the severity behind the code, in an endless session."""
    half_exchanges: float
    """After this many exchanges, half of the output's variance is still noise."""
    centre: float
    spread: float
    limits: tuple[float, float]
    """An output beyond those seen in training counts as no stronger than they were."""

    @property
    def codes(self) -> range:
        """A scale that starts at 1 has a base rate of 0 for the code 0."""
        return range(int(np.flatnonzero(self.base_rates)[0]), len(self.base_rates))

    def probabilities(self, outputs: ArrayLike, exchanges: ArrayLike) -> Doubles:
        """(..., codes)"""
        from scipy.special import ndtr, ndtri  # Settings import this file, and --help should not wait for SciPy.

        heard = np.asarray(exchanges, np.float64)[..., None]
        reliability = heard / (heard + self.half_exchanges)
        standard = (np.clip(np.asarray(outputs)[..., None], *self.limits) - self.centre) / self.spread
        severity = self.correlation * reliability * standard
        doubt = np.sqrt(1 - self.correlation**2 * reliability)
        thresholds = ndtri(np.cumsum(self.base_rates)[:-1])
        return np.asarray(np.diff(ndtr((thresholds - severity) / doubt), prepend=0, append=1))


def expected_code(probabilities: Doubles) -> Doubles:
    return np.asarray(probabilities @ np.arange(probabilities.shape[-1]))


def interval_of(probabilities: Doubles) -> tuple[int, int]:
    """The shortest run of codes that holds 80% of the probability; of two as short, the likelier."""
    for width in range(1, len(probabilities)):
        held = np.convolve(probabilities, np.ones(width), "valid")
        if held.max() >= COVERAGE:
            return int(held.argmax()), int(held.argmax()) + width - 1
    return 0, len(probabilities) - 1
