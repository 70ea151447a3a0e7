"""`train` and `evaluate`, from transcripts and a table to a model in use."""

import csv
import json
import shutil
from contextlib import redirect_stdout
from io import StringIO
from types import SimpleNamespace

import pytest

from asd_stream.cli import main
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.model import read_score_model
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder

QUICK = "[training]\nfolds = 3\nrepeats = 2\nmembers = 3\nsteps = 30\n"


def run(*arguments):
    return main([str(each) for each in arguments])


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def trained(tmp_path_factory, write_study):
    folder = tmp_path_factory.mktemp("site")
    inputs = write_study(folder, range(37))
    (folder / "transcripts" / "P36.csv").rename(folder / "transcripts" / "stray.csv")
    (folder / "quick.toml").write_text(QUICK)
    with redirect_stdout(StringIO()) as printed:
        assert run("train", *inputs, "--config", folder / "quick.toml", "--out", folder / "model") == 0
    return SimpleNamespace(folder=folder, model=folder / "model", inputs=inputs, printed=printed.getvalue())


def test_the_join_is_shown_with_what_it_left_out(trained):
    assert "OINF = 'ados_oinf'" in trained.printed
    assert "No column for ARSC" in trained.printed
    assert "stray: no row has codes" in trained.printed
    assert "(participant P36): no session fits it" in trained.printed


def test_the_model_is_a_folder_that_says_what_it_is(trained):
    names = (
        "README.md acts.safetensors folds.csv model.json predictions.csv report.html results.json weights.safetensors"
    )
    assert sorted(path.name for path in trained.model.iterdir()) == names.split()
    card = json.loads((trained.model / "model.json").read_bytes())
    assert card["basis"].startswith(
        "Internally cross-validated on 36 sessions of 36 participants, with human transcripts"
    )
    assert card["features"]["streams"] == ["lexical", "interaction", "acts"]
    assert (card["scope"]["youngest"], card["scope"]["under"], card["scope"]["languages"]) == (6, 13, ["en"])
    assert list(card["withheld_items"]) == ["INS", "ARSC"]
    assert card["results"]["OINF"]["spearman"] >= 0.7
    assert set(card["participants"]) == {f"P{number}" for number in range(36)}


