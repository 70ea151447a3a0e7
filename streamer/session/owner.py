"""Where a person's corrections meet the analysis. Any thread may bring one, and it goes ahead of slower work."""

import threading
from typing import TYPE_CHECKING

from asd_stream.models.errors import InputError
from asd_stream.streamer.corrections.applying import Editor
from asd_stream.streamer.events.commands import Blinded, Correction
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log

if TYPE_CHECKING:
    from asd_stream.streamer.analysis import Analysis


class Desk:
    def __init__(self, log: Log, evidence: Evidence) -> None:
        self.log, self.evidence = log, evidence
        self.lock = threading.RLock()
        """Held by whoever changes the transcript or the evidence."""
        self.wake = threading.Event()
        """Set when there is something to catch up with."""
        self.closed = False
        self._waiting: list[Correction] = []
        self.use(None)

    def use(self, analysis: "Analysis | None") -> None:
        """Without one, as while the models load, corrections still reach the text and the measures."""
        with self.lock:
            self.analysis = analysis
            self._editor = analysis.editor if analysis else None

    @property
    def editor(self) -> Editor:
        with self.lock:
            self._editor = self._editor or Editor(self.log, self.evidence)
            return self._editor

    def correct(self, correction: Correction) -> None:
        """Returns once the text and the measures show it."""
        self._waiting.append(correction)
        with self.lock:
            self._waiting.remove(correction)
            if self.closed:
                raise InputError("The session is closed. Open it with asd-stream review.")
            try:
                (self.analysis.amend if self.analysis else self.editor.correct)(correction)
            finally:
                self.wake.set()

    def blind(self, event: Blinded) -> None:
        with self.log.lock:
            if event.blind != self.log.state.estimates.blind and not self.closed:
                self.log.append(event)
        self.wake.set()

    def busy(self) -> bool:
        """A correction is waiting for the lock."""
        return bool(self._waiting)

    def catch_up(self) -> None:
        with self.lock:
            if self.analysis:
                self.analysis.catch_up(self.busy)

    def close(self) -> None:
        with self.lock, self.log.lock:
            self.closed = True
            self.evidence.close()
            self.log.close()
