"""The append-only log of a session's events, which numbers them and tells its listeners."""

import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from asd_stream.models.errors import InputError
from asd_stream.streamer.events import EVENT
from asd_stream.streamer.schema import Event

Listener = Callable[[Event], None]


def read_events(path: Path) -> Iterator[Event]:
    """A last line that a crash cut short is left out."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n"):
                try:
                    yield EVENT.validate_json(line)
                except ValidationError:
                    raise InputError(f"{path} is damaged at line {number}. Restore it from a backup.") from None


class Log:
    """Any thread may append. Listeners are called in order, after the event is in the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.listeners: list[Listener] = []
        self._lock = threading.RLock()
        self._file = path.open("a+b")
        self._file.seek(0)
        whole = [len(line) for line in self._file if line.endswith(b"\n")]
        self._file.truncate(sum(whole))
        self._seq = len(whole)

    def append(self, events: Iterable[Event]) -> list[Event]:
        """Returns the events with their `seq`."""
        numbered = []
        for event in events:
            with self._lock:
                self._seq += 1
                numbered.append(event.model_copy(update={"seq": self._seq}))
                self._file.write(numbered[-1].model_dump_json().encode() + b"\n")
                self._file.flush()
                for listener in self.listeners:
                    listener(numbered[-1])
        return numbered

    def close(self) -> None:
        self._file.close()
