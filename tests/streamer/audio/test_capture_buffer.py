import errno

import numpy as np
import pytest
import soundfile

from asd_stream.streamer.audio import capture_buffer
from asd_stream.streamer.audio.capture_buffer import CaptureBuffer
from asd_stream.streamer.audio.level_monitor import LevelMonitor

AUDIO = np.random.default_rng(0).integers(-32768, 32768, (9_000, 2)).astype(np.float32) / 32768


def drained(tape):
    return np.concatenate([tape.read(2_000) for _ in range(20)])


def test_the_file_is_a_whole_wav_after_every_write(tmp_path):
    tape = CaptureBuffer(tmp_path / "a.wav", 2, pytest.fail)
    for at in range(0, 9_000, 1_000):
        tape.write(AUDIO[at : at + 1_000])
        assert np.array_equal(soundfile.read(tmp_path / "a.wav", dtype="float32")[0], AUDIO[: at + 1_000])
    assert np.array_equal(drained(tape), AUDIO)


def test_a_sample_at_full_scale_does_not_wrap(tmp_path):
    tape = CaptureBuffer(tmp_path / "a.wav", 1, pytest.fail)
    tape.write(np.float32([[1.0], [-1.0], [3.0]]))
    assert drained(tape)[:, 0] == pytest.approx([1, -1, 1], abs=1e-4)


def test_on_a_full_disk_the_engine_still_gets_every_sample(tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tape = CaptureBuffer(tmp_path / "a.wav", 2, (alarms := []).append)
    tape.write(AUDIO[:4_000])
    monkeypatch.setattr(tape, "_to_disk", refuse)
    tape.write(AUDIO[4_000:6_000])
    tape.write(AUDIO[6_000:])
    assert np.array_equal(drained(tape), AUDIO)
    assert [(alarm.kind, alarm.at_s) for alarm in alarms] == [("disk", 0.25)]


def test_memory_is_bounded_with_an_alarm_and_the_clock_stays_true(monkeypatch):
    monkeypatch.setattr(capture_buffer, "MOST_IN_MEMORY", 2_500)
    tape = CaptureBuffer(None, 2, (alarms := []).append)
    for block in np.split(AUDIO, 9):
        tape.write(block)
    assert np.array_equal(drained(tape), np.concatenate([AUDIO[:3_000], np.zeros((6_000, 2))]))
    tape.write(AUDIO[:100])
    assert [(alarm.kind, alarm.active) for alarm in alarms] == [("overflow", True), ("overflow", False)]


@pytest.mark.parametrize(("value", "kind", "by_s"), [(0, "silence", 4), (1, "clipping", 1.5)])
def test_a_dead_or_clipping_input_raises_an_alarm_that_then_clears(value, kind, by_s):
    audio = np.concatenate([np.full((5 * 16_000, 1), value), np.full((12 * 16_000, 1), 0.01)], dtype=np.float32)
    alarms = [event for event in LevelMonitor().push(audio, 0) if event.type == "alarm"]
    assert [(alarm.kind, alarm.active) for alarm in alarms] == [(kind, True), (kind, False)]
    assert alarms[0].at_s == by_s
