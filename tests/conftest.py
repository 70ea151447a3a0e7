"""Real models and real audio, shared by the tests. The audio is the bundled demo, whose voices are synthetic."""

import csv
import os
import subprocess
import sys

import pytest
import soundfile

from asd_stream.live import DEMO
from asd_stream.models.voice.embedders import drop_speechbrain_redirects
from asd_stream.streamer.loading import load_models
from asd_stream.streamer.settings import load_settings


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems():
    drop_speechbrain_redirects()


@pytest.fixture(autouse=True)
def fault_log(tmp_path_factory, monkeypatch):
    """Where this test's faults are logged, in place of the user's own log."""
    monkeypatch.setenv("ASD_STREAM_LOG", str(path := tmp_path_factory.mktemp("faults") / "faults.log"))
    return path


@pytest.fixture(scope="session")
def settings():
    return load_settings(asr_model="tiny", language="en")


@pytest.fixture(scope="session")
def models(settings):
    return load_models(settings)


@pytest.fixture(scope="session")
def demo_audio():
    return soundfile.read(DEMO, dtype="float32")[0]


@pytest.fixture(scope="session")
def demo_script():
    """The reference: start_s, end_s, role and text of each line."""
    with DEMO.with_suffix(".tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    return [row | {name: float(row[name]) for name in ("start_s", "end_s")} for row in rows]


@pytest.fixture(scope="session")
def clip(tmp_path_factory, demo_audio, demo_script):
    """A WAV file of the demo's first six lines."""
    path = tmp_path_factory.mktemp("clip") / "clip.wav"
    soundfile.write(path, demo_audio[: int((demo_script[5]["end_s"] + 0.2) * 16_000)], 16_000)
    return path


@pytest.fixture(scope="session")
def launch():
    """Start `asd-stream` as a user would, with its output piped. Whatever is left running is killed."""
    processes = []

    def start(*arguments, env=None, **keywords):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-P", "-m", "asd_stream", *map(str, arguments)]
        processes.append(subprocess.Popen(command, env=os.environ | (env or {}), encoding="utf-8", **pipes | keywords))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture(scope="session")
def require():
    """Skip for want of a program or library, except in CI, which installs them all."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
        return found

    return check
