"""When the recogniser runs, and on how much. This is all that differs between live, batch and pushed audio."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from asd_stream.models.audio import to_samples
from asd_stream.streamer.asr.transcription import Transcribed, Transcriber
from asd_stream.streamer.segmenting.segment import Segment

_BATCH = to_samples(30)
_REMEMBERED = 8  # How many of the latest segments are kept as context for those to come.
_DRAFT_EVERY = to_samples(2.4)
_RESTED = to_samples(4)  # Drafts wait this long after a segment's end, so that they do not delay quick replies.


WaitFor = Callable[[Future[list[Transcribed]]], list[Transcribed]]


class Scheduler:
    """Runs the recogniser on worker threads. This one, for pushed samples, transcribes each segment alone and at once.

    Whenever it needs a worker's result, it calls `wait_for`, in which a session's owner goes on taking commands.
    """

    def __init__(self, transcriber: Transcriber, wait_for: WaitFor = Future.result) -> None:
        self.transcriber, self._wait_for = transcriber, wait_for
        self.oldest: Segment | None = None
        """The first segment that has not been returned."""
        # The extra thread has the next call ready, so that no worker waits for Python.
        self._workers = ThreadPoolExecutor(transcriber.recogniser.workers + 1, "recogniser")
        self._waiting: deque[Segment] = deque()
        self._running: deque[tuple[Segment, Future[list[Transcribed]]]] = deque()
        self._earlier: deque[Segment] = deque(maxlen=_REMEMBERED)

    def submit(self, segment: Segment) -> None:
        self.oldest = self.oldest or segment
        self._waiting.append(segment)
        if self._is_due():
            self._start(_BATCH)

    def collect(self) -> list[Transcribed]:
        """What is ready, in the order submitted."""
        return self._wait(leaving=0)

    def draft(self, start: int, now: int, so_far: Callable[[], Segment | None]) -> Transcribed | None:
        """The first words of the segment that has been open since `start`, if there was time for them."""
        return None

    def finish(self) -> Iterator[Transcribed]:
        """Each batch as it is ready, so that its analysis runs beside the recogniser's work on the next."""
        share = min(_BATCH, _length(self._waiting) // 2)
        while self._waiting:
            self._start(share)
        while self._running:
            yield from self._wait(leaving=len(self._running) - 1)
        yield from self._wait_for(self._transcribe([], last=True))

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)

    def _is_due(self) -> bool:
        return True

    def _start(self, samples: int) -> None:
        batch = [self._waiting.popleft()]
        while self._waiting and _length(batch) < samples:
            batch.append(self._waiting.popleft())
        if not self.transcriber.language:
            for _, running in self._running:  # Until the language is settled, calls must not overlap.
                self._wait_for(running)
        self._running.append((batch[0], self._transcribe(batch)))
        self._earlier += batch

    def _transcribe(self, segments: list[Segment], *, last: bool = False) -> Future[list[Transcribed]]:
        return self._workers.submit(self.transcriber.transcribe, segments, tuple(self._earlier), last=last)

    def _wait(self, *, leaving: int) -> list[Transcribed]:
        """The results of all but the latest `leaving` batches."""
        heard = []
        while len(self._running) > leaving:
            heard += self._wait_for(self._running.popleft()[1])
        self.oldest = self._running[0][0] if self._running else next(iter(self._waiting), None)
        return heard


class BatchScheduler(Scheduler):
    """For files. It starts only full batches, so the same audio gives the same words however many workers there are."""

    def collect(self) -> list[Transcribed]:
        return self._wait(leaving=3)

    def _is_due(self) -> bool:
        return _length(self._waiting) >= _BATCH


class LiveScheduler(Scheduler):
    """For live audio. A free worker takes whatever is waiting, so under load it batches and catches up."""

    def __init__(self, transcriber: Transcriber, wait_for: WaitFor, wake: Callable[[], None]) -> None:
        """A worker calls `wake` when it has a result for `collect`."""
        super().__init__(transcriber, wait_for)
        self._wake = wake
        self._drafting: tuple[Segment, Future[list[Transcribed]]] | None = None
        self._drafted: Transcribed | None = None

    def collect(self) -> list[Transcribed]:
        # With a full batch already waiting, block: further audio then waits on the disk, and not in memory.
        heard = []
        while self._running and (self._running[0][1].done() or _length(self._waiting) > _BATCH):
            heard += self._wait(leaving=len(self._running) - 1)
            self._start_due()
        return heard

    def _start_due(self) -> None:
        while self._waiting and self._is_due():
            self._start(_BATCH)

    def draft(self, start: int, now: int, so_far: Callable[[], Segment | None]) -> Transcribed | None:
        if self._drafted and self._drafted.segment.start != start:
            self._drafted = None
        if self._drafting and self._drafting[1].done():
            (drafted, future), self._drafting = self._drafting, None
            if drafted.start == start:
                [heard], kept = future.result(), self._drafted.words[:-1] if self._drafted else ()
                self._drafted = Transcribed(drafted, kept + heard.words, heard.language)
            return self._drafted
        rested = not self._earlier or now >= self._earlier[-1].end + _RESTED
        idle = self.transcriber.language and not self._drafting and not self.oldest
        since = self._drafted.segment.end if self._drafted else start
        if rested and idle and now >= since + _DRAFT_EVERY and (whole := so_far()):
            # Only what is new is heard, from the last word drafted, which may have been cut short.
            since = to_samples(self._drafted.words[-1].start_s) if self._drafted and self._drafted.words else since
            new = replace(whole, start=since, audio=whole.unpadded[since - start :], lead=0)
            self._drafting = whole, self._transcribe([new])
        return None

    def _is_due(self) -> bool:
        return len(self._running) < (self.transcriber.recogniser.workers if self.transcriber.language else 1)

    def _transcribe(self, segments: list[Segment], *, last: bool = False) -> Future[list[Transcribed]]:
        running = super()._transcribe(segments, last=last)
        running.add_done_callback(lambda _: self._wake())
        return running


def _length(segments: Iterable[Segment]) -> int:
    return sum(len(segment.audio) for segment in segments)
