import io
import json

import pytest

from asd_stream.cli import main
from asd_stream.streamer.storage.folder import SessionFolder


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Two visits of one participant, one of another, and a model trained on both."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name, word in {"one": "marzipan", "two": "marzipan", "three": "football"}.items():
        (tmp_path / "in" / f"{name}.csv").write_text(f"role,text\nadult,What do you like?\nchild,I like {word}.\n")
    (tmp_path / "in" / "all.csv").write_text("transcript,participant\none.csv,KX-17\ntwo.csv,kx-17\nthree.csv,KX-170\n")
    assert main(["batch", "in/all.csv", "--out", "study"]) == 0
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.json").write_text(json.dumps({"participants": ["KX-17", "KX-170"]}))
    return tmp_path / "study"


def stored(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def test_it_erases_one_participant_on_confirmation_and_names_the_model(study, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("KX-17\n"))
    assert main(["forget", "KX-17"]) == 0
    assert str(study.parent / "model") in capsys.readouterr().out
    left = stored(study).lower()
    assert b"football" in left
    assert b"marzipan" not in left
    assert b"kx-17" not in left.replace(b"kx-170", b"")
    assert len((study / "sessions.csv").read_text(encoding="utf-8-sig").splitlines()) == 2


@pytest.mark.parametrize("typed", ["", "y\n", "KX-170\n"])
def test_without_the_code_typed_nothing_is_erased(study, monkeypatch, typed):
    before = stored(study)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert main(["forget", "KX-17"]) == 1
    assert stored(study) == before


def test_nothing_is_erased_while_a_session_is_open(study, capsys):
    with SessionFolder.open(study / "two").locked():
        assert main(["forget", "KX-17", "--yes"]) == 1
    assert "open in another" in capsys.readouterr().err
    assert (study / "one" / "events.jsonl").exists()


@pytest.mark.parametrize(("stored_as", "typed"), [("7", "007"), ("007", "7"), ("7.0", " 7"), ("Ｐ04", "p04")])
def test_any_spelling_that_training_would_join_is_erased(tmp_path, monkeypatch, stored_as, typed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("role,text\nadult,Hello.\nchild,Hello.\n")
    assert main(["batch", "t.csv", "--participant", stored_as, "--out", "study", "--measures-only"]) == 0
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\n"))
    assert main(["forget", typed]) == 0
    assert not (tmp_path / "study" / "t").exists()


def test_the_table_and_the_page_group_participants_as_forget_does(study, rows_of):
    assert sorted(row["participant"] for row in rows_of(study / "sessions.csv")) == ["KX-17", "KX-17", "KX-170"]
    assert "2 participants" in (study / "cohort.html").read_text(encoding="utf-8")
