"""The log's file, as a list of lines that any thread may read. Only the newest are also held in memory."""

import threading
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

_HELD_BYTES = 256_000


def whole_lines(path: Path) -> Iterator[bytes]:
    """A last line that a crash cut short is left out."""
    with path.open("rb") as file:
        yield from (line[:-1] for line in file if line.endswith(b"\n"))


class LogFile:
    """Each event's JSON: the one with `seq` n is at n - 1. One thread appends, and any thread may read.

    Lines that a full disk refuses are held in memory, and written once there is room.
    """

    def __init__(self, path: Path | None) -> None:
        """Goes on from the file's whole lines. With no path, all are held in memory."""
        self._path = path
        self._lock = threading.Lock()  # Keeps `_starts`, `_held` and the file in step for readers.
        self.watchers: set[Callable[[], None]] = set()
        """Each is called after every new line. It must do nothing but wake a reader."""
        self._open()

    def _open(self) -> None:
        sizes = (len(line) + 1 for line in whole_lines(self._path)) if self._path else ()
        self._starts = array("Q", accumulate(sizes, initial=0))  # In bytes. The last is where the next line will go.
        self._held = bytearray()  # The last bytes, among them all that the disk has yet to take.
        self._unwritten = 0
        self._file = self._path.open("ab", buffering=0) if self._path else None
        if self._file and self._file.tell() > self._starts[-1]:
            self._file.truncate(self._starts[-1])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> bytes:
        index = range(len(self))[index]
        return self.between(index, index + 1)[:-1]

    def between(self, first: int, end: int) -> bytes:
        """From the line at `first` to the one before `end`, each with its newline."""
        with self._lock:
            start, stop, held_from = self._starts[first], self._starts[end], self._starts[-1] - len(self._held)
            older = b""
            if self._path and start < held_from:
                with self._path.open("rb") as file:
                    file.seek(start)
                    older = file.read(min(stop, held_from) - start)
            return older + self._held[max(0, start - held_from) : max(0, stop - held_from)]

    @property
    def behind(self) -> bool:
        """Whether some lines have yet to reach the file."""
        return self._unwritten > 0

    def append(self, line: bytes) -> OSError | None:
        """Returns the error if the file could not take it."""
        with self._lock:
            self._held += line + b"\n"
            self._unwritten += len(line) + 1 if self._file else 0
            self._starts.append(self._starts[-1] + len(line) + 1)
        try:
            self.flush()
        except OSError as error:
            return error
        finally:
            for wake in tuple(self.watchers):
                wake()
        return None

    def flush(self) -> None:
        """Write what the file lacks, or raise `OSError`."""
        if self._file:
            while self._unwritten:
                self._unwritten -= self._file.write(self._held[-self._unwritten :])
            with self._lock:
                del self._held[:-_HELD_BYTES]

    def replace(self, lines: Iterable[bytes]) -> None:
        """In one step, so that a crash leaves the old file or the new."""
        assert self._path and self._file
        self.flush()
        unfinished = self._path.with_name(f"{self._path.name}.partial")
        with unfinished.open("wb") as file:
            file.writelines(line + b"\n" for line in lines)
        with self._lock:
            self._file.close()  # Windows replaces no open file.
            try:
                unfinished.replace(self._path)
            finally:
                self._open()

    def close(self) -> None:
        if self._file and not self._file.closed:
            with suppress(OSError):  # There may be room by now. The alarm has been raised.
                self.flush()
            self._file.close()
