import json
import os
import shutil
from contextlib import closing

import numpy as np
import pytest
import soundfile

from asd_stream.models.asr.whisper import Whisper
from asd_stream.models.checkpoints import BUNDLED
from asd_stream.models.errors import InputError
from asd_stream.offline.batch import worker
from asd_stream.offline.study.folder import holding, rewrite_study
from asd_stream.offline.study.staging import Stage
from asd_stream.streamer.events.commands import RolesSwapped
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.storage.folder import SessionFolder

QUICK = ("--asr-model", "tiny", "--language", "en")
pytestmark = pytest.mark.usefixtures("loaded")


@pytest.fixture
def other_model(tmp_path):
    shutil.copytree(BUNDLED / "score", folder := tmp_path / "model")
    card = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    (folder / "model.json").write_text(json.dumps(card | {"basis": "Another basis."}), encoding="utf-8")
    return folder


def utterances(path):
    return SessionFolder.open(path).read().utterances


def test_a_study_with_one_stem_twice_and_a_bad_file(command, study, short, tmp_path, rows_of, loaded):
    (tmp_path / "bad.wav").write_text("not audio")
    inputs = short("mon/x.wav"), tmp_path / "bad.wav", short("tue/X.wav", 6)
    first = command("batch", *inputs, "--out", study, "--age", 13, *QUICK)
    assert (first.code, len(loaded)) == (1, 1)
    assert "bad: FAILED" in first.err
    assert "left." in first.err
    rows = {row["session"]: row for row in rows_of(study / "sessions.csv")}
    assert {name: (row["age"], row["duration_s"]) for name, row in rows.items()} == {
        "x": ("13.0", "10.5"),
        "X-tue": ("13.0", "6.0"),
    }
    assert "morning" in utterances(study / "x")[0].text
    assert [row["column"] for row in rows_of(study / "dictionary.csv")] == list(rows["x"])
    assert "is not audio" in (study / "cohort.html").read_text(encoding="utf-8")

    worker._models.cache_clear()
    os.utime(inputs[0])
    again = command("batch", inputs[2], inputs[0], "--out", study, "--age", 13, *QUICK)
    assert (again.code, again.err.split(".")[0], len(loaded)) == (0, "2 unchanged", 1)

    (study / "X-tue" / "my notes.txt").write_text("mine")
    (tmp_path / "mon").rename(tmp_path / "moved")
    assert "2 unchanged" in command("batch", tmp_path / "moved", inputs[2], "--out", study, "--age", 13, *QUICK).err
    assert "1 analysed" in command("batch", inputs[2], "--out", study, "--first-speaker", "adult", *QUICK).err
    assert (study / "X-tue" / "my notes.txt").read_text() == "mine"
    assert SessionFolder.open(study / "x").info().audio[0].path == str(tmp_path / "moved" / "x.wav")


def test_corrections_outlast_every_change(correct, command, study, short, tmp_path, rows_of):
    recording, config = short("x.wav"), tmp_path / "beam.toml"
    command("batch", recording, "--out", study, *QUICK)
    correct(study / "x")
    config.write_text("[asr]\nbeam = 2\n")
    assert "1 transcribed again" in command("batch", recording, "--out", study, "--config", config, *QUICK).err
    (manifest := tmp_path / "list.csv").write_text("file,end\nx.wav,6\n")
    assert "1 kept" in command("batch", manifest, "--out", study, "--config", config, "--age", 10, *QUICK).err
    assert utterances(study / "x")[0].text == "a person typed this"
    (row,) = rows_of(study / "sessions.csv")
    assert (row["duration_s"], row["age"], row["corrected"], "outdated" in row["flags"]) == ("10.5", "10.0", "1", True)


