"""Several raters, codes that were entered in review, and targets other than the four items."""

import csv
import json
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from asd_stream.cli import main
from asd_stream.models.errors import AsdStreamError
from asd_stream.offline.training.data.code_table import read_code_table
from asd_stream.offline.training.data.joining import join
from asd_stream.offline.training.data.targets import targets_of
from asd_stream.offline.training.report.agreement import agreement_of
from asd_stream.streamer.events.commands import CodesGiven
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.storage.ratings import add_codes
from asd_stream.streamer.storage.store import SessionStore


def printed(*arguments):
    with redirect_stdout(StringIO()) as out:
        assert main([*map(str, arguments)]) == 0
    return out.getvalue()


def joined(tmp_path, table, *targets):
    (path := tmp_path / "codes.csv").write_text(table, encoding="utf-8")
    return join({"a": Facts(participant="P1")}, read_code_table(path, targets=targets_of(targets)))


def test_agreement_is_cohens_kappa_with_each_pair_both_ways_round():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 40))
    second[:25] = first[:25]
    ratings = [
        {"A": np.array([a, 1.0]), "B": np.array([b, np.nan]), None: np.zeros(2)}
        for a, b in zip(first, second, strict=True)
    ]
    [(item, found)] = agreement_of(ratings, ["CONV", "INS"]).items()
    kappa = cohen_kappa_score([*first, *second], [*second, *first], weights="quadratic")
    assert (item, found.sessions, found.exact, found.kappa) == (
        "CONV",
        40,
        (first == second).mean(),
        pytest.approx(kappa),
    )


def test_the_consensus_counts_and_else_the_first_rater_who_gave_a_code(tmp_path):
    found = joined(tmp_path, "id;Coder;OINF;CONV;INS\nP1;Lee;0;1;8\nP1;Ng;1;2;3\np1;Consensus;2;;\n")
    assert (found.matches[0].codes[:3].tolist(), list(found.matches[0].ratings), found.left_out) == (
        [2, 1, 3],
        ["Lee", "Ng", None],
        [],
    )
    with pytest.raises(AsdStreamError, match="both have codes"):
        joined(tmp_path, "id,rater,OINF\nP1,Lee,0\nP1,LEE,1\n")


def test_in_a_total_7_8_and_9_are_scores(tmp_path):
    table = "id,CONV,ADOS Social Affect Total,Comparison score,eye_contact\nP1,8,8,9,8\n"
    [match] = joined(tmp_path, table, "SA", "css", "Eye contact").matches
    assert np.nan_to_num(match.codes, nan=-1).tolist() == [-1, 8, 9, -1]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("CSS", "from 1 to 10"),
        ("SRS", "needs a header with .* SRS"),
        ("age", "names a field"),
        ("X=5-2", "LOW-HIGH"),
        ("<b>", "a name"),
    ],
)
def test_a_target_that_cannot_be_used_is_refused(tmp_path, target, message):
    with pytest.raises(AsdStreamError, match=message):
        joined(tmp_path, "id,age,CSS\nP1,9,0\n", target)


def test_codes_from_review_train_a_total_that_is_then_estimated(tmp_path, write_study):
    write_study(tmp_path, range(30))
    study, model = tmp_path / "study", tmp_path / "model"
    printed("batch", tmp_path / "transcripts", "--out", study, "--language", "en", "--age", 10)
    for number in range(30):
        with SessionStore.open(study / f"P{number}") as store:
            code = number % 3
            add_codes(
                store, CodesGiven(rater="Lee", codes={"CONV": code, "Calibrated severity": 2 + 3 * code + number % 2})
            )
            add_codes(store, CodesGiven(rater="Ng", codes={"CONV": code + (number < 6)}))
    assert "Raters agree in 80%" in printed("agreement", study)
    (tmp_path / "quick.toml").write_text(
        "[training]\nfolds = 3\nrepeats = 1\nmembers = 3\nsteps = 30\nstreams = ['interaction']"
    )
    shown = printed("train", study, "--target", "CSS", "--config", tmp_path / "quick.toml", "--out", model)
    assert "Raters agree in 80%" in shown and "The model agrees" in shown
    assert "Beside the raters" in (model / "report.html").read_text(encoding="utf-8")
    printed("rescore", study, "--score-model", model)
    items = json.loads((study / "P2" / "summary.json").read_bytes())["estimate"]["items"]
    assert (list(items), len(items["CSS"]["probabilities"]), items["CSS"]["probabilities"][0]) == (
        ["CONV", "CSS"],
        11,
        0,
    )
    with (study / "sessions.csv").open(encoding="utf-8-sig") as table:
        rows = {row["session"]: row for row in csv.DictReader(table)}
    assert float(rows["P2"]["CSS_expected"]) > float(rows["P0"]["CSS_expected"]) + 3
    assert int(rows["P2"]["observed_minimal_replies"]) > int(rows["P0"]["observed_minimal_replies"])
