import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load, save

from asd_stream.models.checkpoints import BUNDLED
from asd_stream.models.errors import ModelError
from asd_stream.models.score.card import read_card
from asd_stream.models.score.model import read_score_model
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.scoring.features import interaction
from asd_stream.streamer.storage.evidence import Evidence

# Trained on simulated transcripts. Every later release must open it, so it is never made again.
VERSION_1 = Path(__file__).parents[2] / "fixtures" / "v1" / "score-model"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "model")


def test_a_model_of_format_1_still_gives_the_same_estimates():
    replies = ["Not much.", "Not much.", "Not much.", "I went out with my friend and we played in the park."] * 3
    turns = [turn for reply in replies for turn in (("adult", "What did you do today?"), ("child", reply))]
    utterances = [
        Utterance(id=id_, start_s=5 * id_, end_s=5 * id_ + 4, role=role, role_confidence=1, text=text)
        for id_, (role, text) in enumerate(turns)
    ]
    estimator = Estimator(read_score_model(str(VERSION_1), threads=1), Evidence())
    estimator.follow(exchanges_of(utterances))
    estimate = estimator.estimate(Facts(age=10), None, final=True, language="en")
    assert list(estimate.items) == ["OINF", "CONV"]
    assert estimate.items["CONV"].expected == pytest.approx(1.828, abs=0.1)


def test_fillers_lengthen_a_turn_for_a_model_that_was_trained_so_and_for_no_other():
    def lengths(folder):
        lines = enumerate([("adult", "Uh, where?"), ("child", "Um, um, at home.")])
        [exchange] = exchanges_of(
            Utterance(id=id_, start_s=None, end_s=None, role=role, role_confidence=1, text=text)
            for id_, (role, text) in lines
        )
        return np.exp(interaction(exchange, read_card(folder).features.version)[:2]).round().tolist()

    assert (lengths(VERSION_1), lengths(BUNDLED / "score")) == ([2, 4], [1, 2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format_version=3, novelty=1), "format version 3, from a newer"),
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
        read_score_model(str(folder), threads=1)


def test_a_model_trained_on_another_bert_is_refused(folder):
    tensors = load((folder / "weights.safetensors").read_bytes())
    (folder / "weights.safetensors").write_bytes(save(tensors | {"probe": tensors["probe"].roll(1)}))
    with pytest.raises(ModelError, match="another BERT"):
        read_score_model(str(folder), threads=1)


def test_cut_weights_are_refused(folder):
    (folder / "weights.safetensors").write_bytes((folder / "weights.safetensors").read_bytes()[:999])
    with pytest.raises(ModelError, match="Cannot read"):
        read_score_model(str(folder), threads=1)


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"has no model\.json"):
        read_score_model(str(tmp_path), threads=1)
