"""Judge how old a voice sounds, from the first layers of a speech encoder that has heard many children."""

from pathlib import Path
from typing import Protocol

import torch
from faster_whisper.feature_extractor import FeatureExtractor
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from asd_stream.models.audio import Floats, at_usual_level, to_samples
from asd_stream.models.checkpoints import cached, download
from asd_stream.models.voice.calibration import BUNDLED_ROLES, VOICE_FOLDER, AgeCalibration
from asd_stream.models.voice.model import VoiceSample

ENCODER = "openai/whisper-tiny"
HEAD = "age.safetensors"
_LAYERS, _WIDTH, _HEADS = 3, 384, 6  # The last of its four layers holds more of the words, and less of the voice.
_LONGEST = to_samples(3)


class AgeJudge(Protocol):
    """Says how old a voice sounds. Its calibration says how far to trust that."""

    calibration: AgeCalibration

    def years(self, sample: VoiceSample) -> float: ...


class AgeFeatures:
    """Whisper tiny's encoder, whichever recogniser the session uses. Importing transformers would take seconds."""

    def __init__(self) -> None:
        self._weights = load_file(cached(ENCODER, f"{ENCODER}-age", _fetch).folder / "encoder.safetensors")
        self._extractor = FeatureExtractor()

    @torch.inference_mode()
    def __call__(self, audio: Floats) -> Tensor:
        """The mean and the spread of each layer's output, over the first seconds of one person's speech."""
        steps = torch.from_numpy(self._extractor(at_usual_level(audio[:_LONGEST])))
        for name, stride in (("conv1", 1), ("conv2", 2)):
            steps = functional.gelu(functional.conv1d(steps, *self._of(name), stride=stride, padding=1))
        steps = steps.T + self._weights["embed_positions.weight"][: steps.shape[1]]
        statistics: list[Tensor] = []
        for layer in range(_LAYERS):
            steps = self._layer(steps, f"layers.{layer}")
            statistics += [steps.mean(0), steps.std(0, correction=0)]
        return torch.cat(statistics)

    def _layer(self, steps: Tensor, name: str) -> Tensor:
        """(steps, width) through one transformer layer."""
        normed = functional.layer_norm(steps, [_WIDTH], *self._of(f"{name}.self_attn_layer_norm"))
        query, key, value = (
            functional.linear(normed, *self._of(f"{name}.self_attn.{part}_proj"))
            .reshape(len(steps), _HEADS, -1)
            .movedim(1, 0)
            for part in "qkv"
        )
        attended = functional.scaled_dot_product_attention(query, key, value).movedim(0, 1).flatten(1)
        steps = steps + functional.linear(attended, *self._of(f"{name}.self_attn.out_proj"))
        normed = functional.layer_norm(steps, [_WIDTH], *self._of(f"{name}.final_layer_norm"))
        hidden = functional.gelu(functional.linear(normed, *self._of(f"{name}.fc1")))
        return steps + functional.linear(hidden, *self._of(f"{name}.fc2"))

    def _of(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")


class BundledAgeJudge:
    """A linear head on `AgeFeatures`. All adults sound about 20 to it."""

    def __init__(self, folder: Path = VOICE_FOLDER) -> None:
        self.calibration = BUNDLED_ROLES.age
        self._features, self._head = AgeFeatures(), nn.Linear(2 * _LAYERS * _WIDTH, 1)
        self._head.load_state_dict(load_file(folder / HEAD))

    @torch.inference_mode()
    def years(self, sample: VoiceSample) -> float:
        return float(self._head(self._features(sample.audio)))


def _fetch(target: Path) -> str:
    source, prefix = download(ENCODER, ["model.safetensors"]), "model.encoder."
    weights = load_file(source / "model.safetensors")
    target.mkdir()
    encoder = {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}
    save_file(encoder, target / "encoder.safetensors")
    return source.name
