import json
import shutil

import pytest
from safetensors.torch import load, save

from asd_stream.models.checkpoints import BUNDLED
from asd_stream.models.errors import ModelError
from asd_stream.models.score_model import load_score_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUNDLED / "score", tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format_version=2, novelty=1), "format version 2, from a newer"),
        (lambda card: card["features"].update(version=0), "features of version 0"),
        (lambda card: card["features"].update(streams=["lexical"]), "other streams"),
        (lambda card: card.pop("basis"), "is damaged"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(folder, change, message):
    card = json.loads((folder / "model.json").read_bytes())
    change(card)
    (folder / "model.json").write_text(json.dumps(card))
    with pytest.raises(ModelError, match=message):
        load_score_model(str(folder), threads=1)


def test_a_model_trained_on_another_bert_is_refused(folder):
    tensors = load((folder / "weights.safetensors").read_bytes())
    (folder / "weights.safetensors").write_bytes(save(tensors | {"probe": tensors["probe"].roll(1)}))
    with pytest.raises(ModelError, match="another BERT"):
        load_score_model(str(folder), threads=1)


def test_cut_weights_are_refused(folder):
    (folder / "weights.safetensors").write_bytes((folder / "weights.safetensors").read_bytes()[:999])
    with pytest.raises(ModelError, match="Cannot read"):
        load_score_model(str(folder), threads=1)


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"has no model\.json"):
        load_score_model(str(tmp_path), threads=1)
