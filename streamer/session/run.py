"""Run one session: a source, the engine and a folder. Threads and files meet here, at the edge."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from asd_stream.models.audio import Floats, to_seconds
from asd_stream.models.errors import AsdStreamError, InputError, first_line
from asd_stream.streamer.audio.level_monitor import LevelMonitor
from asd_stream.streamer.audio.microphone import Microphone
from asd_stream.streamer.audio.sources import BLOCK, FileSource, Source
from asd_stream.streamer.events.capture import Alarm, Level, SessionStarted
from asd_stream.streamer.events.commands import Blinded, Command, Correction, Marked, Order, Paused
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.loading import Models
from asd_stream.streamer.session.owner import Desk
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.session_audio import silence

if TYPE_CHECKING:
    from asd_stream.streamer.engine import Engine

_POLL_S = 0.064
_AFTER_PAUSE_S = 2  # The silence of a pause raises no alarm for this long after it.
_DIGITAL_SILENCE_DB = -95


class SessionRun:
    """Makes the folder, and closes the source when it is closed itself."""

    def __init__(
        self, source: Source, settings: Settings, facts: Facts, out: Path | None, *, blind: bool = False
    ) -> None:
        facts.check_channels(source.channels, source.name)
        self.source, self._settings, self._facts, self._blind = source, settings, facts, blind
        self.folder = SessionFolder.create(out)
        self._lock = self.folder.lock()
        audio = [span.described for span in source.spans] if isinstance(source, FileSource) else []
        self.folder.describe(settings=settings.model_dump(mode="json"), source=source.name, audio=audio)
        self.log = Log(self.folder.events)
        self._desk = Desk(self.log, Evidence(self.folder.evidence, self._on_evidence_fault))
        self._monitor = LevelMonitor()
        self._peaks: Counter[float] = Counter()
        self._silence: Alarm | None = None  # The monitor's latest word on it, which a pause holds back.
        self._silence_raised = False
        self._engine: Engine | None = None
        self._review: Review | None = None
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()
        if self._engine:
            self._engine.close()
        self._desk.close()
        self._lock.release()

    def run(self, models: Callable[[], Models]) -> None:
        """Until the audio ends or is stopped. Audio is being taken while `models` is called."""
        with self._desk.lock:
            self.log.append(SessionStarted(source=self.source.kind, name=self.source.name, facts=self._facts))
            self._desk.blind(Blinded(blind=self._blind))
            self.source.start(self.folder.audio, self._on_samples, self.log.append)
        try:
            self._analyse(models())
        except Exception as error:
            self._fail(error)
        self._save()

    def submit(self, command: Command) -> None:
        """From any thread."""
        if not self.log.lines:
            raise InputError("The session has not begun.")
        match command:
            case Order(type="stop"):
                self.stop()
            case _ if self._review:
                self._review.submit(command)
            case Blinded():
                self._desk.blind(command)
            case Paused() if self.source.live and not self.log.state.ended:
                self._pause(command.paused)
            case Marked(start_s=None):
                self._desk.correct(command.model_copy(update={"start_s": to_seconds(self.source.taken)}))
            case _ if isinstance(command, Correction):
                self._desk.correct(command)
            case _:
                raise InputError("That cannot be done at this point of the session.")

    def stop(self) -> None:
        """End the audio, whose rest is still analysed, or end `linger`. Safe in a signal handler."""
        self._stopped = True
        if not self.log.state.ended:
            self.source.stop()

    def linger(self) -> None:
        """After `run`: be a review until stopped."""
        self._stopped = False
        self._review = Review(self.folder, self._desk)
        while not self._stopped:
            time.sleep(_POLL_S)
        self._review.close()

    def _analyse(self, models: Models) -> None:
        from asd_stream.streamer.asr.scheduling import BatchScheduler, LiveScheduler
        from asd_stream.streamer.engine import Engine

        desk, position = self._desk, 0
        self.folder.describe(models=models.revisions)
        scheduler = partial(LiveScheduler, wake=desk.wake) if self.source.live else BatchScheduler
        with desk.lock:
            self._engine = Engine(
                models, self._settings, self.log, desk.evidence, channels=self.source.channels, scheduler=scheduler
            )
            desk.use(self._engine.analysis)
        while (samples := self.source.read()) is not None:
            if self.log.state.capture.pauses and self.source.kind != "microphone":
                samples = self._unpaused(samples, position)
            position += len(samples)
            with desk.lock:
                self._engine.push(samples)
            desk.catch_up()
            if desk.busy():
                self._wait()
            elif self.source.live and len(samples) < BLOCK:
                self._wait(self._engine.rest_s)
        with desk.lock:
            self._engine.finish(cut_short=self.source.cut_short)

    def _fail(self, error: Exception) -> None:
        """The session cannot be repeated, but its analysis can, so a microphone stays on."""
        cause, recording = first_line(error).rstrip("."), self.folder.audio.exists()
        self._desk.use(None)
        message = f"The analysis has stopped: {cause}." + " The audio is still being recorded." * recording
        self.log.append(Alarm(kind="stage", at_s=to_seconds(self.source.taken), message=message))
        if not recording:
            raise error if isinstance(error, AsdStreamError) else AsdStreamError(message) from error
        while self.source.read() is not None:
            self._wait()
        raise AsdStreamError(f"{cause}. The audio is safe: go on with asd-stream finish {self.folder.path}") from error

    def _save(self) -> None:
        """What a microphone heard may be in memory alone, so it waits for room on the disk."""
        raised = False
        while True:
            try:
                with self._desk.lock:
                    self._desk.catch_up()
                    if not self.log.flush():
                        raise OSError(0, "the disk is full")
                    self.folder.describe(levels_db=_levels(self._peaks))
                    self.folder.write_views(self.log.state)
                return
            except OSError as error:
                message = f"Cannot save {self.folder.path}: {error.strerror}. Free some space"
                if self.source.kind != "microphone":
                    raise InputError(f"{message}, and run it again.") from None
                if not raised:
                    self.log.append(Alarm(kind="disk", at_s=None, message=f"{message}: it is waiting to be saved."))
                raised = True
                time.sleep(1)

    def _pause(self, paused: bool) -> None:
        with self.log.lock:
            if paused != self.log.state.capture.paused:
                if isinstance(self.source, Microphone):
                    self.source.paused = paused
                self.log.append(Paused(paused=paused, at_s=to_seconds(self.source.taken)))

    def _unpaused(self, samples: Floats, position: int) -> Floats:
        """A file played in real time is not heard while paused, as a microphone is not."""
        state, samples = self.log.state, samples.copy()
        lasting = [(state.capture.pauses[-1].at_s, to_seconds(position + len(samples)) + 1)] * state.capture.paused
        silence(samples, position, state.capture.paused_spans + lasting)
        return samples

    def _wait(self, seconds: float = _POLL_S) -> None:
        self._desk.wake.wait(seconds)
        self._desk.wake.clear()

    def _on_evidence_fault(self, cause: str) -> None:
        message = f"Cannot write the session's features: {cause}. They are kept in memory; free some space now."
        self.log.append(Alarm(kind="disk", at_s=to_seconds(self.source.taken), message=message))

    def _on_samples(self, samples: Floats) -> None:
        lag = self.source.taken - (self._engine.analysed if self._engine else 0)
        for event in self._monitor.push(samples, to_seconds(max(0, lag))):
            if isinstance(event, Level):
                self._peaks[event.peak_db] += 1
                if self.source.live:
                    self.log.append(event)
                self._tell_silence(event.at_s)
            elif event.kind != "silence":
                self.log.append(event)
            elif self.source.kind == "microphone":  # An edited or gated file has true silences, which are no fault.
                self._silence = event
                self._tell_silence(event.at_s or 0)

    def _tell_silence(self, at_s: float) -> None:
        pauses = self.log.state.capture.pauses
        held = pauses and (pauses[-1].paused or at_s < pauses[-1].at_s + _AFTER_PAUSE_S)
        if self._silence and self._silence.active != self._silence_raised and not (held and self._silence.active):
            self._silence_raised = self._silence.active
            self.log.append(self._silence.model_copy(update={"at_s": at_s}))


def _levels(peaks: Counter[float]) -> dict[str, int] | None:
    """How loud the loud and the quiet half-seconds were, relative to full scale."""
    heard = [peak for peak in peaks.elements() if peak > _DIGITAL_SILENCE_DB]
    return {"loud": round(np.percentile(heard, 90)), "quiet": round(np.percentile(heard, 5))} if heard else None
