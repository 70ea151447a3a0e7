"""Load and save a score model: a folder with a card and safetensors."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from asd_stream.models.checkpoints import BUNDLED, converted
from asd_stream.models.errors import ModelError, first_line
from asd_stream.models.identity import ModelIdentity
from asd_stream.models.score.acts import TAGGER, ActTagger, load_tagger
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.card import CARD, FEATURES_VERSION, ScoreCard, read_card
from asd_stream.models.score.predictor import Predictor

BUNDLED_FOLDER = BUNDLED / "score"
WEIGHTS = "weights.safetensors"
OWN_BERT = "bert"  # The folder, inside the model's, of a BERT adapted for it.

# To check that BERT is the one the model was trained on, its vector for these turns is stored with the weights.
# The hub's revision would not do, since it also changes with the README.
_PROBE = ("What did you do at the weekend?", "我和朋友去了公园。")
_SAME_BERT = 0.995  # The least cosine. Int8 arithmetic differs a little between processors.


@dataclass(frozen=True)
class ScoreModel:
    """A score model, loaded and ready to run."""

    card: ScoreCard
    predictor: Predictor
    bert: Bert | None
    tagger: ActTagger
    identities: dict[str, ModelIdentity]


def read_score_model(name: str, *, threads: int) -> ScoreModel:
    """`name` is `bundled` or a folder."""
    folder = BUNDLED_FOLDER if name == "bundled" else Path(name).expanduser()
    card = read_card(folder)
    if not 1 <= card.features.version <= FEATURES_VERSION:
        raise ModelError(
            f"{name} was trained on features of version {card.features.version}, and this asd-stream makes "
            f"versions 1 to {FEATURES_VERSION}. Upgrade, or train it again."
        )
    try:
        weights = (folder / WEIGHTS).read_bytes()
        tensors = load(weights)
        probe = tensors.pop("probe", None)
        predictor = Predictor.from_tensors(tensors, card.calibrations)
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise ModelError(f"Cannot read {folder / WEIGHTS}: {first_line(error)}. Restore it or train again.") from None
    if set(predictor.scalings) != set(card.features.streams):
        raise ModelError(f"{name} has weights for other streams than its {CARD} names. Restore it or train again.")
    identities = {"score": ModelIdentity(name=name, revision=hashlib.sha256(weights).hexdigest()[:16])}
    # A model that reads acts keeps the tagger that it was trained with, so a later one cannot change its numbers.
    tagger = read_tagger(folder if "acts" in card.features.streams else BUNDLED_FOLDER, threads=threads)
    if "lexical" not in card.features.streams:
        return ScoreModel(card, predictor, None, tagger, identities)
    source = card.features.bert
    bert = Bert(converted(str(folder / source) if source == OWN_BERT else source), threads=threads)
    heard = _probed(bert)
    if probe is None or probe.shape != heard.shape or torch.cosine_similarity(probe, heard, 0) < _SAME_BERT:
        raise ModelError(f"{name} was trained on another BERT than '{source}' now is. Restore that one or train again.")
    identities["bert"] = ModelIdentity(name=source, revision=bert.checkpoint.revision)
    return ScoreModel(card, predictor, bert, tagger, identities)


def read_tagger(folder: Path = BUNDLED_FOLDER, *, threads: int) -> ActTagger:
    try:
        return load_tagger(folder / TAGGER, threads=threads)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"Cannot read {folder / TAGGER}: {first_line(error)}. Restore it or train again.") from None


def save_score_model(folder: Path, card: ScoreCard, predictor: Predictor, bert: Bert | None) -> None:
    """The card is written last: a folder without one is no model."""
    (folder / WEIGHTS).write_bytes(save(predictor.tensors() | ({"probe": _probed(bert)} if bert else {})))
    (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _probed(bert: Bert) -> torch.Tensor:
    return torch.from_numpy(bert.encode([_PROBE])[0])
