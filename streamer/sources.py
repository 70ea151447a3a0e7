"""Where a session's audio comes from. A file is already on the disk, so it is simply read as it falls due."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from asd_stream.models.audio import RATE, Floats
from asd_stream.streamer.decoding import Decoder
from asd_stream.streamer.events import Alarm, Gap, SourceKind

BLOCK = 4 * RATE  # The most that one read returns.


class Source(Protocol):
    kind: SourceKind
    name: str
    channels: int
    live: bool
    """It comes at its own pace."""
    cut_short: bool

    @property
    def taken(self) -> int:
        """How many samples exist so far, read or not."""

    def start(
        self, recording: Path, on_samples: Callable[[Floats], None], on_event: Callable[[Alarm | Gap], None]
    ) -> None:
        """Take the first sample. The callbacks may come from another thread. A microphone writes to `recording`."""

    def read(self) -> Floats | None:
        """The next (samples, channels), perhaps none yet, without waiting. None at the end."""

    def stop(self) -> None:
        """End the audio here. Any thread, or a signal handler, may call it."""

    def close(self) -> None: ...


class FileSource:
    def __init__(self, path: Path, *, speed: float | None = None, kind: SourceKind = "file") -> None:
        self._decoder = Decoder(path)
        self._speed = speed
        self._rest: Floats = np.zeros((0, self._decoder.channels), np.float32)
        self._position = 0
        self._last: int | None = None
        self._ended = False
        self.kind, self.name, self.channels = kind, path.name, self._decoder.channels
        self.duration_s = self._decoder.duration_s
        self.live, self.cut_short = speed is not None, False

    @property
    def taken(self) -> int:
        if self._last is not None:
            return self._last
        return int((time.monotonic() - self._began) * self._speed * RATE) if self._speed else self._position

    def start(
        self, recording: Path, on_samples: Callable[[Floats], None], on_event: Callable[[Alarm | Gap], None]
    ) -> None:
        self._on_samples, self._on_event = on_samples, on_event
        self._parts: Iterator[Floats | Alarm | Gap] = iter(self._decoder)
        self._began = time.monotonic()

    def read(self) -> Floats | None:
        if self._last is not None and self._position >= self._last:
            self.cut_short = not self._ended
            return None
        due = min(BLOCK, max(0, self.taken - self._position)) if self.live else BLOCK
        parts, count = [self._rest], len(self._rest)
        while count < due and not self._ended:
            part = next(self._parts, None)
            if isinstance(part, np.ndarray):
                parts.append(part)
                count += len(part)
            elif part:
                self._on_event(part)
            else:
                self._ended, self._last = True, self._position + count
        samples, self._rest = np.split(np.concatenate(parts) if len(parts) > 1 else self._rest, [due])
        self._position += len(samples)
        self._on_samples(samples)
        return samples

    def stop(self) -> None:
        """A paced file that has run ahead of the engine is read up to the present, as a microphone would be."""
        self._last = self.taken if hasattr(self, "_began") else 0

    def close(self) -> None:
        self._decoder.close()
