import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asd_stream.models.score.calibration import Calibration, expected_code, interval_of

RATES = (0.28, 0.49, 0.2, 0.03)
CALIBRATION = Calibration(RATES, correlation=0.8, half_exchanges=10, centre=0, spread=1, limits=(-3, 3))


def test_no_evidence_gives_the_base_rates():
    assert CALIBRATION.probabilities(2.5, 0) == pytest.approx(RATES)


def test_the_estimate_leaves_the_base_rates_and_narrows_as_exchanges_come():
    heard = [0, 8, 30, 300]
    assert (np.diff(expected_code(CALIBRATION.probabilities([2] * 4, heard))) > 0).all()
    assert (np.diff(CALIBRATION.probabilities([0] * 4, heard)[:, 1]) > 0).all()


def test_an_output_beyond_the_training_range_is_no_surer():
    assert CALIBRATION.probabilities(50, 40) == pytest.approx(CALIBRATION.probabilities(3, 40))


@settings(derandomize=True, deadline=None)
@given(st.floats(-10, 10), st.integers(0, 5000))
def test_the_interval_is_the_shortest_that_holds_80_percent(output, heard):
    probabilities = CALIBRATION.probabilities(output, heard)
    low, high = interval_of(probabilities)
    assert probabilities.min() >= 0
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[low : high + 1].sum() >= 0.8 - 1e-9
    assert all(probabilities[start : start + high - low].sum() < 0.8 for start in range(4))
