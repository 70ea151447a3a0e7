"""`asd-stream --file` and `--demo`, as a user runs them."""

import csv
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import jiwer
import pytest
import soundfile

import asd_stream
from asd_stream.cli import main
from asd_stream.models.checkpoints import BUNDLED, cache_folder
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.events.commands import Deleted
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.storage.folder import SessionFolder

QUICK = ("--asr-model", "tiny", "--language", "en", "--json")


def plain(rows):
    return " ".join(word for row in rows for word in word_forms(row["text"]))


def table(folder):
    with (folder / "utterances.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def demo(launch, tmp_path_factory):
    """The whole demo with the default models, from a folder that has its own `models` and `configs`."""
    home = tmp_path_factory.mktemp("home")
    for name in ("models.py", "configs.py"):
        (home / name).write_text("raise SystemExit('shadowed')")
    process = launch("--demo", "--speed", 100, "--json", cwd=home, env={"PYTHONPATH": str(home)})
    out, err = process.communicate()
    assert process.returncode == 0, err
    [folder] = (home / "sessions").iterdir()
    return folder, out, err


def test_the_demo_is_announced_as_synthetic_and_heard_as_written(demo, demo_script):
    folder, _, err = demo
    assert "synthetic" in err
    for role in ("child", "adult"):
        script, heard = ([row for row in rows if row["role"] == role] for rows in (demo_script, table(folder)))
        assert jiwer.wer(plain(script), plain(heard)) < 0.08


def test_the_demos_estimates_wait_then_move_then_settle(demo):
    estimates = [event for event in map(json.loads, demo[1].splitlines()) if event["type"] == "estimate"]
    assert list(dict.fromkeys(each["status"] for each in estimates)) == ["withheld", "provisional", "final"]
    shown = [each for each in estimates if each["items"]]
    assert (shown[0]["exchanges"], shown[-1]["exchanges"]) == (8, 25)
    assert set(shown[-1]["items"]) == {"OINF", "CONV", "INS", "ARSC"}
    assert shown[-1]["items"]["ARSC"]["expected"] < shown[0]["items"]["ARSC"]["expected"]
    assert json.loads((demo[0] / "summary.json").read_bytes())["estimate"] == estimates[-1]


def test_stdout_is_the_log_and_the_folder_is_private(demo):
    folder, out, _ = demo
    assert out == (folder / "events.jsonl").read_text(encoding="utf-8")
    assert list(table(folder)[0]) == ["start_s", "end_s", "role", "role_confidence", "text"]
    assert json.loads((folder / "session.json").read_bytes())["models"]["asr"]["name"] == "openai/whisper-small"
    assert os.name == "nt" or folder.stat().st_mode & 0o077 == 0


def test_an_unpaced_file_gives_the_same_log_every_time(clip, tmp_path):
    runs = [asd_stream.analyse(clip, out=tmp_path / name, asr_model="tiny", age=13) for name in "ab"]
    assert runs[0].utterances
    assert len({(run.folder / "events.jsonl").read_bytes() for run in runs}) == 1


def wait_until(process, at_s):
    next(event for event in map(json.loads, process.stdout) if event["type"] == "level" and event["at_s"] >= at_s)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_in_mid_sentence_keeps_that_sentence(launch, models, demo_audio, demo_script, tmp_path):
    line = demo_script[19]
    soundfile.write(tmp_path / "a.wav", demo_audio[int(line["start_s"] * 16_000) :], 16_000)
    process = launch("--file", tmp_path / "a.wav", "--speed", 1, *QUICK, "--out", tmp_path / "s")
    wait_until(process, 3)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.stdout.read().splitlines()[-1])["cut_short"]
    assert process.wait() == 0
    assert plain(table(tmp_path / "s")).startswith("they were tiny but really sharp")


def test_a_killed_session_opens_and_one_command_finishes_it(launch, clip, tmp_path, capsys):
    process = launch("--file", clip, "--speed", 3, *QUICK, "--first-speaker", "adult", "--out", tmp_path / "s")
    next(event for event in map(json.loads, process.stdout) if event["type"] == "utterance")
    process.kill()
    process.wait()
    kept = SessionFolder.open(tmp_path / "s").read().utterances
    assert not (tmp_path / "s" / "summary.json").exists()
    assert main(["finish", str(tmp_path / "s")]) == 0
    rows = table(tmp_path / "s")
    assert [row["role"] for row in rows] == ["adult", "child"] * 3
    assert [row["text"] for row in rows[: len(kept)]] == [each.text for each in kept]
    assert (tmp_path / "s" / "summary.json").exists()


