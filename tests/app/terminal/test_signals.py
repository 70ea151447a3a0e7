"""Ctrl-C, `kill` and a closed window, in a real terminal."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from asd_stream.streamer.corrections.applying import apply_correction
from asd_stream.streamer.events.commands import Deleted
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.store import SessionStore

pty = pytest.importorskip("pty")

QUICK = ("--asr-model", "tiny", "--language", "en")


@pytest.fixture
def in_terminal(launch):
    """Start a command whose controlling terminal is a new one. Returns it, and a function that closes the window."""
    import fcntl
    import select
    import termios

    def start(*arguments):
        window, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        take = partial(fcntl.ioctl, 0, termios.TIOCSCTTY)
        process, closed = launch(*arguments, start_new_session=True, preexec_fn=take, **streams), threading.Event()
        os.close(terminal)

        def show():
            with suppress(OSError):
                while not closed.is_set():
                    if select.select([window], [], [], 0.05)[0]:
                        os.read(window, 65_536)
            os.close(window)

        threading.Thread(target=show, daemon=True).start()
        return process, closed.set

    return start


def wait_for(path, text):
    deadline = time.monotonic() + 120
    while not (path.exists() and text in path.read_text(encoding="utf-8")):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("ending", ["closed window", "SIGTERM"])
def test_a_run_that_loses_its_terminal_saves_the_session_and_exits(in_terminal, models, clip, tmp_path, ending):
    process, close = in_terminal("--file", clip, "--speed", 1, *QUICK, "--out", tmp_path / "s")
    wait_for(tmp_path / "s" / "events.jsonl", '"at_s":2.0')
    close() if ending == "closed window" else process.terminate()
    assert process.wait(60) == 0
    assert json.loads((tmp_path / "s" / "summary.json").read_bytes())["cut_short"]


def test_after_ctrl_c_a_run_serves_on_until_its_window_is_closed(in_terminal, models, clip, tmp_path):
    process, close = in_terminal("--file", clip, "--speed", 1, *QUICK, "--out", tmp_path / "s")
    wait_for(tmp_path / "s" / "events.jsonl", '"at_s":1.0')
    process.send_signal(signal.SIGINT)
    wait_for(tmp_path / "s" / "summary.json", "cut_short")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1)
    close()
    assert process.wait(60) == 0


def test_a_review_whose_window_is_closed_first_brings_its_files_up_to_date(in_terminal, tmp_path):
    folder = SessionFolder.open(shutil.copytree(Path(__file__).parents[2] / "fixtures/v1/session", tmp_path / "s"))
    with SessionStore(folder) as store:
        apply_correction(Deleted(id=1), store.log, store.evidence)
    process, close = in_terminal("review", folder.path, "--blind")
    wait_for(folder.summary, '"blind": true')
    close()
    assert process.wait(60) == 0
    assert not json.loads(folder.summary.read_bytes())["estimate_stale"]
