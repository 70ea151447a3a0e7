import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from asd_stream.models.score.calibration import ITEMS
from asd_stream.offline.training.learning.fitting import TrainingExample
from asd_stream.offline.training.learning.folds import examiner_folds, repeated_folds
from asd_stream.offline.training.learning.scaling import fit_scaling
from asd_stream.offline.training.learning.validation import cross_validate, network_learner
from asd_stream.offline.training.report.metrics import score
from asd_stream.offline.training.report.results import withheld_items
from asd_stream.streamer.settings import load_settings

TRAINING = load_settings().training
QUICK = TRAINING.model_copy(update={"repeats": 1, "folds": 3, "steps": 40, "stretch": 16})


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from(["A", "B", "C", None])), min_size=40, max_size=80))
def test_no_participant_or_examiner_is_on_both_sides(sessions):
    who, by = np.array([str(each[0]) for each in sessions]), np.array([each[1] for each in sessions])
    splits = repeated_folds(who, np.zeros((len(who), 4)), TRAINING)
    for repeat in range(5):
        tested = np.concatenate([split.test for split in splits if split.repeat == repeat])
        assert sorted(tested) == list(range(len(who)))
    for split in (examiners := examiner_folds(who, by, 0)):
        assert not set(by[split.train]) & set(by[split.test])
    for split in splits + examiners:
        assert not set(who[split.train]) & set(who[split.test])


@pytest.fixture(scope="module")
def validated():
    """Two visits each. OINF and CONV show faintly in every exchange, INS only in who is speaking; ARSC is rare."""
    rng, examples = np.random.default_rng(0), []
    for participant in range(60):
        signature, codes = rng.normal(size=12), rng.integers(3, size=4).astype(float)
        codes[3] = codes[3] if participant < 9 else np.nan
        for _ in range(2):
            length = rng.integers(40, 60)
            streams = {
                "lexical": signature + rng.normal(size=(length, 12)),
                "interaction": codes[:2] + 2 * rng.normal(size=(length, 2)),
            }
            examples.append(
                TrainingExample(
                    str(participant), {name: rows.astype(np.float32) for name, rows in streams.items()}, codes
                )
            )
    who, codes = [each.participant for each in examples], np.stack([each.codes for each in examples])
    points = np.array([[8, len(each)] for each in examples])
    predictions = cross_validate(examples, repeated_folds(who, codes, QUICK), network_learner(QUICK), points)

    def scores(point, of=predictions):
        return {item: score(of, item, codes, who, point) for item in ITEMS}

    return scores(0), scores(1), scores(1, predictions.uninformed())


@pytest.mark.parametrize("item", ["OINF", "CONV"])
def test_intervals_hold_early_and_late_and_narrow_between(validated, item):
    early, late, base = (scores[item] for scores in validated)
    assert min(early.coverage, late.coverage) >= 0.78
    assert late.width < early.width
    assert late.rps < early.rps < base.rps


def test_knowing_the_participant_is_not_taken_for_skill(validated):
    withheld = withheld_items(*validated[1:])
    assert list(withheld) == ["INS", "ARSC"]
    assert "No better than chance" in withheld["INS"]
    assert "Fewer than 15" in withheld["ARSC"]


def test_a_sign_in_one_column_is_not_lost_among_hundreds_in_which_sessions_differ():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(80, 1)).repeat(4, 1).astype(float)
    sessions = rng.normal(size=(80, 1, 30)) @ rng.normal(size=(30, 400)) + rng.normal(size=(80, 10, 400))
    sessions[:, :, 0] = codes[:, :1] + rng.normal(size=(80, 10))
    rows = sessions.astype(np.float32)
    scaling = fit_scaling(rows[:60], codes[:60], [*map(str, range(60))], TRAINING, rng)
    first = [scaling(torch.from_numpy(session))[:, 0].mean() for session in rows[60:]]
    assert abs(np.corrcoef(first, codes[60:, 0])[0, 1]) > 0.7
