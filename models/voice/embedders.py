"""The embeddings that prototypes are made of: the bundled ones, a site's ProtoNet, or any SpeechBrain model."""

import hashlib
import json
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from asd_stream.models.audio import RATE, Floats
from asd_stream.models.checkpoints import cached, download, fingerprint
from asd_stream.models.errors import ModelError, first_line
from asd_stream.models.voice.calibration import BUNDLED_ROLES, EmbeddingCalibration
from asd_stream.models.voice.model import WEIGHTS, VoiceModel, VoiceSample, side_by_side
from asd_stream.models.voice.protonet import ProtoNet

FORMAT_VERSION = 1
_CARD, _HEAD = "speaker-model.json", "protonet.safetensors"


class Embedder(Protocol):
    """Turns speech into a vector that is alike for one person's utterances."""

    name: str
    revision: str
    """Embeddings of two revisions cannot be compared."""
    calibration: EmbeddingCalibration

    def xvector(self, sample: VoiceSample) -> Floats:
        """The vector before any ProtoNet, on which a site can train its own."""

    def embed(self, sample: VoiceSample) -> Floats:
        """Of unit length."""


class BundledEmbedder:
    """The bundled x-vector beside its ProtoNet projection."""

    def __init__(self, voice: VoiceModel) -> None:
        self.name, self.revision, self.calibration = "bundled", _digest(WEIGHTS), BUNDLED_ROLES.embedding
        self._voice = voice

    def xvector(self, sample: VoiceSample) -> Floats:
        return np.asarray(self._voice.impressions(sample).xvectors[0])

    def embed(self, sample: VoiceSample) -> Floats:
        return np.asarray(self._voice.impressions(sample).embeddings[0])


class SpeechBrainEmbedder:
    """Any of SpeechBrain's speaker models. They come with no calibration, so the bundled one stands in."""

    def __init__(self, name: str) -> None:
        from speechbrain.inference.classifiers import EncoderClassifier
        from speechbrain.utils.fetching import FetchConfig, LocalStrategy

        drop_speechbrain_redirects()
        self.calibration = BUNDLED_ROLES.embedding
        folder = Path(name).expanduser()
        if folder.is_dir():
            self.name, self.revision = str(folder.resolve()), fingerprint(folder)
        else:
            checkpoint = cached(name, name, partial(_fetch, name))
            self.name, self.revision, folder = name, checkpoint.revision, checkpoint.folder
        try:
            # Published models name their own hub repository as the place of their weights.
            elsewhere = "\npretrained_path:" in "\n" + (folder / "hyperparams.yaml").read_text(encoding="utf-8")
            self._encoder = EncoderClassifier.from_hparams(
                str(folder),
                overrides={"pretrained_path": str(folder)} if elsewhere else {},
                local_strategy=LocalStrategy.NO_LINK,
                fetch_config=FetchConfig(allow_network=False),
                run_opts={"device": "cpu"},
            )
        except Exception as error:  # The model's own YAML can raise anything.
            raise ModelError(f"Cannot load '{name}' as a SpeechBrain speaker model: {first_line(error)}.") from error

    @torch.inference_mode()
    def xvector(self, sample: VoiceSample) -> Floats:
        samples = torch.from_numpy(np.pad(sample.audio, (0, max(0, RATE // 2 - len(sample.audio))), mode="wrap"))
        with torch.random.fork_rng(devices=[]):  # SpeechBrain's pooling adds noise, which should not vary by run.
            torch.default_generator.manual_seed(0)
            vector = self._encoder.encode_batch(samples, normalize=hasattr(self._encoder.hparams, "mean_var_norm_emb"))
        return torch.nn.functional.normalize(vector.flatten(), dim=0).numpy()

    def embed(self, sample: VoiceSample) -> Floats:
        return self.xvector(sample)


class SiteEmbedder:
    """A ProtoNet from `asd-stream train-speaker`, on the x-vectors that it was trained on."""

    def __init__(self, folder: Path, voice: VoiceModel) -> None:
        card = json.loads((folder / _CARD).read_bytes())
        if card["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} has format version {card['format_version']}. Upgrade asd-stream to use it.")
        self._base = load_embedder(card["encoder"], voice)
        self.calibration = self._base.calibration
        if self._base.revision != card["encoder_revision"]:
            raise ModelError(f"{folder} was trained on another revision of '{card['encoder']}'. Train it again.")
        self.name, self.revision = str(folder.resolve()), _digest(folder / _HEAD)
        weights = load_file(folder / _HEAD)
        self._head = ProtoNet(weights["0.weight"].shape[1]).eval()
        self._head.load_state_dict(weights)

    @staticmethod
    def save(folder: Path, head: ProtoNet, encoder: Embedder, notes: dict[str, object]) -> None:
        save_file(head.state_dict(), folder / _HEAD)
        card = {"format_version": FORMAT_VERSION, "encoder": encoder.name, "encoder_revision": encoder.revision}
        (folder / _CARD).write_text(json.dumps(card | notes, indent=2), encoding="utf-8")

    def xvector(self, sample: VoiceSample) -> Floats:
        return self._base.xvector(sample)

    @torch.inference_mode()
    def embed(self, sample: VoiceSample) -> Floats:
        xvectors = torch.from_numpy(self.xvector(sample))[None]
        return side_by_side(xvectors, self._head(xvectors))[0].numpy()


def load_embedder(name: str, voice: VoiceModel) -> Embedder:
    """`name` is what `--speaker-model` takes."""
    if name == "bundled":
        return BundledEmbedder(voice)
    folder = Path(name).expanduser()
    return SiteEmbedder(folder, voice) if (folder / _CARD).is_file() else SpeechBrainEmbedder(name)


def drop_speechbrain_redirects() -> None:
    """SpeechBrain's stand-ins for its old module names raise when touched, as pickle and inspect touch all modules."""
    for name, module in list(sys.modules.items()):
        if type(module).__name__ == "DeprecatedModuleRedirect":
            del sys.modules[name]


def _fetch(name: str, target: Path) -> str:
    source = download(name, ["*.yaml", "*.ckpt", "*.txt"])
    shutil.copytree(source, target)
    return source.name


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
