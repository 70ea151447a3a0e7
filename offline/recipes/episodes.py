"""Training episodes for the voice network: several speakers heard in one simulated room, by one microphone."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
import soxr
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from asd_stream.models.audio import RATE, Floats
from asd_stream.models.voice.xvector import FFT, power_spectra
from asd_stream.offline.recipes.corpus import read_clips, read_sounds, without_pauses

SPEEDS = (1.0, 0.87, 1.13, 1.28)  # Each moves pitch and formants together, and so makes a new speaker.
BINS = FFT // 2 + 1
HERTZ = torch.linspace(0, RATE / 2, BINS)


def _pitch_shift(factor: float) -> Tensor:
    """A matrix that moves the harmonics of a log spectrum and leaves its envelope."""
    cepstra = np.fft.irfft(np.eye(BINS))
    cepstra[:, 26:-25] = 0
    envelope = np.fft.rfft(cepstra).real
    stretch = np.stack([np.interp(np.arange(BINS) / factor, np.arange(BINS), row) for row in np.eye(BINS)])
    return torch.tensor(envelope + (np.eye(BINS) - envelope) @ stretch, dtype=torch.float32)


class Episodes:
    def __init__(self, data: Path, seed: int, folds: Collection[str]) -> None:
        self.random = np.random.default_rng(seed)
        clips = defaultdict(list)
        ages = {}
        for clip in (*read_clips(data / "voices", folds), *read_clips(data / "more-voices", folds)):
            clips[clip.speaker].append(without_pauses(clip.audio))
            ages[clip.speaker] = clip.age
        self.speech: list[Floats] = []
        kinds = []
        for speaker, parts in clips.items():
            age = ages[speaker]
            for speed in SPEEDS:
                self.speech.append(soxr.resample(np.concatenate(parts), RATE * speed, RATE, "MQ"))
                kinds.append((speaker[0] if age is None else str(age < 13), speed))
        # An episode draws from one corpus, age group and speed, so that its speakers are hard to tell apart.
        weights = np.array(
            [len(audio) ** 0.6 * (2 if kind[1] == 1 else 1) for audio, kind in zip(self.speech, kinds, strict=True)]
        )
        self._groups = [np.flatnonzero([kind == each for kind in kinds]) for each in sorted(set(kinds))]
        self._odds = np.array([weights[group].sum() for group in self._groups]) / weights.sum()
        sounds = {name: without_pauses(audio) for name, audio in read_sounds(data).items()}
        self._cry = sounds.pop("baby_cry")
        self._noises = [
            soxr.resample(audio, RATE * speed, RATE) for audio in sounds.values() for speed in (0.7, 1, 1.3)
        ]
        self._noises += [self._made_noise(kind) for kind in ("hiss", "rumble", "tones", "knocks") for _ in range(2)]
        self._shifts = [_pitch_shift(factor) for factor in (0.86, 0.93, 1.08, 1.16, 1.25)]

    def speakers(self, count: int) -> list[int]:
        group = self._groups[self.random.choice(len(self._groups), p=self._odds)]
        return [int(speaker) for speaker in self.random.choice(group, count, replace=False)]

    def crop(self, audio: Floats, length: int) -> Tensor:
        if len(audio) <= length:
            audio = np.resize(audio, 2 * length)
        start = self.random.integers(len(audio) - length)
        return torch.from_numpy(audio[start : start + length])

    def episode(self, speakers: list[int], shots: int, length: int) -> Tensor:
        """Power spectra of `shots` crops of each speaker, then of a cry, two noises and three overlaps."""
        dry = [self.crop(self.speech[speaker], length) for speaker in speakers for _ in range(shots)]
        audio = self.in_room(torch.stack([*dry, self.crop(self._cry, length)]))
        noises = torch.stack([self._noise(length) for _ in range(2)])
        first = torch.arange(3) * shots
        second = audio[first + shots + 1] * torch.tensor(10 ** self.random.uniform(-0.3, 0.3, (3, 1))).float()
        return self.recorded(torch.cat([audio, noises, (audio[first] + second) * 0.7]), vary_pitch=True)

    def in_room(self, audio: Tensor) -> Tensor:
        """Reverberate (crops, samples). Each crop has its own echoes and distance, as when people move."""
        if self.random.random() < 0.45:
            return audio
        decay_s = self.random.uniform(0.15, 0.7)
        taps = int(decay_s * RATE * 0.6)
        tails = torch.randn(len(audio), taps) * 10 ** (-3 * torch.arange(taps) / (decay_s * RATE))
        direct_db = self.random.uniform(-3, 14) + 2 * torch.randn(len(audio), 1)
        responses = tails / tails.norm(dim=1, keepdim=True) * 10 ** (-direct_db / 20)
        responses[:, 0] = 1
        size = next_fast_len(audio.shape[1] + taps, real=True)
        wet = torch.fft.irfft(torch.fft.rfft(audio, size) * torch.fft.rfft(responses, size), size)
        return torch.as_tensor(wet[:, : audio.shape[1]] / responses.norm(dim=1, keepdim=True))

    def recorded(self, audio: Tensor, *, vary_pitch: bool) -> Tensor:
        """Add one noise and pass through one microphone: (crops, samples) to power spectra."""
        count, length = audio.shape
        noise = self._noises[self.random.integers(len(self._noises))]
        ratio_db = self.random.uniform(6, 40) + 4 * torch.randn(count, 1)
        audio = audio + torch.stack([self.crop(noise, length) for _ in audio]) * 10 ** (-ratio_db / 20)
        power = power_spectra(audio)
        if vary_pitch:  # People raise and lower their voices far more in conversation than when they read.
            for row in self.random.choice(count, count // 4, replace=False):
                power[row] = torch.exp(torch.log(power[row] + 1e-8) @ self._shifts[self.random.integers(5)])
        gain = 10 ** ((self._curves(1, 5.0) + self._curves(count, 1.8)) / 10)
        if self.random.random() < 0.3:  # A telephone or a cheap camera.
            low, high = self.random.uniform(80, 350), self.random.choice([3400, 3700, 3900, 5500])
            gain = gain / (1 + (HERTZ / high) ** 40) / (1 + (low / (HERTZ + 1)) ** 6)
        return power * gain[:, None]

    def _curves(self, count: int, spread_db: float) -> Tensor:
        """Smooth random frequency responses in dB, (count, bins)."""
        orders = torch.arange(1, 7)[:, None]
        shapes = torch.cos(torch.pi * orders * (HERTZ / HERTZ[-1]).sqrt()) / orders.sqrt()
        return spread_db * torch.randn(count, 6) @ shapes

    def _noise(self, length: int) -> Tensor:
        return self.crop(self._noises[self.random.integers(len(self._noises))], length)

    def _made_noise(self, kind: str) -> Floats:
        """A minute of what the recorded noises lack: steady hiss and rumble, beeping toys, blocks on a table."""
        parts = []
        for _ in range(150):
            time = np.arange(int(self.random.uniform(0.1, 0.7) * RATE)) / RATE
            part = self.random.standard_normal(len(time))
            if kind == "rumble":
                part = np.fft.irfft(np.fft.rfft(part) / (20 + np.arange(len(time) // 2 + 1)))
            elif kind == "tones":
                pitch = self.random.uniform(100, 1200)
                part = sum(
                    (self.random.random() / k * np.sin(2 * np.pi * k * pitch * time) for k in range(1, 7)), part / 99
                )
            elif kind == "knocks":
                ring = np.sin(2 * np.pi * self.random.uniform(150, 3000) * time)
                part = (part * self.random.random() + ring) * np.exp(-time * self.random.uniform(10, 60))
            parts.append(part / part.std())
        return np.concatenate(parts).astype(np.float32)
