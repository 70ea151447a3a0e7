"""A session after its audio has ended: it takes corrections, and keeps the estimates and the files up with them."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from asd_stream.models.errors import InputError, first_line
from asd_stream.streamer.events.capture import Alarm, AlarmKind
from asd_stream.streamer.events.commands import Blinded, Command, Correction, Order, Redacted
from asd_stream.streamer.events.transcript import Retranscribed
from asd_stream.streamer.session.owner import Desk
from asd_stream.streamer.settings import Settings, load_settings
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.session_audio import missing_audio

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel

_LOAD_AFTER_S = 1  # Loading the score model would slow the page's opening.


class Review:
    """A thread of its own does the slow work. `again` are the settings for transcribing again."""

    def __init__(self, folder: SessionFolder, desk: Desk, again: Settings | None = None) -> None:
        self.folder, self.desk, self.log = folder, desk, desk.log
        self._again = again
        self._job: Iterator[Retranscribed] | None = None
        self._closing = self._failed = False
        self._written = len(self.log.lines)
        self._revisions: dict[str, dict[str, str]] = {}
        self._raised: dict[AlarmKind, str] = {}
        self._owned = ExitStack()
        self._thread = threading.Thread(target=self._work, name="review", daemon=True)
        self._thread.start()

    @classmethod
    def open(cls, path: Path, again: Settings | None = None) -> Self:
        folder = SessionFolder.open(path)
        with ExitStack() as owned:
            owned.callback(folder.lock().release)
            log = Log(folder.events)
            owned.callback(log.close)
            if (
                log.state.transcript.by_id and not folder.evidence.is_file()
            ):  # Estimates made without it would quietly differ.
                raise InputError(f"{folder.evidence} is missing. Restore it from a backup.")
            try:
                desk = Desk(log, Evidence(folder.evidence))
            except sqlite3.DatabaseError:
                raise InputError(f"{folder.evidence} is damaged. Restore it from a backup.") from None
            owned.callback(desk.close)
            review = cls(folder, desk, again)
            review._owned = owned.pop_all()
        return review

    def submit(self, command: Command) -> None:
        """From any thread."""
        match command:
            case Blinded():
                self.desk.blind(command)
            case Redacted():
                from asd_stream.streamer.corrections.redaction import redact

                redact(self.folder, self.desk, command)
            case Order(type="transcribe_again"):
                if reason := missing_audio(self.folder):
                    raise InputError(reason)
                self._job = self._job or self._transcribe_again()
            case _ if isinstance(command, Correction):
                self.desk.correct(command)
            case _:
                raise InputError("The recording has ended.")
        self.desk.wake.set()

    def close(self) -> None:
        """Waits until the estimates and the files are up to date."""
        self._closing = True
        self.desk.wake.set()
        self._thread.join()
        self._owned.close()

    def _work(self) -> None:
        self.desk.wake.wait(_LOAD_AFTER_S)
        if not self._closing:
            with self.desk.lock:  # The first correction then finds the fold ready, and a crash's gaps are mended.
                self.desk.editor.refold()
        while True:
            closing = self._closing
            self.desk.wake.clear()
            try:
                if self._job and (closing or next(self._job, None) is None):
                    self._job = None
            except Exception as error:
                self._job = None
                self._alarm("stage", f"Transcribing again has failed: {first_line(error)}")
            self._write_views()
            if not self._job:
                self._catch_up(closing=closing)
                self._write_views()
                if closing:
                    return
                if not self._closing:
                    self.desk.wake.wait()

    def _transcribe_again(self) -> Iterator[Retranscribed]:
        from asd_stream.streamer.session.retranscription import transcribe_again

        yield from transcribe_again(self.folder, self.desk, self._again or load_settings("accurate"))

    def _catch_up(self, *, closing: bool) -> None:
        if self._failed or (closing and not self.log.state.estimates.stale):
            return
        try:
            if not self.desk.analysis:
                from asd_stream.streamer.analysis import Analysis

                description = self.folder.description()
                model = _score_model(description.get("models", {}).get("score", {}).get("name", "bundled"))
                with self.desk.lock:
                    self.desk.use(Analysis(self.log, self.desk.evidence, model, editor=self.desk.editor))
                self._revisions = model.revisions
                self._clear("stage")
            if self.log.state.estimates.stale:
                self.desk.catch_up()
                self.folder.describe(models=self.folder.description().get("models", {}) | self._revisions)
        except Exception as error:
            self._failed = True
            self.desk.use(None)
            self._alarm("stage", f"The estimates cannot follow corrections: {first_line(error)}")

    def _write_views(self) -> None:
        if self._written == len(self.log.lines) or self.desk.busy():
            return
        try:
            with self.desk.lock:
                written = len(self.log.lines)
                self.folder.write_views(self.log.state)
            self._written = written
            self._clear("disk")
        except OSError as error:  # On Windows, a table that is open in Excel cannot be replaced.
            self._alarm("disk", f"The folder's files could not be updated: {error.strerror}. The log has the changes.")

    def _alarm(self, kind: AlarmKind, message: str) -> None:
        if message != self._raised.get(kind):
            self._raised[kind] = message
            self.log.append(Alarm(kind=kind, at_s=None, message=message))

    def _clear(self, kind: AlarmKind) -> None:
        """Ends an alarm of review's own, which has no time, even if an earlier run raised it."""
        last = next((alarm for alarm in reversed(self.log.state.capture.alarms) if alarm.kind == kind), None)
        if last and last.active and last.at_s is None:
            self._raised.pop(kind, None)
            self.log.append(Alarm(kind=kind, active=False, at_s=None, message="Everything is up to date again."))


@lru_cache(maxsize=2)
def _score_model(name: str) -> "ScoreModel":
    import torch

    from asd_stream.models.score.model import load_score_model

    torch.set_num_threads(1)
    return load_score_model(name, threads=1)
