"""A second run must never give one child's session to another, replace it, or forget whose it is."""

import os

import pytest
import soundfile

from asd_stream.offline.forgetting import find
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.recordings import missing_audio

QUICK = ("--asr-model", "tiny")
pytestmark = pytest.mark.usefixtures("loaded")


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def columns(rows, *names):
    return sorted(tuple(row[name] for name in names) for row in rows)


@pytest.mark.parametrize("corrected", [False, True])
@pytest.mark.parametrize("codes", [("P01", "P02"), ("P01", "P01"), ("", "")])
def test_a_new_recording_at_an_old_path_is_a_new_session(
    command, study, short, demo_audio, rows_of, correct, codes, corrected
):
    def run(code):
        return command("batch", path, "--out", study, *QUICK, *(["--participant", code] if code else []))

    written = (path := short("card/REC001.wav", 6)).stat()
    run(codes[0])
    if corrected:
        correct(study / "REC001")
    before = stored(study / "REC001")
    soundfile.write(path, demo_audio[-96_000:], 16_000)
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))  # The same name, size and time.
    assert "REC001 was made from other content" in run(codes[1]).err
    assert stored(study / "REC001") == before
    assert columns(rows_of(study / "sessions.csv"), "participant") == [codes[:1], codes[1:]]
    assert "no longer the recording" in missing_audio(SessionFolder.open(study / "REC001"))
    assert "1 unchanged" in run(codes[1]).err
    if codes == ("P01", "P02"):
        assert [find(code, [study]).originals for code in codes] == [[], [path]]
    kept = command("batch", short("archive/first.wav", 6), "--out", study, *QUICK)
    assert ("1 unchanged" in kept.err, missing_audio(SessionFolder.open(study / "REC001"))) == (True, None)


def test_a_wrong_code_is_mended_in_place(command, study, short, rows_of):
    for code in ("P01", "P10"):
        command("batch", short("a.wav", 6), "--participant", code, "--out", study, *QUICK)
    assert columns(rows_of(study / "sessions.csv"), "session", "participant") == [("a", "P10")]


def test_an_edited_transcript_is_the_same_session_and_another_at_its_path_is_not(
    command, study, tmp_path, write_script, demo_script, rows_of
):
    edited = [demo_script[0] | {"text": "Something quite new."}, *demo_script[1:19]]
    for lines in (demo_script[:20], edited, demo_script[20:]):
        command("batch", write_script(tmp_path / "t.csv", lines), "--out", study, "--measures-only")
    assert columns(rows_of(study / "sessions.csv"), "child_utterances") == [("15",), ("9",)]
    assert SessionFolder.open(study / "t").read().utterances[0].text == "Something quite new."


def test_a_folder_after_its_manifest_changes_nothing(command, study, short, tmp_path, write_script, demo_script):
    for number, name in enumerate(("whole", "cut", "first", "second", "typed")):
        short(f"in/{name}.wav", 6 + number / 10)
    write_script(tmp_path / "in" / "text" / "typed-up.csv", demo_script[:1])
    (tmp_path / "list.csv").write_text(
        "file,transcript,participant,visit,age,language,first_speaker,start,end\n"
        "in/whole.wav,,P1,1,11,en,adult,,\nin/cut.wav,,P2,1,12,en,,0,3\nin/cut.wav,,P3,1,13,en,,3,\n"
        "in/first.wav|in/second.wav,,P4,2,14,en,,,\nin/typed.wav,in/text/typed-up.csv,P5,1,15,en,,,\n"
    )
    assert command("batch", tmp_path / "list.csv", "--out", study, *QUICK).code == 0
    before = (study / "sessions.csv").read_bytes()
    assert "6 unchanged." in command("batch", tmp_path / "in", "--out", study, *QUICK).err
    assert (study / "sessions.csv").read_bytes() == before
    assert "5 unchanged." in command("batch", tmp_path / "list.csv", "--out", study, *QUICK).err


def test_facts_outlast_a_session_that_is_made_again_and_a_header(command, study, short, tmp_path, rows_of):
    short("in/a.wav", 6)
    (tmp_path / "in" / "b.slt").write_text("$ Child, Examiner\n+ ParticipantId: HEADER\nE Hello.\nC Hello.\n")
    (tmp_path / "list.csv").write_text("file,participant,visit,age\nin/a.wav,P1,pre,11\nin/b.slt,P2,post,12\n")
    (tmp_path / "slow.toml").write_text("[speech]\npause_s = 0.9\n")
    command("batch", tmp_path / "list.csv", "--out", study, *QUICK)
    for _ in range(2):
        assert command("batch", tmp_path / "in", "--out", study, "--config", tmp_path / "slow.toml", *QUICK).code == 0
    assert SessionFolder.open(study / "a").info().settings["speech"]["pause_s"] == 0.9
    assert columns(rows_of(study / "sessions.csv"), "participant", "visit", "age") == [
        ("P1", "pre", "11.0"),
        ("P2", "post", "12.0"),
    ]