def test_a_swap_of_named_channels_outlasts_a_new_age_and_a_later_edit(
    correct, command, study, clip, tmp_path, demo_script
):
    audio = soundfile.read(clip)[0]
    gains = np.tile([1, 0.2], (len(audio), 1))
    for row in demo_script[1:6:2]:
        gains[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)] = 0.2, 1
    soundfile.write(recording := tmp_path / "x.wav", audio[:, None] * gains, 16_000)
    command("batch", recording, "--out", study, "--channels", "child,adult", "--age", 11, *QUICK)
    with closing(Review.open(study / "x")) as review:
        review.submit(RolesSwapped())
    assert (
        "1 updated" in command("batch", recording, "--out", study, "--channels", "child,adult", "--age", 12, *QUICK).err
    )
    correct(study / "x")
    assert [each.role for each in utterances(study / "x")] == ["adult", "child"] * 3


def test_new_facts_or_another_score_model_need_no_whisper(
    command, study, short, other_model, rows_of, monkeypatch, tmp_path
):
    recording = short("x.wav")
    command("batch", recording, "--out", study, *QUICK)
    before = utterances(study / "x")
    monkeypatch.delattr(Whisper, "connected")
    assert (
        "1 updated"
        in command("batch", recording, "--out", study, "--participant", "=P1", "--score-model", other_model, *QUICK).err
    )
    assert [(row["participant"], row["estimate_basis"]) for row in rows_of(study / "sessions.csv")] == [
        ("'=P1", "Another basis.")
    ]

    recording.unlink()
    assert command("batch", study, "--out", tmp_path / "copy").code == 0
    assert rows_of(study / "sessions.csv")[0]["estimate_basis"] == "Another basis."
    assert command("rescore", study, "--score-model", "bundled").code == 0
    assert rows_of(study / "sessions.csv") == rows_of(tmp_path / "copy" / "sessions.csv")
    assert rows_of(study / "sessions.csv")[0]["estimate_basis"] != "Another basis."
    assert utterances(study / "x") == before


def test_a_copy_follows_its_source_until_it_is_corrected_itself(correct, command, study, tmp_path, write_script):
    command("batch", write_script(tmp_path / "t.csv"), "--out", study, "--measures-only")
    assert "1 analysed." in command("batch", tmp_path, "--out", tmp_path / "second", "--measures-only").err
    for text in ("first", "second"):
        correct(study / "t", text)
        command("batch", study, "--out", copy := tmp_path / "copy")
        assert utterances(copy / "t")[0].text == text
    correct(copy / "t", "in the copy")
    correct(study / "t", "third")
    assert "1 kept" in command("batch", study, "--out", copy).err
    assert utterances(copy / "t")[0].text == "in the copy"


def test_a_session_of_two_stretches_has_one_clock(command, study, clip, tmp_path, demo_script):
    (tmp_path / "list.csv").write_text(f"file,participant,visit,start,end\n{clip},P1,1,0,6\n{clip},P1,1,14,0:20.5\n")
    assert command("batch", tmp_path / "list.csv", "--out", study, *QUICK).code == 0
    state = SessionFolder.open(study / "clip").read()
    assert state.ended.duration_s == 12.5
    reply = next(each for each in state.utterances if each.start_s > 6)
    assert reply.start_s == pytest.approx(demo_script[3]["start_s"] - 14 + 6, abs=0.3)


def test_a_transcript_gets_measures_with_no_model_and_estimates_later(
    command, study, tmp_path, write_script, rows_of, loaded, demo_script
):
    transcript = write_script(tmp_path / "t.csv", columns=("role", "text"))
    command("batch", transcript, "--out", study, "--age", 13, "--measures-only")
    (row,) = rows_of(study / "sessions.csv")
    assert int(row["child_utterances"]) == sum(line["role"] == "child" for line in demo_script)
    assert (row["words_by"], row["child_talk_s"], row["score_model"], row["CONV_expected"]) == (
        "transcriber",
        "",
        "",
        "",
    )
    command("batch", transcript, "--out", study, "--age", 13)
    (row,) = rows_of(study / "sessions.csv")
    assert row["estimate_status"] == "final"
    assert sum(float(row[f"CONV_p{code}"]) for code in range(4)) == pytest.approx(1)
    assert not loaded


