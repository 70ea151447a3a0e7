"""Run one session: a source, the engine and a folder. Threads and files meet here, at the edge."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from asd_stream.models.audio import Floats, to_seconds
from asd_stream.models.errors import AsdStreamError, InputError, first_line
from asd_stream.streamer.events import Alarm, Correction, Level, SessionStarted
from asd_stream.streamer.evidence import Evidence
from asd_stream.streamer.facts import Facts
from asd_stream.streamer.folder import SessionFolder
from asd_stream.streamer.loading import Models
from asd_stream.streamer.log import Log
from asd_stream.streamer.monitor import Monitor
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.sources import BLOCK, Source

if TYPE_CHECKING:
    from asd_stream.streamer.engine import Engine

_POLL_S = 0.064


class Session:
    """Makes the folder, and closes the source when it is closed itself."""

    def __init__(self, source: Source, settings: Settings, facts: Facts, out: Path | None) -> None:
        facts.check_channels(source.channels, source.name)
        self.source, self._settings, self._facts = source, settings, facts
        self.folder = SessionFolder.create(out)
        self.folder.describe(settings=settings.model_dump(mode="json"), source=source.name)
        self.log = Log(self.folder.events)
        self._evidence = Evidence(self.folder.evidence)
        self._monitor = Monitor()
        self._corrections: queue.SimpleQueue[Correction] = queue.SimpleQueue()
        self._wake = threading.Event()
        self._engine: Engine | None = None
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()
        if self._engine:
            self._engine.close()
        self._evidence.close()
        self.log.close()

    def run(self, models: Callable[[], Models]) -> None:
        """Until the audio ends or is stopped. Audio is being taken while `models` is called."""
        self.log.append(SessionStarted(source=self.source.kind, name=self.source.name, facts=self._facts))
        self.source.start(self.folder.audio, self._on_samples, self.log.append)
        try:
            self._analyse(models())
        except Exception as error:
            if not self.folder.audio.exists():
                raise
            self._record_only(error)

    def correct(self, correction: Correction) -> None:
        """From any thread."""
        if (id_ := getattr(correction, "id", None)) is not None and id_ not in self.log.record.by_id:
            raise InputError(f"There is no utterance {id_}.")
        self._corrections.put(correction)
        self._wake.set()

    def stop(self) -> None:
        """End the audio, whose rest is still analysed, or end `linger`. Safe in a signal handler."""
        self._stopped = True
        if not self.log.record.ended:
            self.source.stop()

    def linger(self) -> None:
        """After `run`: take corrections, and keep the folder up with them, until stopped."""
        self._stopped = False
        while not self._stopped:
            self._wait()
            if self._apply_corrections():
                self.folder.write_views(self.log.record)

    def _analyse(self, models: Models) -> None:
        from asd_stream.streamer.engine import Engine
        from asd_stream.streamer.scheduling import BatchScheduler, LiveScheduler

        self.folder.describe(models=models.revisions)
        scheduler = partial(LiveScheduler, wake=self._wake) if self.source.live else BatchScheduler
        self._engine = Engine(
            models, self._settings, self.log, self._evidence, channels=self.source.channels, scheduler=scheduler
        )
        while (samples := self.source.read()) is not None:
            self._engine.push(samples)
            self._apply_corrections()
            if self.source.live and len(samples) < BLOCK:
                self._wait()
        self._engine.finish(cut_short=self.source.cut_short)
        self._apply_corrections()
        self.folder.write_views(self.log.record)

    def _record_only(self, error: Exception) -> None:
        """The session cannot be repeated, but its analysis can, so the microphone stays on."""
        cause = first_line(error).rstrip(".")
        message = f"The analysis has stopped: {cause}. The audio is still being recorded."
        self.log.append(Alarm(kind="stage", at_s=to_seconds(self.source.taken), message=message))
        while self.source.read() is not None:
            self._wait()
        raise AsdStreamError(f"{cause}. The audio is safe: analyse it with --file {self.folder.audio}") from error

    def _apply_corrections(self) -> bool:
        applied = False
        while self._engine and not self._corrections.empty():
            self._engine.analysis.correct(self._corrections.get())
            applied = True
        return applied

    def _wait(self) -> None:
        self._wake.wait(_POLL_S)
        self._wake.clear()

    def _on_samples(self, samples: Floats) -> None:
        lag = self.source.taken - (self._engine.analysed if self._engine else 0)
        for event in self._monitor.push(samples, to_seconds(max(0, lag))):
            # An edited or gated file has true silences, which are no fault.
            wanted = (
                self.source.live
                if isinstance(event, Level)
                else event.kind != "silence" or self.source.kind == "microphone"
            )
            if wanted:
                self.log.append(event)
