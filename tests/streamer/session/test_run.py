"""What a session does about a pause, a full disk and a failing stage."""

import json
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from asd_stream.models.asr.whisper import Whisper
from asd_stream.models.errors import AsdStreamError
from asd_stream.models.voice.calibration import BUNDLED_ROLES, AgeCalibration
from asd_stream.streamer.audio.capture_buffer import CaptureBuffer
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.capture import Alarm
from asd_stream.streamer.events.commands import Blinded, Marked, Paused
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.storage.evidence import Evidence


class Scripted:
    """A microphone that takes half a second at each read, and calls `cue` with the time before it does."""

    kind, name, channels, live, cut_short = "microphone", "Scripted", 1, True, False

    def __init__(self, audio, cue=lambda at_s: None):
        self._audio, self._cue, self.taken = audio, cue, 0

    def start(self, recording, on_samples, on_event):
        self._recording, self._on_samples = CaptureBuffer(recording, 1, on_event), on_samples

    def read(self):
        if self.taken >= len(self._audio):
            return None
        self._cue(self.taken / 16_000)
        samples = self._audio[self.taken :][:8_000, None]
        self._recording.write(samples)
        self.taken += len(samples)
        self._on_samples(samples)
        return self._recording.read(8_000)

    def stop(self):
        self._audio = self._audio[: self.taken]

    def close(self):
        self._recording.close()


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr("asd_stream.streamer.session.run._POLL_S", 0)
    monkeypatch.setattr("asd_stream.streamer.engine._LONGEST_REST_S", 0)


def test_a_pause_mutes_the_silence_alarm_but_a_dead_microphone_after_it_does_not(settings, models, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.002, 32_000).astype(np.float32)
    audio = np.concatenate([hiss, np.zeros(8 * 16_000), hiss, np.zeros(12 * 16_000)]).astype(np.float32)
    cues = {
        2: Paused(),
        10: Paused(paused=False),
        11: Marked(kind="note", text="Back"),
        12: Paused(),
        20: Paused(paused=False),
    }
    source = Scripted(audio, lambda at_s: at_s in cues and session.submit(cues[at_s]))
    with SessionRun(source, settings, Facts(), tmp_path / "out") as session:
        session.run(lambda: models)
    state = session.folder.read()
    assert state.capture.paused_spans == [(2, 10), (12, 20)]
    assert [(alarm.kind, alarm.active, alarm.at_s) for alarm in state.capture.alarms] == [("silence", True, 22)]
    assert [mark.start_s for mark in state.decisions.marks.values()] == [11]


def test_a_failing_stage_raises_an_alarm_and_the_recording_and_notes_go_on(settings, models, demo_audio, tmp_path):
    class Broken:
        name, revision, calibration = "broken", "0", BUNDLED_ROLES.embedding

        def embed(self, *_):
            raise RuntimeError("no memory left")

    source = Scripted(
        demo_audio[: 12 * 16_000], lambda at_s: at_s == 11 and session.submit(Marked(kind="note", text="Late"))
    )
    with (
        SessionRun(source, settings, Facts(), tmp_path / "out") as session,
        pytest.raises(AsdStreamError, match="audio is safe"),
    ):
        session.run(lambda: replace(models, embedder=Broken()))
    state = session.folder.read()
    (alarm,) = state.capture.alarms
    assert (alarm.kind, alarm.active, "no memory left" in alarm.message) == ("stage", True, True)
    assert alarm.at_s < 11
    assert (session.folder.audio.stat().st_size, len(state.decisions.marks)) == (44 + 12 * 32_000, 1)


def test_on_a_full_disk_the_analysis_goes_on_and_is_saved_once_there_is_room(settings, models, demo_audio, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(at_s):
        if at_s == 1:
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))

    def free(event):
        if isinstance(event, Alarm) and "waiting to be saved" in event.message:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with SessionRun(Scripted(demo_audio[: 10 * 16_000], fill), settings, Facts(), tmp_path / "out") as session:
        session.log.listeners.append(free)
        try:
            session.run(lambda: models)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    state = session.folder.read()
    assert [alarm.kind for alarm in state.capture.alarms] == [
        "disk"
    ] * 4  # The audio, the log, the features and the views.
    assert "morning" in state.utterances[0].text
    assert session.folder.summary.is_file()
    with closing(Evidence(session.folder.evidence)) as evidence:
        assert list(evidence.voices()) == list(state.transcript.by_id)


def test_after_its_end_a_blind_session_takes_corrections_and_logs_the_reveal(clip, settings, models, tmp_path):
    with SessionRun(FileSource(clip), settings, Facts(age=13), tmp_path / "out", blind=True) as session:
        session.run(lambda: models)
        assert json.loads(session.folder.summary.read_bytes())["blind"]

        def correct():
            session.submit(Blinded(blind=False))
            session.submit(Marked(kind="excluded", text="All of it", start_s=0))
            session.quit()

        threading.Thread(target=correct).start()
        session.review_until_quit()
    summary = json.loads(session.folder.summary.read_bytes())
    assert (summary["blind"], summary["estimate_stale"], summary["estimate"]["exchanges"]) == (False, False, 0)
    assert session.folder.info().audio[0].path == str(clip)


def test_one_thread_changes_the_session_and_takes_commands_while_any_model_keeps_it_waiting(
    clip, settings, models, tmp_path
):
    def note(text):
        session.submit(Marked(kind="note", text=text))

    class Slow(Whisper):
        """It answers only after its own thread has had a command carried out."""

        def connected(self, stretches, language):
            note("transcribing")
            return super().connected(stretches, language)

    slow = replace(models.recognisers, preferred=[Slow(models.recognisers.general.network)])
    writers = set()
    with SessionRun(FileSource(clip), settings, Facts(), tmp_path / "out") as session:
        session.log.listeners.append(lambda _: writers.add(threading.current_thread()))
        session.run(lambda: note("loading") or replace(models, recognisers=slow))
    assert writers == {threading.current_thread()}
    assert {mark.text for mark in session.folder.read().decisions.marks.values()} == {"loading", "transcribing"}
    assert len(session.folder.read().utterances) == 6


def test_a_session_labels_by_the_calibration_of_its_models_and_keeps_it(clip, settings, models, tmp_path):
    class Contrary:
        """An age judge whose years run backwards, as its calibration says."""

        calibration = AgeCalibration(grown_years=-15, per_year=0, per_grown_year=-5, half_trust_s=1)

        def years(self, sample):
            return -models.age_judge.years(sample)

    with SessionRun(FileSource(clip), settings, Facts(), tmp_path / "out") as session:
        session.run(lambda: replace(models, age_judge=Contrary()))
    assert session.folder.info().role_calibration.age == Contrary.calibration
    assert [each.role for each in session.folder.read().utterances] == ["adult", "child"] * 3
