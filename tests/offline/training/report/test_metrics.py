import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from asd_stream.offline.training.learning.validation import Predictions
from asd_stream.offline.training.report.metrics import score


def scored(probabilities, truth, participants=None, base=None):
    probabilities, truth = np.array(probabilities, float), np.array(truth, float)
    base = np.full_like(probabilities, 0.25) if base is None else base
    predictions = Predictions({"CONV": probabilities[None, :, None]}, {"CONV": base[None]})
    names = participants or [str(index) for index in range(len(truth))]
    return score(predictions, "CONV", np.tile(truth[:, None], 4), names)


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=60)
    return np.array([rng.dirichlet(0.4 + (np.arange(4) == code)) for code in truth]), truth


def test_spearman_and_kappa_agree_with_scipy_and_scikit_learn(noisy):
    probabilities, truth = noisy
    scores, expected = scored(*noisy), probabilities @ np.arange(4)
    assert scores.spearman == pytest.approx(spearmanr(expected, truth).statistic)
    assert scores.kappa == pytest.approx(cohen_kappa_score(expected.round().astype(int), truth, weights="quadratic"))
    assert scores.spearman_interval[0] < scores.spearman < scores.spearman_interval[1]


def test_a_worked_example_with_a_missing_code():
    scores = scored([[0.5, 0.5, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0]], [0, 3, np.nan])
    assert (scores.sessions, scores.mae, scores.bias, scores.coverage, scores.width) == (2, 0.75, -0.25, 0.5, 1.5)
    assert scores.rps == pytest.approx((0.25 / 3 + 1 / 3) / 2)


def test_repeating_each_participants_session_does_not_narrow_the_interval(noisy):
    probabilities, truth = noisy
    repeated = scored(np.tile(probabilities, (4, 1)), np.tile(truth, 4), [str(index) for index in range(60)] * 4)
    assert repeated.spearman_interval == pytest.approx(scored(*noisy).spearman_interval)


def test_base_rates_that_differ_between_folds_make_no_correlation(noisy):
    assert scored(*noisy, base=noisy[0]).spearman is None
