"""A committed folder of format version 1, which every later release must open. Never make it again."""

import csv
import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile

from asd_stream.cli import main
from asd_stream.live import DEMO
from asd_stream.models.errors import InputError
from asd_stream.streamer.events.commands import Merged, Undone
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.recordings import recordings_of
from asd_stream.streamer.storage.report import render_report

# The synthetic demo's first four lines, with an activity marked and the last line's words edited.
FIRST_FORMAT = Path(__file__).parents[2] / "fixtures" / "v1" / "session"


@pytest.fixture
def folder(tmp_path):
    return SessionFolder.open(shutil.copytree(FIRST_FORMAT, tmp_path / "session"))


def lines_of(path):
    with path.open(encoding="utf-8-sig", newline="") as table:
        return [(row["role"], row["text"]) for row in csv.DictReader(table)]


def test_a_folder_of_the_first_format_opens_whole_in_review(folder):
    filed = json.loads(folder.summary.read_bytes())
    with closing(Review.open(folder.path, audio=DEMO)) as review, closing(folder.open_evidence()) as evidence:
        state = folder.read()
        assert [(each.role, each.text) for each in state.utterances] == lines_of(FIRST_FORMAT / "utterances.csv")
        assert [each.role for each in state.utterances] == ["adult", "child"] * 2
        assert state.measures["Greeting"].child["words"] == filed["measures"]["child"]["words"]
        assert all(id_ in evidence.voices() and len(evidence.descriptors(id_)) for id_ in state.transcript.by_id)
        assert "Only my left shoe." in render_report(state, folder.info(), transcript=True)
        assert abs(np.frombuffer(review.handle.audio().read(64_044, 96_044), "<i2")).max() > 1_600
        for correction in (Merged(id=1), Undone(), Undone()):  # The second takes back the stored edit.
            review.submit(correction)
    summary = json.loads(folder.summary.read_bytes())
    assert lines_of(folder.path / "utterances.csv") == lines_of(FIRST_FORMAT / "first-version.csv")
    assert (filed["corrected"]["utterances"], summary["corrected"]["utterances"]) == (1, 0)
    assert summary["measures"]["child"]["words"]["value"] == filed["measures"]["child"]["words"]["value"] - 1
    assert (summary["estimate"]["exchanges"], summary["estimate_stale"], folder.read().capture.alarms) == (2, False, [])


def test_only_a_recording_of_the_same_length_can_stand_in_for_one_that_has_moved(folder, tmp_path):
    for name, length_s in ((DEMO.name, 9), ("renamed.wav", 16)):
        soundfile.write(tmp_path / name, np.zeros(8_000 * length_s), 8_000, format="WAV")
    for wrong, cause in ((tmp_path / DEMO.name, "not its recording"), (folder.summary, "not audio")):
        with pytest.raises(InputError, match=cause):
            Review.open(folder.path, audio=wrong)
    assert [each.path.name for each in recordings_of(folder)] == [DEMO.name]
    Review.open(folder.path, audio=tmp_path / "renamed.wav").close()
    assert [each.path.name for each in recordings_of(folder)] == ["renamed.wav"]


@pytest.mark.parametrize("command", [["review"], ["finish"], ["retranscribe"], ["rescore", "--score-model=bundled"]])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("evidence.sqlite", None, "evidence.sqlite is missing"),
        ("evidence.sqlite", b"rubbish" * 999, "evidence.sqlite is damaged"),
        ("events.jsonl", None, "events.jsonl is missing"),
        ("session.json", b'{"format_version": 1, "audio": [{"start_s": 0}]}', "damaged at 'audio.0.path'"),
        ("session.json", b"[1]", "session.json is damaged"),
    ],
    ids=range(5),
)
def test_every_command_refuses_a_damaged_folder_alike_and_leaves_it_alone(
    folder, capsys, command, name, content, cause
):
    (folder.path / name).write_bytes(content) if content else (folder.path / name).unlink()
    before = {path: path.read_bytes() for path in folder.path.iterdir()}
    assert main([*command, str(folder.path)]) == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.path.iterdir() if path.name != ".lock"} == before


def test_writing_session_json_again_keeps_all_that_it_held(folder):
    path = folder.path / "session.json"
    path.write_text(json.dumps(before := json.loads(path.read_bytes()) | {"from_a_later_release": [1]}))
    folder.update_info(scored_with="abc")
    assert json.loads(path.read_bytes()) == before | {"scored_with": "abc"}


@pytest.mark.parametrize(("version", "cause"), [(2, "format version 2, from a newer asd-stream"), ("two", "damaged")])
def test_another_format_is_refused_by_name_and_left_alone(folder, capsys, version, cause):
    info = folder.path / "session.json"
    info.write_text(json.dumps(json.loads(info.read_bytes()) | {"format_version": version}))
    before = {path: path.read_bytes() for path in folder.path.iterdir()}
    assert main(["review", str(folder.path)]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert str(folder.path) in message
    assert {path: path.read_bytes() for path in folder.path.iterdir()} == before
