"""What the bundled voice network hears in a stretch of audio: whose voice, and how many."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors.torch import load_file

from asd_stream.models.audio import Floats
from asd_stream.models.voice.calibration import VOICE_FOLDER
from asd_stream.models.voice.xvector import VOICE_FRAME, VoiceNetwork, power_spectra

WEIGHTS = VOICE_FOLDER / "weights.safetensors"
CONTEXT = 16  # Frames on each side that noticeably affect a frame's features.


@dataclass(frozen=True)
class Impressions:
    """What the network makes of some stretches of audio: one row for each."""

    xvectors: Floats
    embeddings: Floats
    """Of unit length: the x-vector beside its ProtoNet projection."""
    voices: Floats
    """The probabilities of no voice, one and two."""


@dataclass(frozen=True)
class VoiceSample:
    """One person's speech, for an embedder or an age judge."""

    audio: Floats
    impressions: Impressions | None = None
    """If the segmenter has run the bundled network on it already, the result, in the first row."""


def side_by_side(xvectors: torch.Tensor, projections: torch.Tensor) -> torch.Tensor:
    """The ProtoNet's 32 values part two voices well, but alone they keep too little to tell a third from both."""
    return torch.cat([xvectors * 0.8**0.5, torch.nn.functional.normalize(projections) * 0.2**0.5], 1)


class VoiceModel:
    """The bundled network, ready to run. The segmenter and the embedder share it, and so its work."""

    def __init__(self, weights: Path = WEIGHTS) -> None:
        self._network = VoiceNetwork()
        # The file also holds a head that is not used. Voice profiles name it by its digest, so it must not change.
        stored = load_file(weights)
        self._network.load_state_dict({name: stored[name] for name in self._network.state_dict()})
        self._network.eval()

    @torch.inference_mode()
    def frames(self, audio: Floats) -> Floats:
        """(samples // VOICE_FRAME, 2 * channels): each frame's features and their squares, ready to be averaged."""
        padded = np.pad(audio, (0, max(0, CONTEXT * VOICE_FRAME - len(audio))), mode="wrap")
        frames = self._network.frames(self._network.bands(power_spectra(torch.from_numpy(padded)[None])))[0]
        return torch.cat([frames, frames.square()], 1)[: max(1, len(audio) // VOICE_FRAME)].numpy()

    def impressions(self, sample: VoiceSample) -> Impressions:
        return sample.impressions or self.hear([self.frames(sample.audio).mean(0)])

    @torch.inference_mode()
    def hear(self, means: ArrayLike) -> Impressions:
        """`means` has a row for each stretch: the mean of its `frames`."""
        pooled = self._network.pool(*torch.from_numpy(np.asarray(means, np.float32)).chunk(2, 1))
        xvectors = self._network.embed(pooled)
        return Impressions(
            xvectors.numpy(),
            side_by_side(xvectors, self._network.protonet(xvectors)).numpy(),
            self._network.voices(pooled).softmax(1).numpy(),
        )
