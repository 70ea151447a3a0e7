"""The embeddings that prototypes are made of: the bundled ones, a site's ProtoNet, or any SpeechBrain model."""

import hashlib
import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from asd_stream.models.audio import RATE, Floats
from asd_stream.models.checkpoints import cached, download, fingerprint
from asd_stream.models.errors import ModelError, first_line
from asd_stream.models.voice.model import WEIGHTS, side_by_side
from asd_stream.models.voice.protonet import ProtoNet

FORMAT_VERSION = 1
_CARD, _HEAD = "speaker-model.json", "protonet.safetensors"


class SpeakerModel:
    """The bundled x-vector and ProtoNet. Segmentation has run both already, and passes on what it got."""

    def __init__(self) -> None:
        self.name, self.revision = "bundled", _digest(WEIGHTS)

    def xvector(self, audio: Floats, bundled_xvector: Floats) -> Floats:
        return bundled_xvector

    def embed(self, audio: Floats, bundled_xvector: Floats, bundled_embedding: Floats) -> Floats:
        """Of unit length."""
        return bundled_embedding


class SpeechBrainModel(SpeakerModel):
    def __init__(self, name: str) -> None:
        from speechbrain.inference.classifiers import EncoderClassifier
        from speechbrain.utils.fetching import FetchConfig, LocalStrategy

        drop_speechbrain_redirects()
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
    def xvector(self, audio: Floats, bundled_xvector: Floats) -> Floats:
        samples = torch.from_numpy(np.pad(audio, (0, max(0, RATE // 2 - len(audio))), mode="wrap"))
        with torch.random.fork_rng(devices=[]):  # SpeechBrain's pooling adds noise, which should not vary by run.
            torch.default_generator.manual_seed(0)
            vector = self._encoder.encode_batch(samples, normalize=hasattr(self._encoder.hparams, "mean_var_norm_emb"))
        return torch.nn.functional.normalize(vector.flatten(), dim=0).numpy()

    def embed(self, audio: Floats, bundled_xvector: Floats, bundled_embedding: Floats) -> Floats:
        return self.xvector(audio, bundled_xvector)


class SiteModel(SpeakerModel):
    """A ProtoNet from `asd-stream train-speaker`, on the x-vectors that it was trained on."""

    def __init__(self, folder: Path) -> None:
        card = json.loads((folder / _CARD).read_bytes())
        if card["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} has format version {card['format_version']}. Upgrade asd-stream to use it.")
        self._base = load_speaker_model(card["encoder"])
        if self._base.revision != card["encoder_revision"]:
            raise ModelError(f"{folder} was trained on another revision of '{card['encoder']}'. Train it again.")
        self.name, self.revision = str(folder.resolve()), _digest(folder / _HEAD)
        weights = load_file(folder / _HEAD)
        self._head = ProtoNet(weights["0.weight"].shape[1]).eval()
        self._head.load_state_dict(weights)

    @staticmethod
    def save(folder: Path, head: ProtoNet, encoder: SpeakerModel, notes: dict[str, object]) -> None:
        save_file(head.state_dict(), folder / _HEAD)
        card = {"format_version": FORMAT_VERSION, "encoder": encoder.name, "encoder_revision": encoder.revision}
        (folder / _CARD).write_text(json.dumps(card | notes, indent=2), encoding="utf-8")

    @torch.inference_mode()
    def embed(self, audio: Floats, bundled_xvector: Floats, bundled_embedding: Floats) -> Floats:
        xvectors = torch.from_numpy(self._base.xvector(audio, bundled_xvector))[None]
        return side_by_side(xvectors, self._head(xvectors))[0].numpy()


def load_speaker_model(name: str) -> SpeakerModel:
    if name == "bundled":
        return SpeakerModel()
    folder = Path(name).expanduser()
    return SiteModel(folder) if (folder / _CARD).is_file() else SpeechBrainModel(name)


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
