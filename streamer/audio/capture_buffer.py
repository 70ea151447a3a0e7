"""A microphone's audio on its way to the engine: through the session's WAV file, or else through memory."""

import os
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_pcm, to_seconds
from asd_stream.streamer.audio.wav import HEADER_BYTES, wav_header
from asd_stream.streamer.events.capture import Alarm, Gap

MOST_IN_MEMORY = 20 * 60 * RATE
_SYNC_EVERY = 5 * RATE  # So a power cut loses at most this much. A killed program loses nothing that was written.


class CaptureBuffer:
    """The capture thread writes it, and the engine reads behind. The file is a valid WAV after every write.

    With no file, or once the disk refuses it, unread audio waits in memory.
    """

    def __init__(self, path: Path | None, channels: int, on_event: Callable[[Alarm | Gap], None]) -> None:
        self.written = 0
        self._channels, self._on_event = channels, on_event
        self._file = path.open("x+b", buffering=0) if path else None
        self._writable = path is not None
        self._on_disk = self._read = self._in_memory = 0
        self._memory: deque[Floats] = deque()
        self._dropping = False
        self._lock = threading.Lock()

    def write(self, samples: Floats) -> None:
        """(samples, channels)."""
        if self._writable:
            try:
                self._to_disk(samples)
            except OSError as error:
                self._writable = False
                message = f"Audio is no longer being saved: {error.strerror}. The analysis goes on."
                self._on_event(Alarm(kind="disk", at_s=to_seconds(self.written), message=message))
        if not self._writable:
            self._to_memory(samples)
        self.written += len(samples)

    def read(self, most: int) -> Floats:
        with self._lock:
            if self._file and self._read < self._on_disk:
                count = min(most, self._on_disk - self._read)
                self._file.seek(HEADER_BYTES + 2 * self._channels * self._read)
                self._read += count
                pcm = np.frombuffer(self._file.read(2 * self._channels * count), "<i2")
                return np.asarray(pcm.reshape(-1, self._channels) / 32768, np.float32)
            blocks: list[Floats] = [np.zeros((0, self._channels), np.float32)]
            while self._memory and sum(map(len, blocks)) < most:
                blocks.append(self._memory.popleft())
                self._in_memory -= len(blocks[-1]) * blocks[-1].flags.writeable
            return np.concatenate(blocks)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _to_disk(self, samples: Floats) -> None:
        assert self._file
        data = memoryview(to_pcm(samples).tobytes())
        with self._lock:
            self._file.seek(HEADER_BYTES + 2 * self._channels * self._on_disk)
            while data:
                data = data[self._file.write(data) :]
            self._file.seek(0)
            self._file.write(wav_header(self._on_disk + len(samples), self._channels))
            self._on_disk += len(samples)
        if self._on_disk % _SYNC_EVERY < len(samples):
            os.fsync(self._file.fileno())

    def _to_memory(self, samples: Floats) -> None:
        dropping = self._in_memory > MOST_IN_MEMORY
        if dropping != self._dropping:
            self._dropping = dropping
            message = (
                "The analysis is too far behind, and audio is being lost."
                if dropping
                else "No more audio is being lost."
            )
            self._on_event(Alarm(kind="overflow", active=dropping, at_s=to_seconds(self.written), message=message))
        with self._lock:
            # Dropped audio is replaced by a view of one zero, which takes no memory and keeps later times true.
            self._memory.append(np.broadcast_to(np.float32(0), samples.shape) if dropping else samples.copy())
            self._in_memory += len(samples) * (not dropping)