def test_a_transcript_with_its_audio_skips_whisper_and_has_pitch(
    command, study, clip, tmp_path, write_script, demo_script, loaded
):
    write_script(tmp_path / "t.csv")
    (tmp_path / "list.csv").write_text(
        f"file,transcript,participant,visit,start,end\n{clip},t.csv,P1,1,6,14\n{clip},t.csv,P1,1,20.5,22.4\n"
    )
    assert command("batch", tmp_path / "list.csv", "--out", study, "--measures-only").code == 0
    found, lines = utterances(study / "clip"), [demo_script[at] for at in (1, 2, 5)]
    assert [(each.role, each.text) for each in found] == [(line["role"], line["text"]) for line in lines]
    assert found[2].start_s == pytest.approx(lines[2]["start_s"] - 20.5 + 8)
    assert all(each.pitch_hz for each in found)
    assert abs(found[0].pitch_hz - found[2].pitch_hz) < abs(found[0].pitch_hz - found[1].pitch_hz)
    assert not loaded


def test_an_rttm_with_its_audio_needs_only_whisper(command, study, short, tmp_path):
    (tmp_path / "x.rttm").write_text(
        "SPEAKER x 1 0.9 4.8 <NA> <NA> A <NA> <NA>\nSPEAKER x 1 6.2 4.1 <NA> <NA> B <NA> <NA>\n"
    )
    command("batch", short("x.wav"), tmp_path / "x.rttm", "--speakers", "A=child,B=adult", "--out", study, *QUICK)
    first, second = utterances(study / "x")
    assert (first.role, first.start_s, second.role, second.end_s) == ("child", 0.9, "adult", 10.3)
    assert "morning" in first.text
    assert "bus" in second.text


def test_one_writer_at_a_time(command, study, tmp_path, write_script):
    arguments = "batch", write_script(tmp_path / "t.csv"), "--out", study, "--measures-only"
    with holding(study):
        assert "Another run is writing" in command(*arguments).err
        with pytest.raises(InputError, match="Another run"):
            rewrite_study(study)
    command(*arguments)
    with SessionFolder.open(study / "t").locked():
        assert "open in another asd-stream" in command(*arguments, "--age", 5).err


def test_a_kill_between_the_two_renames_loses_nothing(command, study, tmp_path, write_script, rows_of):
    command("batch", write_script(tmp_path / "t.csv"), "--out", study, "--measures-only")
    stage = Stage(study / "t")
    shutil.copytree(study / "t", stage.new)
    (study / "t").rename(stage.new.with_name("old"))
    rewrite_study(study)
    assert [row["session"] for row in rows_of(study / "sessions.csv")] == ["t"]
    assert not (study / ".work").exists()


def test_after_kill_9_the_same_command_finishes(command, launch, study, tmp_path, write_script):
    for number in range(30):
        write_script(tmp_path / "in" / f"{number:02}.csv")
    arguments = "batch", tmp_path / "in", "--measures-only", "--out"
    process = launch(*arguments, study)
    assert process.stderr.readline().startswith("[1/30]")
    process.kill()
    process.wait()
    assert not (study / "29").exists()
    finished = command(*arguments, study)
    assert finished.code == 0
    assert "unchanged" in finished.err
    command(*arguments, tmp_path / "unbroken")
    assert (study / "sessions.csv").read_bytes() == (tmp_path / "unbroken" / "sessions.csv").read_bytes()


def test_a_study_is_rewritten_from_the_folders_that_remain(command, study, tmp_path, write_script):
    command(
        "batch",
        write_script(tmp_path / "gone.csv"),
        write_script(tmp_path / "stays.csv"),
        "--out",
        study,
        "--measures-only",
    )
    shutil.rmtree(study / "gone")
    rewrite_study(study)
    for name in ("sessions.csv", "cohort.html"):
        assert [word in (study / name).read_bytes() for word in (b"gone", b"stays")] == [False, True]


def test_somebody_elses_table_is_not_replaced(command, tmp_path, write_script):
    (tmp_path / "sessions.csv").write_text("file\nt.csv\n")
    write_script(tmp_path / "t.csv")
    assert "would be replaced" in command("batch", tmp_path / "sessions.csv", "--out", tmp_path).err
    assert (tmp_path / "sessions.csv").read_text() == "file\nt.csv\n"
