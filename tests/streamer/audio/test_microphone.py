"""The faults that a real input cannot be made to show at will, from a stand-in for PortAudio."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from asd_stream.streamer.audio import microphone
from asd_stream.streamer.audio.microphone import Microphone
from asd_stream.streamer.events.commands import Paused
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.session.run import SessionRun

RATE = 44_100


class PortAudio:
    """One device, which takes no rate but its own."""

    PortAudioError = OSError
    default = SimpleNamespace(device=[0])

    def query_devices(self):
        return [{"index": 0, "name": "Desk", "hostapi": 0, "max_input_channels": 1, "default_samplerate": RATE}]

    def query_hostapis(self, _):
        return {"name": "Test"}

    def InputStream(self, samplerate, callback, **_):
        if samplerate != RATE:
            raise OSError("Invalid sample rate [PaErrorCode -9997]")
        self.callback = callback
        return SimpleNamespace(start=bool, close=bool)


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    """The audio and events from seconds of input, each given as its time of arrival and whether it overflowed."""

    def record(*arrivals):
        audio, clock, events = PortAudio(), SimpleNamespace(now=0), []
        monkeypatch.setattr(microphone, "_sounddevice", lambda: audio)
        monkeypatch.setattr(microphone, "time", SimpleNamespace(time=lambda: clock.now))
        source = Microphone()
        source.start(tmp_path / "audio.wav", len, events.append)
        for clock.now, overflowed in arrivals:
            audio.callback(np.full((RATE, 1), 0.5, np.float32), RATE, None, SimpleNamespace(input_overflow=overflowed))
        source.close()
        return soundfile.read(tmp_path / "audio.wav")[0], events

    return record


def test_a_device_that_refuses_16_khz_is_resampled(recorded):
    audio, events = recorded((1, False), (2, False))
    assert (len(audio), events) == (32_000, [])
    assert audio[1_000:-1_000] == pytest.approx(0.5, abs=0.01)


def test_an_overflow_is_told(recorded):
    assert [event.kind for event in recorded((1, False), (2, True))[1]] == ["overflow"]


def test_a_suspended_laptop_leaves_a_gap_and_later_times_true(recorded):
    audio, (gap, alarm) = recorded((1, False), (61, False))
    assert (gap.start_s, gap.end_s) == pytest.approx((1, 61), abs=0.1)
    assert "60 s" in alarm.message
    assert not audio[2 * 16_000 : 60 * 16_000].any()
    assert audio[int(61.5 * 16_000)] == pytest.approx(0.5, abs=0.01)


def test_capture_and_pause_go_on_while_the_sessions_owner_is_held_up(settings, models, tmp_path, monkeypatch):
    audio, held, released = PortAudio(), threading.Event(), threading.Event()
    monkeypatch.setattr(microphone, "_sounddevice", lambda: audio)

    def arrive(seconds):
        wanted = source.taken + (seconds - 0.1) * 16_000
        for _ in range(seconds):
            audio.callback(np.full((RATE, 1), 0.5, np.float32), RATE, None, SimpleNamespace(input_overflow=False))
        while source.taken < wanted:
            time.sleep(0.01)

    with SessionRun(source := Microphone(), settings, Facts(), tmp_path / "s") as session, ThreadPoolExecutor() as pool:
        session.log.listeners.append(lambda _: held.set() or released.wait())
        pool.submit(session.run, lambda: models)
        held.wait()
        arrive(3)
        pool.submit(session.submit, Paused())
        while not source.paused:
            time.sleep(0.01)
        arrive(2)
        on_disk = soundfile.read(session.folder.audio)[0]
        released.set()
        session.stop()
    assert (on_disk[1_000:46_000].all(), len(on_disk) > 76_000, on_disk[50_000:].any()) == (True, True, False)
    assert session.folder.read().capture.pauses[0].at_s == pytest.approx(3, abs=0.15)
