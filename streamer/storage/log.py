"""The append-only log of a session's events: one thread writes it, and any number follow it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.capture import Alarm
from asd_stream.streamer.events.parsing import EVENT
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log_file import LogFile, whole_lines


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
    """Numbers each event, writes it, and applies it to the session's state.

    It belongs to the session's owner. Other threads get only its `lines`, and read them at their own pace.
    """

    def __init__(self, path: Path | None = None) -> None:
        """Goes on from what the file holds. With no path, it is held in memory."""
        self.state = SessionState(read_events(path) if path else ())
        self.lines = LogFile(path)
        self.listeners: list[Callable[[Event], None]] = []
        """Called on the owner's thread, so a slow one slows the analysis. They suit a file, which can wait."""

    def append(self, event: Event) -> None:
        event = event.model_copy(update={"seq": len(self.lines) + 1})
        already_behind = self.lines.behind
        self.state.apply(event)
        fault = self.lines.append(event.model_dump_json().encode())
        for listener in self.listeners:
            listener(event)
        if fault and not already_behind:
            message = f"Cannot write the session's log: {fault.strerror}. It is kept in memory; free some space now."
            self.append(Alarm(kind="disk", at_s=None, message=message))

    def rewrite(self, events: Sequence[Event]) -> None:
        """For redaction alone: replace every event by another with its `seq`. `state` is then a new object."""
        self.lines.replace(event.model_dump_json().encode() for event in events)
        self.state = SessionState(events)

    def close(self) -> None:
        self.lines.close()


class LogReader:
    """Follows a log from another thread, with a state of its own, so it needs nothing of the session's owner."""

    def __init__(self, lines: LogFile) -> None:
        self.state = SessionState()
        self._lines, self._read = lines, 0

    def new_events(self) -> Iterator[Event]:
        """The events logged since the last call. Each is applied to `state` just before it is given."""
        for line in self._lines.between(self._read, len(self._lines)).splitlines():
            self._read += 1
            self.state.apply(event := EVENT.validate_json(line))
            yield event

    def latest_state(self) -> SessionState:
        deque(self.new_events(), maxlen=0)
        return self.state
