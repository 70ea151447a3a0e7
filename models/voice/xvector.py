"""The bundled voice network: log-mel bands, an x-vector, and small heads on top."""

from collections import OrderedDict
from typing import Literal

import torch
from torch import Tensor, nn

from asd_stream.models.audio import RATE
from asd_stream.models.voice.protonet import ProtoNet

FFT = 512
HOP = 160
BANDS = 64
VOICE_FRAME = 2 * HOP  # Spectra are stacked in pairs, which halves the cost and doubles the context.
WIDTH = 192
CHANNELS = (320, 320, 320, 320, 640)
KERNELS = (3, 3, 3, 1, 1)
DILATIONS = (1, 2, 3, 1, 1)
NO_VOICE, ONE_VOICE, TWO_VOICES = range(3)


def power_spectra(audio: Tensor) -> Tensor:
    """(batch, samples) to (batch, hops, bins)."""
    spectra = torch.stft(audio, FFT, HOP, window=torch.hann_window(FFT), pad_mode="constant", return_complex=True)
    return (spectra.real.square() + spectra.imag.square()).transpose(1, 2)


def _mel_filters() -> Tensor:
    """(bins, BANDS): triangles from 60 to 7600 Hz."""
    low, high = torch.log1p(torch.tensor([60, 7600]) / 700)
    edges = 700 * torch.expm1(torch.linspace(low, high, BANDS + 2))
    hertz = torch.linspace(0, RATE / 2, FFT // 2 + 1)[:, None]
    return (1 - (hertz - edges[1:-1]).abs() / edges.diff()[:-1]).clamp(min=0)


class _Xvector(nn.Module):
    """SpeechBrain's `Xvector`, layer for layer and under its names, so that each loads the other's weights.

    Importing SpeechBrain would add a second to every start. Its pooling also adds random noise, and cannot
    share the time-delay layers' work among overlapping windows.
    """

    def __init__(self) -> None:
        super().__init__()
        blocks: list[nn.Module] = []
        for before, after, kernel, dilation in zip((2 * BANDS, *CHANNELS), CHANNELS, KERNELS, DILATIONS, strict=False):
            padding = dilation * (kernel // 2)
            mode: Literal["reflect", "zeros"] = "reflect" if padding else "zeros"
            convolution = nn.Conv1d(before, after, kernel, dilation=dilation, padding=padding, padding_mode=mode)
            blocks += [_named("conv", convolution), nn.LeakyReLU(), _named("norm", nn.BatchNorm1d(after))]
        self.blocks = nn.ModuleList([*blocks, nn.Identity(), _named("w", nn.Linear(2 * CHANNELS[-1], WIDTH))])


def _named(name: str, layer: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict({name: layer}))


class VoiceNetwork(nn.Module):
    """The layers, as they are trained. `VoiceModel` runs them in a session."""

    def __init__(self) -> None:
        super().__init__()
        self.mel = _mel_filters()
        self.xvector = _Xvector()
        self.centre = nn.BatchNorm1d(WIDTH, affine=False)
        self.protonet = ProtoNet(WIDTH)
        self.voices = nn.Sequential(nn.Linear(2 * CHANNELS[-1], 64), nn.ReLU(), nn.Linear(64, 3))

    def bands(self, power: Tensor) -> Tensor:
        """(batch, hops, bins) to (batch, frames, 2 * BANDS).

        Levels are relative to the loudest moment nearby, so gain does not matter. The long-term spectrum
        is left in: within one session it is a good cue to who speaks.
        """
        mel = power[:, : power.shape[1] // 2 * 2] @ self.mel
        peak = nn.functional.max_pool1d(mel.sum(-1)[:, None], 51, stride=1, padding=25).transpose(1, 2)
        return (torch.log(mel / (peak + 1e-9) + 1e-6) / 3 + 3).reshape(len(mel), -1, 2 * BANDS)

    def frames(self, bands: Tensor) -> Tensor:
        """The time-delay layers: (batch, frames, 2 * BANDS) to (batch, frames, channels)."""
        features = bands.mT
        for layer in self.xvector.blocks[:-2]:
            features = layer(features)
        return features.mT

    @staticmethod
    def pool(mean: Tensor, mean_square: Tensor) -> Tensor:
        return torch.cat([mean, (mean_square - mean.square()).clamp(min=1e-4).sqrt()], -1)

    def embed(self, pooled: Tensor) -> Tensor:
        """(batch, 2 * channels) to x-vectors of unit length, (batch, WIDTH)."""
        return nn.functional.normalize(self.centre(self.xvector.blocks[-1](pooled)))
