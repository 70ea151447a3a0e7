import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from speechbrain.lobes.models.Xvector import Xvector
from speechbrain.processing.features import Filterbank

from asd_stream.models.voice import xvector
from asd_stream.models.voice.model import WEIGHTS, VoiceSample


def line(demo_audio, row):
    return demo_audio[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)]


def heard(models, audio):
    return models.voice.hear([models.voice.frames(audio).mean(0)])


@torch.no_grad()
def test_speechbrain_makes_the_same_x_vector_from_the_bundled_weights(models, demo_audio, demo_script):
    ours = xvector.VoiceNetwork().eval()
    assert not ours.load_state_dict(load_file(WEIGHTS), strict=False).missing_keys
    shape = {
        "tdnn_channels": xvector.CHANNELS,
        "tdnn_kernel_sizes": xvector.KERNELS,
        "tdnn_dilations": xvector.DILATIONS,
    }
    theirs = Xvector(in_channels=2 * xvector.BANDS, lin_neurons=xvector.WIDTH, **shape).eval()
    theirs.load_state_dict(ours.xvector.state_dict())
    bank = Filterbank(n_mels=xvector.BANDS, n_fft=xvector.FFT, f_min=60, f_max=7600, log_mel=False)
    assert torch.allclose(bank(torch.eye(257)[None])[0], ours.mel, atol=1e-3)
    audio = line(demo_audio, demo_script[0])
    vector = ours.centre(theirs(ours.bands(xvector.power_spectra(torch.from_numpy(audio)[None])))[0])[0].numpy()
    assert heard(models, audio).xvectors[0] @ vector / np.linalg.norm(vector) > 0.999


def test_gain_does_not_change_an_embedding(models, demo_audio, demo_script):
    loud, quiet = (heard(models, line(demo_audio, demo_script[1]) * gain).embeddings[0] for gain in (1, 0.01))
    assert loud @ quiet == pytest.approx(1, abs=1e-3)


def test_it_counts_voices_and_orders_ages(models, demo_audio, demo_script):
    adult, child = (line(demo_audio, demo_script[index])[:32_000] for index in (0, 19))
    hiss = np.random.default_rng(0).standard_normal(32_000, np.float32)
    assert [heard(models, audio).voices.argmax() for audio in (hiss, adult, child, adult + child)] == [0, 1, 1, 2]
    assert models.age_judge.years(VoiceSample(child)) < models.age_judge.years(VoiceSample(adult)) - 3


def test_the_bundled_weights_are_under_15_mb():
    assert WEIGHTS.stat().st_size < 15e6
