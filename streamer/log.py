"""The append-only log of a session's events, which numbers them and tells its listeners."""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from asd_stream.models.errors import InputError
from asd_stream.streamer.events import EVENT, Alarm
from asd_stream.streamer.record import Record
from asd_stream.streamer.schema import Event

Listener = Callable[[Event], None]


def read_events(path: Path) -> Iterator[Event]:
    return _parsed(_whole_lines(path), path)


def _whole_lines(path: Path) -> list[bytes]:
    """A last line that a crash cut short is left out."""
    return path.read_bytes().split(b"\n")[:-1]


def _parsed(lines: list[bytes], path: Path) -> Iterator[Event]:
    for number, line in enumerate(lines, 1):
        try:
            yield EVENT.validate_json(line)
        except ValidationError:
            raise InputError(f"{path} is damaged at line {number}. Restore it from a backup.") from None


class Log:
    """Any thread may append. Listeners are called in order, once the event is in the file and the record."""

    def __init__(self, path: Path | None = None) -> None:
        """Goes on from what the file holds. With no path, it is held in memory."""
        self.lines = _whole_lines(path) if path else []
        """Each event's JSON; the one with `seq` n is at n - 1."""
        self.record = Record(_parsed(self.lines, path) if path else ())
        self.listeners: list[Listener] = []
        self.lock = threading.RLock()
        """Held by another thread while it reads the record."""
        self._path = path
        self._file = path.open("ab", buffering=0) if path else None
        self._unwritten = bytearray()
        if self._file:
            self._file.truncate(sum(len(line) + 1 for line in self.lines))

    def append(self, event: Event) -> None:
        with self.lock:
            event = event.model_copy(update={"seq": len(self.lines) + 1})
            self.record.apply(event)
            line = event.model_dump_json().encode()
            fault = self._write(line + b"\n")
            self.lines.append(line)
            for listener in self.listeners:
                listener(event)
            if fault:
                message = f"Cannot write the session's log: {fault}. It is kept in memory; free some space now."
                self.append(Alarm(kind="disk", at_s=None, message=message))

    def rewrite(self, events: Sequence[Event]) -> None:
        """For redaction alone: replace every event by another with its `seq`, in one step. The record is a new one."""
        assert self._path and self._file
        with self.lock:
            lines = [event.model_dump_json().encode() for event in events]
            unfinished = self._path.with_name(f"{self._path.name}.partial")
            unfinished.write_bytes(b"".join(line + b"\n" for line in lines))
            self._file.close()  # Windows replaces no open file.
            try:
                unfinished.replace(self._path)
            finally:
                self._file = self._path.open("ab", buffering=0)
            self.lines, self.record, self._unwritten = lines, Record(events), bytearray()

    def flush(self) -> bool:
        """Whether the file now holds every event."""
        with self.lock:
            self._write(b"")
            return not self._unwritten

    def _write(self, data: bytes) -> str | None:
        """What the disk refuses is tried again with the next event. Returns the cause, the first time."""
        behind = bool(self._unwritten)
        if self._file:
            self._unwritten += data
            try:
                while self._unwritten:
                    del self._unwritten[: self._file.write(self._unwritten)]
            except OSError as error:
                return None if behind else error.strerror
        return None

    def close(self) -> None:
        if self._file:
            self._file.close()