def test_the_report_has_baselines_groups_and_examiners_left_out(trained):
    results = json.loads((trained.model / "results.json").read_bytes())
    rps = {name: by_item["CONV"]["rps"] for name, by_item in results["whole"].items()}
    assert max(rps["model"], rps["word count"]) < 0.5 * min(rps["mean"], rps["age"])
    assert list(results["groups"]["examiner"]) == ["<b>Ng</b>", "=Ruiz", "Lee"]
    assert list(results["groups"]["sex"]) == ["female", "male"]
    assert results["new_examiner"]["OINF"]["spearman"] >= 0.7
    assert {minutes: each["model"]["OINF"]["sessions"] for minutes, each in results["heard"].items()} == {"2": 36}
    assert results["turn_lengths"]["OINF"]["lowest"][1] > 2 * results["turn_lengths"]["OINF"]["highest"][1]
    page = (trained.model / "report.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), page.count("<b>Ng"), page.count("not a diagnosis")) == (4, 0, 1)


def test_the_folders_that_it_makes_name_their_participants(trained):
    facts = SessionFolder.open(trained.folder / "study" / "P5").read().facts
    assert (facts.participant, facts.age) == ("P5", 11)


def test_folds_and_predictions_are_saved(trained):
    folds, predictions = rows_of(trained.model / "folds.csv"), rows_of(trained.model / "predictions.csv")
    assert (len(folds), len(predictions)) == (3 * 36, 3 * 36 * 4)
    assert "'=Ruiz" in {row["fold"] for row in folds}
    assert all(row["basis"].startswith("Internally") for row in predictions)
    assert {row["code"] for row in predictions if row["participant"] == "P5" and row["item"] == "CONV"} == {"2"}


def test_the_model_estimates_live_and_names_the_heaviest_exchanges(trained):
    model = read_score_model(str(trained.model), threads=2)
    estimates = []
    for name in ("P0", "P2"):
        estimator = Estimator(model, Evidence())
        estimator.follow(exchanges_of(SessionFolder.open(trained.folder / "study" / name).read().utterances))
        estimates.append(estimator.estimate(Facts(age=7), None, final=False, language="en"))
    assert [round(each.items["OINF"].expected) for each in estimates] == [0, 2]
    shares = [weight.share for weight in estimates[0].weights]
    assert len(shares) == 3
    assert shares == sorted(shares, reverse=True)
    assert shares[0] >= 1 / 12


def test_training_again_from_the_folders_needs_no_bert_and_gives_the_same_model(trained, tmp_path, monkeypatch):
    encoded, encode = [], Bert.encode
    monkeypatch.setattr(Bert, "encode", lambda self, passages: encoded.extend(passages) or encode(self, passages))
    (tmp_path / "quick.toml").write_text(QUICK.replace("repeats = 2", "repeats = 1"))
    options = ["--labels", trained.folder / "scores.csv", "--config", tmp_path / "quick.toml"]
    study = trained.folder / "study"
    assert run("train", study, "--study", study, *options, "--out", tmp_path / "again") == 0
    assert len(encoded) == 1  # The probe by which a model knows its BERT.
    assert len({(each / "weights.safetensors").read_bytes() for each in (trained.model, tmp_path / "again")}) == 1


def test_evaluate_scores_new_participants_within_the_scope(trained, tmp_path, write_study):
    inputs = write_study(tmp_path, range(100, 112))
    labels = tmp_path / "scores.csv"
    labels.write_text(labels.read_text().replace("P100;8", "P100;3"))
    assert run("evaluate", *inputs, "--score-model", trained.model, "--out", tmp_path / "out") == 0
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert results["sessions"] == 11
    assert results["left_out"] == ["P100: The participant is 3, and this model is for ages 6 to 12."]
    assert results["whole"]["model"]["OINF"]["spearman"] >= 0.7


def test_a_baseline_that_does_as_well_is_named(trained, tmp_path, capsys):
    """The bundled model is cautious, and here the codes follow the word counts closely."""
    options = ["--labels", trained.folder / "scores.csv", "--config", trained.folder / "quick.toml", "--ignore-scope"]
    assert run("evaluate", trained.folder / "study", *options, "--out", tmp_path) == 0
    for shown in (capsys.readouterr().out, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "does not beat the word count baseline" in shown
        assert "FOR RESEARCH ONLY" in shown


def test_evaluate_refuses_participants_that_it_trained_on(trained, tmp_path, write_study, capsys):
    assert (
        run("evaluate", *write_study(tmp_path, [3, 200]), "--score-model", trained.model, "--out", tmp_path / "out")
        == 1
    )
    assert "was trained on P3," in capsys.readouterr().err
    assert not (tmp_path / "study").exists()


def test_a_preview_or_a_refusal_writes_nothing(tmp_path, write_study, capsys):
    inputs = write_study(tmp_path, range(4))
    assert run("train", *inputs, "--out", tmp_path / "model", "--preview") == 0
    assert "4 sessions of 4 participants" in capsys.readouterr().out
    assert run("train", *inputs, "--out", tmp_path / "model") == 1
    assert "needs 15 participants" in capsys.readouterr().err
    assert run("train", *inputs, "--out", tmp_path / "transcripts") == 1
    assert "never overwritten" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scores.csv", "transcripts"]


def test_an_adapted_bert_travels_inside_the_model(trained, tiny_bert, tmp_path):
    (tmp_path / "tiny.toml").write_text(f"[training]\nfolds = 2\nrepeats = 1\nsteps = 1\nbert = '{tiny_bert}'")
    options = ["--config", tmp_path / "tiny.toml", "--adapt-bert", 1, "--column", "examiner="]
    assert run("train", *trained.inputs, *options, "--out", tmp_path / "model") == 0
    moved = shutil.copytree(tmp_path / "model", tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "model")
    assert read_score_model(str(moved), threads=1).bert.encode([("Who?", "Not much.")]).shape == (1, 32)
    assert "may recall them" in (moved / "README.md").read_text(encoding="utf-8")
