"""When Whisper runs, and on how much. This is all that differs between live, batch and pushed audio."""

import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from asd_stream.models.audio import to_samples
from asd_stream.streamer.segmentation import Segment
from asd_stream.streamer.transcription import Heard, Transcriber

_BATCH = to_samples(45)


class Scheduler:
    """Each segment is transcribed alone, at once: the result depends on the audio and nothing else."""

    def __init__(self, transcriber: Transcriber) -> None:
        self.transcriber = transcriber
        self.oldest: Segment | None = None
        """The first segment that has not been returned."""
        self._worker = ThreadPoolExecutor(1, "whisper")
        self._waiting: deque[Segment] = deque()
        self._running: deque[tuple[Segment, Future[list[Heard]]]] = deque()

    def submit(self, segment: Segment) -> None:
        self.oldest = self.oldest or segment
        self._waiting.append(segment)
        if self._is_due():
            self._start()

    def collect(self) -> list[Heard]:
        """What is ready, in the order submitted."""
        return self._wait(leaving=0)

    def finish(self) -> list[Heard]:
        while self._waiting:
            self._start()
        return self._wait(leaving=0) + self.transcriber.transcribe([], last=True)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _is_due(self) -> bool:
        return True

    def _start(self) -> None:
        batch = [self._waiting.popleft()]
        while self._waiting and _length(batch) < _BATCH:
            batch.append(self._waiting.popleft())
        self._running.append((batch[0], self._worker.submit(self.transcriber.transcribe, batch)))

    def _wait(self, *, leaving: int) -> list[Heard]:
        heard = []
        while len(self._running) > leaving:
            heard += self._running.popleft()[1].result()
        self.oldest = self._running[0][0] if self._running else next(iter(self._waiting), None)
        return heard


class BatchScheduler(Scheduler):
    """Full batches only, so the same audio gives the same batches. One runs while the next is gathered."""

    def collect(self) -> list[Heard]:
        return self._wait(leaving=1)

    def _is_due(self) -> bool:
        return _length(self._waiting) >= _BATCH


class LiveScheduler(Scheduler):
    """Whisper takes whatever is waiting as soon as it is free, so under load it batches and catches up."""

    def __init__(self, transcriber: Transcriber, wake: threading.Event) -> None:
        super().__init__(transcriber)
        self._wake = wake

    def collect(self) -> list[Heard]:
        # Past a full batch, the audio still to come can wait on the disk rather than here.
        ready = self._running and (self._running[0][1].done() or _length(self._waiting) > _BATCH)
        heard = self._wait(leaving=0) if ready else []
        if self._waiting and self._is_due():
            self._start()
        return heard

    def _is_due(self) -> bool:
        return not self._running

    def _start(self) -> None:
        super()._start()
        self._running[-1][1].add_done_callback(lambda _: self._wake.set())


def _length(segments: Iterable[Segment]) -> int:
    return sum(len(segment.audio) for segment in segments)
