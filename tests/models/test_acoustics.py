import numpy as np
import pytest
from scipy import stats

from asd_stream.models.acoustics import DESCRIPTORS, FUNCTIONALS, PITCH, describe, functionals


def test_functionals_agree_with_numpy_and_scipy():
    frames = np.random.default_rng(0).gamma(2, size=(137, DESCRIPTORS)).astype(np.float32)
    p1, q1, median, q3, p99 = np.percentile(frames, [1, 25, 50, 75, 99], axis=0)
    expected = [
        *(frames.max(0), frames.min(0), frames.mean(0), median, frames.std(0), p1, p99, p99 - p1),
        *(stats.skew(frames), stats.kurtosis(frames, fisher=False), frames.argmin(0) / 136, frames.argmax(0) / 136),
        *(q1, q3, q3 - q1),
    ]
    np.testing.assert_allclose(functionals(frames).reshape(FUNCTIONALS, -1), expected, rtol=1e-3)


@pytest.mark.parametrize("audio", [np.zeros(16_000), np.ones(160), np.ones(1)], ids=["silence", "10 ms", "one sample"])
def test_degenerate_audio_gives_finite_numbers(audio):
    assert np.isfinite(functionals(describe(audio.astype(np.float32)))).all()


def test_a_childs_high_pitch_is_found():
    time = np.arange(16_000) / 16_000
    voice = sum(np.sin(2 * np.pi * 550 * harmonic * time) / harmonic for harmonic in range(1, 9)) / 5
    assert np.median(describe(voice.astype(np.float32))[:, PITCH]) == pytest.approx(550, rel=0.05)
