"""How well probabilities of codes agree with the codes that examiners gave."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from asd_stream.models.score.calibration import Doubles, expected_code, interval_of
from asd_stream.offline.training.learning.validation import Predictions

RESAMPLES = 1000
ALPHA = 0.05


@dataclass(frozen=True)
class Scores:
    """For one item. Each is the mean over the repeats, and None where it is not defined."""

    sessions: int
    participants: int
    spearman: float | None
    spearman_interval: tuple[float, float] | None
    """95%, by resampling participants."""
    mae: float
    bias: float
    kappa: float | None
    """With quadratic weights, for the expected code rounded."""
    agreement: float
    """How often that is the examiner's code."""
    rps: float
    coverage: float
    width: float
    """The codes in the 80% interval."""


def score(
    predictions: Predictions, item: str, codes: Doubles, participants: Sequence[str], point: int = -1
) -> Scores | None:
    """`codes` is (sessions, items). None if no session has both a code and a prediction."""
    truth, probabilities = codes[:, predictions.items.index(item)], predictions.probabilities[item][:, :, point]
    kept = np.isfinite(truth) & np.isfinite(probabilities).all((0, 2))
    if not kept.any():
        return None
    truth, probabilities = truth[kept], probabilities[:, kept]
    names, who = np.unique(np.array(participants)[kept], return_inverse=True)
    expected = expected_code(probabilities)
    low, high = np.moveaxis(np.apply_along_axis(interval_of, 2, probabilities), 2, 0)
    shares = np.full(len(names), 1 / len(names))
    counts = np.vstack([np.ones(len(names)), np.random.default_rng(0).multinomial(len(names), shares, RESAMPLES)])
    shifts = shift_from_base(predictions, item, point)[:, kept]
    defined = np.ptp(truth) > 0 and np.ptp(shifts) > 0
    correlations = np.mean([_spearman(each, truth, counts[:, who]) for each in shifts], axis=0)
    lowest, highest = np.percentile(correlations[1:], [2.5, 97.5])
    below = np.arange(probabilities.shape[2] - 1) >= truth[:, None]
    return Scores(
        sessions=len(truth),
        participants=len(names),
        spearman=float(correlations[0]) if defined else None,
        spearman_interval=(float(lowest), float(highest)) if defined else None,
        mae=float(np.abs(expected - truth).mean()),
        bias=float((expected - truth).mean()),
        kappa=float(np.mean([weighted_kappa(each, truth) for each in expected.round()])) if np.ptp(truth) else None,
        agreement=float((expected.round() == truth).mean()),
        rps=float(np.square(probabilities.cumsum(2)[..., :-1] - below).mean()),
        coverage=float(((low <= truth) & (truth <= high)).mean()),
        width=float((high - low + 1).mean()),
    )


def shift_from_base(predictions: Predictions, item: str, point: int = -1) -> Doubles:
    """(repeats, sessions): the expected code less its training sessions' mean, which is what gets ranked.

    A fold of high codes leaves low ones to learn from, so ranking the expected codes of different folds together
    would make a model that knows nothing look worse than chance.
    """
    return expected_code(predictions.probabilities[item][:, :, point] - predictions.base_rates[item]).round(9)


def chance_limit(participants: int, items: int) -> float:
    """The cross-validated Spearman that chance exceeds once in 20 cohorts, on any of so many items.

    Its variance under chance is up to twice a plain correlation's: two sessions that happen to be alike in both
    features and code each help to predict the other, so every coincidence counts twice.
    """
    return float(norm.isf(ALPHA / items) * np.sqrt(2 / max(1, participants - 1)))


def _spearman(first: Doubles, second: Doubles, counts: Doubles) -> Doubles:
    """For each row of `counts`, (resamples, sessions), the correlation with each session repeated that often."""
    # Ranks, already centred: how many values lie on one side of each, less how many lie on the other.
    ranks = [counts @ np.sign(values - values[:, None]) for values in (first, second)]
    spread = np.sqrt((counts * ranks[0] ** 2).sum(1) * (counts * ranks[1] ** 2).sum(1))
    return np.asarray((counts * ranks[0] * ranks[1]).sum(1) / np.maximum(spread, 1e-12))


def weighted_kappa(first: Doubles, second: Doubles) -> float:
    """Cohen's, with quadratic weights. The codes must not all be one."""
    return float(1 - np.square(first - second).mean() / np.square(first[:, None] - second).mean())
