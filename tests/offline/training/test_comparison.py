"""Sessions with audio: the paper's preset, and its Table 2."""

import json
from contextlib import closing

import numpy as np
import pytest

from asd_stream.models.acoustics import describe
from asd_stream.models.score.model import read_score_model
from asd_stream.offline.training.data.cohort import Cohort, ScoredSession, examples_of
from asd_stream.offline.training.evaluate import compare_levels
from asd_stream.offline.training.learning.validation import forecast_of
from asd_stream.offline.training.levels import units_of
from asd_stream.offline.training.train import train
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.folder import SessionFolder


@pytest.fixture(scope="module")
def cohort(tmp_path_factory, demo_audio, demo_script):
    """The higher the code, the more quietly the child speaks. The words say nothing of it."""
    folder, rng, sessions = tmp_path_factory.mktemp("evidence"), np.random.default_rng(0), []
    clips = [demo_audio[int(line["start_s"] * 16_000) :][:8000] for line in demo_script[:6]]
    frames = [[describe(clip * gain) for clip in clips] for gain in (1, 0.4, 0.1)]
    for number in range(30):
        utterances = []
        stored = SessionFolder.create(folder / str(number))
        with closing(stored.open_evidence(new=True)) as evidence:
            for id_, role in enumerate(["adult", "child", "child"] * 9):
                text = rng.choice(["not much", "my school", "in the park"])
                utterances.append(
                    Utterance(id=id_, start_s=id_, end_s=id_ + 0.5, role=role, role_confidence=1, text=text)
                )
                evidence.put_descriptors(id_, frames[number % 3 if role == "child" else 0][rng.integers(6)])
        name, codes = str(number), np.full(4, number % 3.0)
        sessions.append(ScoredSession(name, name, Facts(), codes, exchanges_of(utterances), stored))
    return Cohort(sessions)


@pytest.fixture
def quick(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("ASD_STREAM_CACHE", str(tmp_path / "cache"))

    def settings(preset, **changes):
        loaded = load_settings(preset)
        changes = {"bert": str(tiny_bert), "folds": 2, "repeats": 1, "members": 3, "steps": 20} | changes
        return loaded.model_copy(update={"threads": 1, "training": loaded.training.model_copy(update=changes)})

    return settings


def test_each_levels_units(cohort):
    exchanges = cohort.sessions[0].exchanges[:1]
    assert [[each.id for each in unit] for unit in units_of(exchanges, "sentence", "adult-first")] == [[0], [1], [2]]
    assert [[each.id for each in unit] for unit in units_of(exchanges, "turn", "child-first")] == [[1, 2], [0]]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_live_estimates_equal_those_of_training_even_after_a_rewind(cohort, quick, tmp_path, preset):
    card, results = train(cohort, quick(preset), tmp_path / "model")
    assert results.whole["model"]["CONV"].spearman >= 0.7
    assert "machine transcripts" in card.basis
    model, session = read_score_model(str(tmp_path / "model"), threads=1), cohort.sessions[1]
    whole = forecast_of(model.predictor)(examples_of([session], card.features, model.bert, model.tagger)[0])
    with session.evidence() as evidence:
        estimator = Estimator(model, evidence)
        estimator.follow([*session.exchanges[:4], *reversed(session.exchanges)])
        for count in range(5, len(session.exchanges) + 1):
            estimator.follow(session.exchanges[:count])
        live, final = (estimator.estimate(Facts(), None, final=final) for final in (False, True))
    assert final.items["CONV"].probabilities == pytest.approx(whole["CONV"][-1], abs=1e-3)
    assert live.status == {"default": "provisional", "paper": "withheld"}[preset]


def test_table_2_finds_the_signal_in_the_acoustic_rows_alone(cohort, quick, tmp_path):
    _, rows = compare_levels(
        cohort, quick("default", steps=10, learning_rate=0.05), tmp_path / "out", quick_thought=True, adapt_epochs=0
    )
    found = {(row.level, row.streams, row.order): row.average for row in rows}
    assert len(found) == 3 * 5 + 6
    assert {
        ("converse", "BERT", "adult-first"),
        ("converse", "BERT", "child-first"),
        ("turn", "Quick-Thought", None),
    } < set(found)
    assert min(average for (_, streams, _), average in found.items() if streams == "acoustic") >= 0.6
    assert max(average for (_, streams, _), average in found.items() if "acoustic" not in streams) < 0.6
    assert len(json.loads((tmp_path / "out" / "results.json").read_bytes())["rows"]) == len(rows)
