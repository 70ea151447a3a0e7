"""Only a folder that batch made has its table and page written again."""

import shutil

import pytest

from asd_stream.commands import review


@pytest.fixture
def study(command, tmp_path, write_script, monkeypatch):
    monkeypatch.setattr(review, "wait_for_signal", lambda announce: None)
    command(
        "batch", write_script(tmp_path / "t.csv"), "--participant", "P1", "--out", tmp_path / "study", "--measures-only"
    )
    return tmp_path / "study"


@pytest.mark.parametrize("copied", [["cohort.html"], ["cohort.html", "dictionary.csv", "sessions.csv"]])
def test_copies_of_a_studys_files_do_not_make_their_folder_a_study(command, study, copied):
    for name in ("sessions.csv", "sessions.xlsx"):
        (study.parent / name).write_text("My own.")
    for name in copied:
        shutil.copy(study / name, study.parent)
    before = {path: path.read_bytes() for path in study.parent.iterdir() if path.is_file()}
    assert command("review", study).code == command("forget", "P1", study.parent, "--yes").code == 0
    assert {path: path.read_bytes() for path in study.parent.iterdir() if path.is_file()} == before


def test_a_study_from_before_the_marker_is_still_a_study(command, study):
    (study / ".asd-stream-study").unlink()
    assert command("forget", "P1", study, "--yes").code == 0
    assert b"P1" not in (study / "sessions.csv").read_bytes()
