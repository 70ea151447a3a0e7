import numpy as np
import pytest

from asd_stream.models.checkpoints import converted
from asd_stream.models.errors import ModelError
from asd_stream.models.score.bert import Bert
from asd_stream.offline.training import adaptation


def test_a_tiny_bert_learns_masked_words_and_next_turns(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "_LEARNING_RATE", 2e-3)  # It starts from nothing.
    turns = ["what did you do today", "not much"] * 150 + ["who do you play with", "my friend in the park"]
    found = adaptation.adapt_bert(str(tiny_bert), [turns], tmp_path / "bert", epochs=8, seed=0, device="cpu")
    assert found.masked_words > 0.5  # Always guessing the commonest word gets 0.14.
    assert found.next_turn > 0.8
    right, wrong = Bert(converted(str(tmp_path / "bert")), threads=1).encode(
        [(turns[0], turns[1]), (turns[0], turns[-1])]
    )
    assert np.corrcoef(right, wrong)[0, 1] < 0.9
    assert [path.name for path in tmp_path.iterdir()] == ["bert"]


def test_a_folder_that_is_no_bert_is_refused(tmp_path):
    with pytest.raises(ModelError, match="Cannot adapt"):
        adaptation.adapt_bert(str(tmp_path), [["a", "b"]], tmp_path / "bert", epochs=1, seed=0, device="cpu")
