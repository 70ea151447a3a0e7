"""The bundled voice network: log-mel bands, SpeechBrain's x-vector, and small heads on top."""

import torch
from speechbrain.lobes.models.Xvector import Xvector
from speechbrain.processing.features import Filterbank
from torch import Tensor, nn

from asd_stream.models.protonet import ProtoNet

FFT = 512
HOP = 160
BANDS = 64
FRAME = 2 * HOP  # Spectra are stacked in pairs, which halves the cost and doubles the context.
WIDTH = 192
CHANNELS = (320, 320, 320, 320, 640)
NO_VOICE, ONE_VOICE, TWO_VOICES = range(3)


def power_spectra(audio: Tensor) -> Tensor:
    """(batch, samples) to (batch, hops, bins)."""
    spectra = torch.stft(audio, FFT, HOP, window=torch.hann_window(FFT), pad_mode="constant", return_complex=True)
    return (spectra.real.square() + spectra.imag.square()).transpose(1, 2)


class VoiceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        bank = Filterbank(n_mels=BANDS, n_fft=FFT, f_min=60, f_max=7600, log_mel=False)
        self.mel = bank(torch.eye(FFT // 2 + 1)[None])[0]  # (bins, bands)
        self.xvector = Xvector(
            in_channels=2 * BANDS,
            tdnn_channels=CHANNELS,
            tdnn_kernel_sizes=(3, 3, 3, 1, 1),
            tdnn_dilations=(1, 2, 3, 1, 1),
            lin_neurons=WIDTH,
        )
        self.centre = nn.BatchNorm1d(WIDTH, affine=False)
        self.protonet = ProtoNet(WIDTH)
        self.voices = nn.Sequential(nn.Linear(2 * CHANNELS[-1], 64), nn.ReLU(), nn.Linear(64, 3))
        self.age = nn.Linear(WIDTH, 1)

    def bands(self, power: Tensor) -> Tensor:
        """(batch, hops, bins) to (batch, frames, 2 * BANDS).

        Levels are relative to the loudest moment nearby, so gain does not matter. The long-term spectrum
        is left in: within one session it is a good cue to who speaks.
        """
        mel = power[:, : power.shape[1] // 2 * 2] @ self.mel
        peak = nn.functional.max_pool1d(mel.sum(-1)[:, None], 51, stride=1, padding=25).transpose(1, 2)
        return (torch.log(mel / (peak + 1e-9) + 1e-6) / 3 + 3).reshape(len(mel), -1, 2 * BANDS)

    def frames(self, bands: Tensor) -> Tensor:
        """The time-delay layers: (batch, frames, 2 * BANDS) to (batch, frames, channels).

        They run apart from pooling so that overlapping windows share the work. SpeechBrain's own pooling
        also adds random noise, which would make two runs differ.
        """
        for layer in self.xvector.blocks[:-2]:
            bands = layer(bands)
        return bands

    @staticmethod
    def pool(mean: Tensor, mean_square: Tensor) -> Tensor:
        return torch.cat([mean, (mean_square - mean.square()).clamp(min=1e-4).sqrt()], -1)

    def embed(self, pooled: Tensor) -> Tensor:
        """(batch, 2 * channels) to x-vectors of unit length, (batch, WIDTH)."""
        return nn.functional.normalize(self.centre(self.xvector.blocks[-1](pooled)))
