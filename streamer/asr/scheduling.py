"""When the recogniser runs, and on how much. This is all that differs between live, batch and pushed audio."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from asd_stream.models.audio import to_samples
from asd_stream.streamer.asr.connecting import first_stretch, length_of
from asd_stream.streamer.asr.transcription import Transcribed, Transcriber
from asd_stream.streamer.segmenting.segment import Segment

_REMEMBERED = 8  # How many of the latest segments are kept as context for those to come.
_SILENCE = to_samples(15)  # After this, what was said is settled, though it does not fill a stretch.
_SMALL_JOB, _LARGE_JOB = 1.8, 3.6  # In stretches, which cost less when several are decoded together.
_MOST_SEGMENTS = 100  # In one job. Sounds with no words fill no stretch, and must not wait for ever.
_DRAFT_EVERY = to_samples(2.4)
_RESTED = to_samples(4)  # Drafts wait this long after a segment's end, so that they do not delay quick replies.


WaitFor = Callable[[Future[list[Transcribed]]], list[Transcribed]]


@dataclass(frozen=True)
class _Job:
    """Segments that have gone to a worker for their first words."""

    segments: Sequence[Segment]
    settles: bool
    result: Future[list[Transcribed]]


class Scheduler:
    """Runs the recogniser on worker threads, in two passes. This one, for pushed samples, waits for each.

    The first pass hears each segment at once and by itself. The second hears whole stretches of them, and returns them
    again. Whenever it needs a worker's result, it calls `wait_for`, in which a session's owner goes on taking commands.
    """

    def __init__(self, transcriber: Transcriber, wait_for: WaitFor = Future.result) -> None:
        self._transcriber, self._wait_for = transcriber, wait_for
        self.oldest: Segment | None = None
        """The first segment that has not been returned."""
        # The extra thread has the next call ready, so that no worker waits for Python.
        self._workers = ThreadPoolExecutor(transcriber.recognisers.workers + 1, "recogniser")
        self._waiting: list[Segment] = []
        self._running: deque[_Job] = deque()
        self._unsettled: list[Segment] = []
        self._earlier: deque[Segment] = deque(maxlen=_REMEMBERED)

    def submit(self, segment: Segment) -> None:
        self.oldest = self.oldest or segment
        self._waiting.append(segment)

    def collect(self, clock: int = 0) -> list[Transcribed]:
        """What is ready. A segment comes first in the order submitted. None that is to come starts before `clock`."""
        heard = []
        while self._waiting:
            self._start(1, settle=False)
            heard += self._take()
            heard += self._settled(self._waiting[0].start if self._waiting else clock)
        return [*heard, *self._settled(clock)]

    def draft(self, start: int, now: int, so_far: Callable[[], Segment | None]) -> Transcribed | None:
        """The first words of the segment that has been open since `start`, if there was time for them."""
        return None

    def finish(self) -> Iterator[Transcribed]:
        """Each job's results as they are ready, so that their analysis runs beside the recogniser's work."""
        while not all(job.settles for job in self._running):
            yield from self._take()
        self._waiting[:0], self._unsettled = self._unsettled, []
        # Two halves keep both workers busy.
        share = max(self._transcriber.stretch, length_of(self._waiting) * 3 // 5)
        while self._waiting:
            self._start(self._first_job(self._waiting, min(share, 3 * self._transcriber.stretch)), settle=True)
        while self._running:
            yield from self._take()

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)

    def _start(self, count: int, *, settle: bool) -> None:
        segments, self._waiting = self._waiting[:count], self._waiting[count:]
        self._running.append(_Job(segments, settle, self._run(segments, settle=settle)))
        self._earlier += segments

    def _run(self, segments: Sequence[Segment], *, settle: bool) -> Future[list[Transcribed]]:
        earlier = [each for each in self._earlier if each not in segments]
        return self._workers.submit(self._transcriber.job(segments, earlier, settle=settle))

    def _take(self) -> list[Transcribed]:
        """The results of the oldest job."""
        job = self._running.popleft()
        heard = self._transcriber.note(self._wait_for(job.result))
        self._unsettled += [] if job.settles else [each for each in job.segments if not each.wordless]
        self.oldest = self._running[0].segments[0] if self._running else next(iter(self._waiting), None)
        return heard

    def _settled(self, clock: int) -> Iterator[Transcribed]:
        """Run the second pass on all that is due, and wait for it."""
        while due := self._due_to_settle(clock):
            yield from self._transcriber.note(self._wait_for(self._run(due, settle=True)))

    def _due_to_settle(self, clock: int) -> list[Segment]:
        """Take the first of the unsettled segments, once they fill a job or a silence has ended them."""
        unsettled, size = self._unsettled, int(_SMALL_JOB * self._transcriber.stretch)
        if not unsettled or (length_of(unsettled) <= size and clock < unsettled[-1].end + _SILENCE):
            return []
        count = self._first_job(unsettled, size)
        self._unsettled = unsettled[count:]
        return unsettled[:count]

    def _first_job(self, segments: Sequence[Segment], longest: int) -> int:
        return first_stretch(segments[:_MOST_SEGMENTS], longest, longest - self._transcriber.stretch / 3)


class BatchScheduler(Scheduler):
    """For files, which need only the second pass. The same audio gives the same jobs however many workers there are."""

    _started = 0

    def submit(self, segment: Segment) -> None:
        super().submit(segment)
        # The first jobs are small, so that the workers start soon.
        size = int(min(_LARGE_JOB, _SMALL_JOB + 0.6 * max(0, self._started - 1)) * self._transcriber.stretch)
        if length_of(self._waiting) > size or len(self._waiting) >= _MOST_SEGMENTS:
            self._start(self._first_job(self._waiting, size), settle=True)
            self._started += 1

    def collect(self, clock: int = 0) -> list[Transcribed]:
        return [each for _ in range(len(self._running) - 3) for each in self._take()]


class LiveScheduler(Scheduler):
    """For live audio. The first pass never waits for the second. Behind by a stretch, it skips the first."""

    def __init__(self, transcriber: Transcriber, wait_for: WaitFor, wake: Callable[[], None]) -> None:
        """A worker calls `wake` when it has a result for `collect`."""
        super().__init__(transcriber, wait_for)
        self._wake = wake
        self._settling: Future[list[Transcribed]] | None = None
        self._drafting: tuple[Segment, Future[list[Transcribed]]] | None = None
        self._drafted: Transcribed | None = None

    def submit(self, segment: Segment) -> None:
        super().submit(segment)
        self._start_due()

    def collect(self, clock: int = 0) -> list[Transcribed]:
        heard = []
        # With this much already waiting, block: further audio then waits on the disk, and not in memory.
        while self._running and (self._running[0].result.done() or self._is_behind(stretches=2)):
            heard += self._take()
            self._start_due()
        if self._settling and (self._settling.done() or length_of(self._unsettled) > 6 * self._transcriber.stretch):
            heard += self._take_settled()
        if not self._settling and (due := self._due_to_settle(self.oldest.start if self.oldest else clock)):
            self._settling = self._run(due, settle=True)
        return heard

    def draft(self, start: int, now: int, so_far: Callable[[], Segment | None]) -> Transcribed | None:
        if self._drafted and self._drafted.segment.start != start:
            self._drafted = None
        if self._drafting and self._drafting[1].done():
            (drafted, future), self._drafting = self._drafting, None
            if drafted.start == start:
                [heard], kept = future.result(), self._drafted.words[:-1] if self._drafted else ()
                self._drafted = Transcribed(drafted, kept + heard.words)
            return self._drafted
        rested = not self._earlier or now >= self._earlier[-1].end + _RESTED
        idle = not self._drafting and not self.oldest and not self._settling
        since = self._drafted.segment.end if self._drafted else start
        if rested and idle and now >= since + _DRAFT_EVERY and (whole := so_far()):
            # Only what is new is heard, from the last word drafted, which may have been cut short.
            since = to_samples(self._drafted.words[-1].start_s) if self._drafted and self._drafted.words else since
            new = replace(whole, start=since, audio=whole.unpadded[since - start :], lead=0)
            self._drafting = whole, self._run([new], settle=False)
        return None

    def finish(self) -> Iterator[Transcribed]:
        yield from super().finish()
        yield from self._take_settled()

    def _take_settled(self) -> list[Transcribed]:
        settling, self._settling = self._settling, None
        return self._transcriber.note(self._wait_for(settling)) if settling else []

    def _is_behind(self, *, stretches: int) -> bool:
        too_many = len(self._waiting) >= _MOST_SEGMENTS
        return too_many or length_of(self._waiting) > stretches * self._transcriber.stretch

    def _start_due(self) -> None:
        while self._waiting and len(self._running) < self._transcriber.recognisers.workers:
            count = self._first_job(self._waiting, 2 * self._transcriber.stretch)
            self._start(count, settle=self._is_behind(stretches=1))

    def _run(self, segments: Sequence[Segment], *, settle: bool) -> Future[list[Transcribed]]:
        running = super()._run(segments, settle=settle)
        running.add_done_callback(lambda _: self._wake())
        return running
