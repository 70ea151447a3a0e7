"""The append-only log of a session's events, which numbers them and tells its listeners."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.capture import Alarm
from asd_stream.streamer.events.parsing import EVENT
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log_file import LogFile, whole_lines

Listener = Callable[[Event], None]


def read_events(path: Path) -> Iterator[Event]:
    for number, line in enumerate(whole_lines(path), 1):
        try:
            event = EVENT.validate_json(line)
        except ValidationError:
            event = None
        if event is None or event.seq != number:
            raise InputError(f"{path} is damaged at line {number}. Restore it from a backup.")
        yield event


class Log:
    """Any thread may append. Listeners are called in order, once the event is in the file and the record."""

    def __init__(self, path: Path | None = None) -> None:
        """Goes on from what the file holds. With no path, it is held in memory."""
        self.state = SessionState(read_events(path) if path else ())
        self.lines = LogFile(path)
        """Each event's JSON; the one with `seq` n is at n - 1."""
        self.listeners: list[Listener] = []
        self.lock = threading.RLock()
        """Held by another thread while it reads the record."""

    def append(self, event: Event) -> None:
        with self.lock:
            event = event.model_copy(update={"seq": len(self.lines) + 1})
            line, warned, fault = event.model_dump_json().encode(), self.lines.behind, None
            self.state.apply(event)
            self.lines.append(line)
            try:
                self.lines.flush()
            except OSError as error:
                fault = error.strerror
            for listener in self.listeners:
                listener(event)
            if fault and not warned:
                message = f"Cannot write the session's log: {fault}. It is kept in memory; free some space now."
                self.append(Alarm(kind="disk", at_s=None, message=message))

    def rewrite(self, events: Sequence[Event]) -> None:
        """For redaction alone: replace every event by another with its `seq`. The record is a new one."""
        with self.lock:
            self.lines.replace(event.model_dump_json().encode() for event in events)
            self.state = SessionState(events)

    def flush(self) -> bool:
        """Whether the file now holds every event."""
        with self.lock, suppress(OSError):
            self.lines.flush()
        return not self.lines.behind

    def close(self) -> None:
        with self.lock:
            self.lines.close()
