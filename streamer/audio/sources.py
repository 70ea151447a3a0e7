"""Where a session's audio comes from. A file is already on the disk, so it is simply read as it falls due."""

import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.decoding import MOST_HOURS
from asd_stream.streamer.audio.tracks import Tracks
from asd_stream.streamer.events.capture import Alarm, Gap, SourceKind

BLOCK = 4 * RATE  # The most that one read returns.


class Source(Protocol):
    """A microphone or a file. One thread reads it, and any thread may ask for `taken` or call `stop`."""

    kind: SourceKind
    name: str
    channels: int
    live: bool
    """Its audio comes at its own pace, whether or not anybody reads it."""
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


@dataclass(frozen=True)
class Span:
    """A recording, or a stretch of one."""

    path: Path
    start_s: float = 0
    end_s: float | None = None
    tracks: tuple[str, ...] = ()
    """As `Tracks` takes them."""

    def measured(self) -> tuple[int, float | None]:
        """Its channels, and its length if the file declares one."""
        with closing(Tracks(self.path, self.tracks)) as decoder:
            ends = [end_s for end_s in (decoder.duration_s, self.end_s) if end_s is not None]
        if ends and self.start_s >= min(ends):
            raise InputError(
                f"{self.path} ends at {min(ends):.0f} s, before the start at {self.start_s:g} s. "
                "Give seconds, or minutes:seconds."
            )
        return len(decoder.names), min(ends) - self.start_s if ends else None

    def decoded(self, offset: int = 0) -> Iterator[Floats | Alarm | Gap]:
        """Events are timed as if the span began at the sample `offset`."""
        first, last = to_samples(self.start_s), to_samples(self.end_s) if self.end_s else sys.maxsize
        position, shift_s = 0, to_seconds(offset) - self.start_s
        with closing(Tracks(self.path, self.tracks)) as decoder:
            for part in decoder:
                if isinstance(part, Alarm):
                    yield part.model_copy(update={"at_s": to_seconds(offset + max(0, position - first))})
                elif isinstance(part, Gap):
                    start_s, end_s = max(part.start_s, self.start_s), min(part.end_s, to_seconds(last))
                    if start_s < end_s:
                        yield Gap(start_s=round(start_s + shift_s, 3), end_s=round(end_s + shift_s, 3))
                else:
                    if position + len(part) > first:
                        yield part[max(0, first - position) : last - position]
                    if (position := position + len(part)) >= last:
                        return


class FileSource:
    """One recording, or several laid end to end. With a `speed`, its samples fall due as if it were being played."""

    def __init__(self, *files: Path | Span, speed: float | None = None, kind: SourceKind = "file") -> None:
        self.spans = [each if isinstance(each, Span) else Span(each) for each in files]
        channels, lengths = zip(*(span.measured() for span in self.spans), strict=True)
        self.kind, self.name = kind, " + ".join(dict.fromkeys(span.path.name for span in self.spans))
        self.channels: int = channels[0]
        self.duration_s: float | None = None if None in lengths else sum(lengths)
        self.live, self.cut_short = speed is not None, False
        if len(set(channels)) > 1:
            raise InputError(f"{self.name}: one session's files need the same number of channels.")
        if (self.duration_s or 0) > MOST_HOURS * 3600:
            raise InputError(f"{self.name}: over {MOST_HOURS} hours in all. Split them into sessions.")
        self._speed = speed
        self._parts = self._joined()
        self._rest: Floats = np.zeros((0, self.channels), np.float32)
        self._position = 0
        self._last: int | None = None
        self._ended = False

    @property
    def taken(self) -> int:
        if self._last is not None:
            return self._last
        return int((time.monotonic() - self._began) * self._speed * RATE) if self._speed else self._position

    def start(
        self, recording: Path, on_samples: Callable[[Floats], None], on_event: Callable[[Alarm | Gap], None]
    ) -> None:
        self._on_samples, self._on_event = on_samples, on_event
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
        self._parts.close()

    def _joined(self) -> Generator[Floats | Alarm | Gap, None, None]:
        position = 0
        for span in self.spans:
            for part in span.decoded(position):
                position += len(part) if isinstance(part, np.ndarray) else 0
                yield part