def test_with_its_models_cached_it_tries_no_connection(models, clip, tmp_path, require):
    """In a network namespace with only loopback, whose counters also see what native code tries."""
    counters = tmp_path / "counters"
    script = f'ip link set lo up && "$@" && cat /proc/net/snmp > {counters}'
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", script, "sh"]
    require(shutil.which("unshare") and subprocess.run([*isolated, "true"]).returncode == 0, "A network namespace")

    def attempts(*arguments, **keywords):
        subprocess.run([*isolated, sys.executable, "-P", *arguments], capture_output=True, check=True, **keywords)
        names, values = (line.split() for line in counters.read_text().splitlines()[:2])
        return sum(int(values[names.index(name)]) for name in ("OutRequests", "OutNoRoutes"))

    assert attempts("-c", "import socket; socket.socket().connect_ex(('127.0.0.1', 9))") > 0
    (home := tmp_path / "home").mkdir()
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    env |= {"ASD_STREAM_CACHE": str(cache_folder()), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    assert attempts("-m", "asd_stream", "--file", clip, *QUICK, "--out", tmp_path / "s", env=env) == 0
    assert len(table(tmp_path / "s")) == 6
    assert not list(home.iterdir()), "telemetry keeps its queue and its device id there"


@pytest.fixture
def refused(capsys, tmp_path, monkeypatch):
    """The one line that a run prints as it fails, having left no session behind."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit_:
            status = exit_.code
        [line] = capsys.readouterr().err.splitlines()
        assert status
        assert not (tmp_path / "sessions").exists()
        return line

    return run


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no such file"), (b"", "is empty"), (b"Dear parents,\n" * 99, "not audio or video")]
)
def test_a_file_that_is_no_recording(refused, tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    assert message in refused("--file", "a.wav")


def test_a_score_model_given_by_a_relative_path_is_found_from_another_folder(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(BUNDLED / "score", tmp_path / "model").parent)
    assert main(["--file", str(clip), *QUICK, "--score-model", "model", "--out", "s"]) == 0
    monkeypatch.chdir("s")
    with closing(Review.open(Path())) as review:
        review.submit(Deleted(id=1))
    assert not SessionFolder.open(Path()).read().estimates.stale


def test_a_busy_port(refused, clip):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert f"port {busy.getsockname()[1]}" in refused("--file", clip, "--port", busy.getsockname()[1])


def test_a_folder_is_never_overwritten(refused, clip, tmp_path):
    (tmp_path / "kept.txt").touch()
    assert "never overwritten" in refused("--file", clip, *QUICK, "--out", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--age", "nine"], "--age"),
        (["--age", "900"], "age = 900"),
        (["--language", "english"], "language"),
        (["--config", "quick"], "accurate, default, light, paper"),
        (["--first-speaker", "mum"], "first_speaker"),
        (["--voice", "nobody.json"], "nobody.json"),
        (["--channels", "child,adult", *QUICK], "names 2 channels"),
    ],
)
def test_a_wrong_option_is_named(refused, clip, arguments, message):
    assert message in refused("--file", clip, *arguments)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[speech]\npaws_s = 1", "unknown setting 'speech.paws_s'"), ("[asr]\nbeam = 0", "asr.beam = 0")],
)
def test_a_wrong_setting_is_named(refused, clip, tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    assert message in refused("--file", clip, "--config", "mine.toml")


def test_help_loads_no_heavy_library():
    program = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from asd_stream.cli import main; main()"
    )
    printed = subprocess.run([sys.executable, "-P", "-c", program, "--help"], capture_output=True, text=True).stdout
    assert "train-speaker" in printed
    assert not {"numpy", "torch", "pydantic", "rich"} & set(printed.split())


def test_a_run_that_ends_with_no_age_prints_the_command_that_adds_it(launch, clip, tmp_path):
    run = launch("--file", clip, "--blind", "--asr-model", "tiny", "--out", tmp_path / "a session")
    _, *arguments = shlex.split(run.communicate()[1].partition("Add it with: ")[2].splitlines()[0])
    assert launch(*arguments[:-1], 12).wait() == 0
    summary = json.loads((tmp_path / "a session" / "summary.json").read_bytes())
    assert (summary["age"], summary["estimate"]["needs_age"], summary["blind"]) == (12, False, True)
