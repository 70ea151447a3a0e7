"""A real PortAudio input: PulseAudio plays into a null sink, whose monitor is the microphone."""

import ctypes.util
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import jiwer
import pytest
import soundfile

import asd_stream
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.storage.folder import SessionFolder

QUICK = ("--asr-model", "tiny", "--language", "en", "--first-speaker", "adult", "--json")


class Room:
    def __init__(self, folder):
        self.env = {"XDG_RUNTIME_DIR": folder, "PULSE_STATE_PATH": folder, "PULSE_SOURCE": "room.monitor"}

    def open(self):
        modules = ("-L", "module-native-protocol-unix", "-L", "module-null-sink sink_name=room rate=48000 norewinds=1")
        self._daemon = self._start("pulseaudio", "-n", "--exit-idle-time=-1", *modules)
        for _ in range(200):
            if self._start("pactl", "info").wait() == 0:
                return
            time.sleep(0.05)
        pytest.fail("PulseAudio did not start")

    def close(self):
        self._daemon.terminate()
        self._daemon.wait()

    def play(self, path):
        return self._start("paplay", "-d", "room", path)

    def _start(self, *command):
        return subprocess.Popen(
            command, env=os.environ | self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )


@pytest.fixture
def room(require):
    require(ctypes.util.find_library("portaudio"), "PortAudio")
    require(shutil.which("pulseaudio") and shutil.which("paplay"), "PulseAudio")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for a socket.
        room = Room(folder)
        room.open()
        yield room
        room.close()


def until(process, kind, /, **fields):
    """The next event of this type with these fields. The deadline is counted in the session's own level events."""
    for event in map(json.loads, process.stdout):
        if event["type"] == kind and fields.items() <= event.items():
            return event
        assert event["type"] != "level" or event["at_s"] < 120, f"no {kind} event came"
    pytest.fail(f"no {kind} event came: {process.stderr.read()}")


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0


def spoken(utterances):
    """Each turn's role, and all the words."""
    roles = [each.role for each in utterances]
    turns = [role for role, before in zip(roles, [None, *roles], strict=False) if role != before]
    return turns, " ".join(word for each in utterances for word in word_forms(each.text))


def test_a_microphone_and_a_file_agree(room, launch, clip, models, tmp_path):
    process = launch("--mic", *QUICK, "--out", tmp_path / "live", env=room.env)
    until(process, "level")
    room.play(clip).wait()  # The models are still loading as it begins.
    time.sleep(1)
    interrupt(process)
    live = spoken(SessionFolder.open(tmp_path / "live").read().utterances)
    result = asd_stream.analyse(clip, out=tmp_path / "file", asr_model="tiny", language="en", first_speaker="adult")
    turns, words = spoken(result.utterances)
    assert live[0] == turns == ["adult", "child"] * 3
    assert jiwer.wer(words, live[1]) < 0.12
    assert soundfile.info(tmp_path / "live" / "audio.wav").duration > soundfile.info(clip).duration


def test_a_pulled_cable_raises_an_alarm_and_recording_resumes(room, launch, models, tmp_path):
    process = launch("--mic", *QUICK, "--out", tmp_path / "s", env=room.env)
    until(process, "alarm", kind="silence", active=True)
    began, first = time.monotonic(), until(process, "level")
    room.close()
    until(process, "alarm", kind="device", active=True)
    room.open()
    until(process, "alarm", kind="device", active=False)
    gap = until(process, "gap")
    assert gap["end_s"] - gap["start_s"] > 2
    interrupt(process)
    assert soundfile.info(tmp_path / "s" / "audio.wav").duration > gap["end_s"] > first["at_s"]
    assert gap["end_s"] - first["at_s"] < time.monotonic() - began + 5


def test_a_model_that_fails_to_load_loses_no_audio(room, launch, tmp_path):
    (tmp_path / "no-model").mkdir()
    process = launch("--mic", "--json", "--asr-model", tmp_path / "no-model", "--out", tmp_path / "s", env=room.env)
    failed_s = until(process, "alarm", kind="stage")["at_s"]
    while until(process, "level")["at_s"] < failed_s + 1:
        pass
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 1
    assert "finish" in process.stderr.read().splitlines()[-1]
    assert soundfile.info(tmp_path / "s" / "audio.wav").duration >= failed_s + 1


def test_declined_audio_never_reaches_the_disk(room, launch, models, tmp_path):
    process = launch("--mic", *QUICK, "--no-audio", "--out", tmp_path / "s", env=room.env)
    until(process, "estimate")
    interrupt(process)
    assert SessionFolder.open(tmp_path / "s").read().ended.duration_s > 0
    assert not list((tmp_path / "s").glob("*.wav"))
    assert [line.split()[0] for line in process.stderr] == ["Dashboard:", "No", "The", "Saved"]  # No speech; no age.


def test_a_reader_of_stdout_that_stalls_holds_up_nothing_and_misses_nothing(room, launch, models, tmp_path):
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with suppress(BlockingIOError):
        while os.write(theirs, b"\n" * 4096):  # The pipe is full before the first event.
            pass
    os.set_blocking(theirs, True)
    process = launch("--mic", *QUICK, "--out", tmp_path / "s", env=room.env, stdout=theirs)
    os.close(theirs)
    process.stderr.readline()
    folder, deadline = SessionFolder.open(tmp_path / "s"), time.monotonic() + 120
    while not (folder.read().estimates.latest and soundfile.info(folder.audio).duration > 3):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    while not folder.summary.exists():
        assert time.monotonic() < deadline
        time.sleep(0.2)
    with os.fdopen(ours, "rb") as pipe:
        assert pipe.read().lstrip() == folder.events.read_bytes()
    assert process.wait() == 0


def test_devices_lists_the_microphone(room, launch):
    assert "pulse" in launch("devices", env=room.env).communicate()[0]


def test_an_unknown_microphone_is_one_line(room, launch, tmp_path):
    process = launch("--mic", "--input-device", "nothing like it", env=room.env, cwd=tmp_path)
    assert process.communicate()[1] == "asd-stream: No microphone matches 'nothing like it'. See asd-stream devices.\n"
    assert process.returncode == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(
    Path("/dev/snd").exists() or not Path("/proc").exists(), reason="this machine may have a microphone"
)
def test_no_microphone_is_one_line(launch, tmp_path):
    process = launch("--mic", env={"PULSE_SERVER": f"unix:{tmp_path}/none"}, cwd=tmp_path)
    [line] = process.communicate()[1].splitlines()
    assert line.startswith("asd-stream: No microphone")
    assert process.returncode == 1
