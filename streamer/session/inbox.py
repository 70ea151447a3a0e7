"""The queue through which every other thread reaches a session's owner."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import TypeVar

from asd_stream.models.errors import InputError

Answer = TypeVar("Answer")

_LONGEST_SLEEP_S = 0.5  # On Windows, Ctrl-C does not interrupt a wait on a queue.


class Inbox:
    """Other threads put work in, and the owner does it, in order, between its own steps.

    The owner never waits anywhere else. When it needs a slow result, such as a model or a batch of words, it waits
    here, and so goes on taking commands and logging levels and alarms meanwhile.
    """

    def __init__(self) -> None:
        self.owner = threading.current_thread()
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._accepting = threading.Lock()  # Keeps work from slipping in behind `close`.
        self._closed = self._woken = False

    # For any thread.

    def post(self, work: Callable[[], None]) -> None:
        """Never waits, so capture can use it. Once the inbox is closed, the work is dropped."""
        self._queue.put(lambda: None if self._closed else work())

    def call(self, work: Callable[[], Answer]) -> Answer:
        """Wait until the owner has done the work, and return its result or raise its error."""
        future: Future[Answer] = Future()
        with self._accepting:
            queued = not self._closed and threading.current_thread() is not self.owner
            if queued:
                self._queue.put(lambda: self._answer(work, future))
        if not queued:
            self._answer(work, future)
        return future.result()

    def wake(self) -> None:
        """End the owner's wait in `serve`. A signal handler may call it, since a SimpleQueue is reentrant."""
        self._queue.put(self._note_woken)

    # For the owner.

    def serve(self, wait_s: float = 0) -> None:
        """Do the work that has come, and what comes in the next `wait_s`. A `call` or a `wake` ends the wait early."""
        deadline = time.monotonic() + wait_s
        while not self._woken and (left_s := deadline - time.monotonic()) > 0:
            self._do_next(left_s)
        for _ in range(self._queue.qsize()):
            self._do_next(0)
        if wait_s:
            self._woken = False

    def wait_for(self, future: Future[Answer]) -> Answer:
        """Serve until the future is done, and return its result."""
        future.add_done_callback(lambda _: self._queue.put(lambda: None))
        while not future.done():
            self._do_next(_LONGEST_SLEEP_S)
        return future.result()

    def offload(self, work: Callable[[], Answer]) -> Answer:
        """Do slow work on a helper thread, and serve meanwhile. The work must not touch the session."""
        future: Future[Answer] = Future()
        threading.Thread(target=_settle, args=(future, work), name="helper", daemon=True).start()
        return self.wait_for(future)

    def close(self) -> None:
        """Refuse the calls that are waiting, and all later ones."""
        with self._accepting:
            self._closed = True
        self.serve()

    def _do_next(self, wait_s: float) -> None:
        try:
            work = self._queue.get(timeout=min(wait_s, _LONGEST_SLEEP_S))
        except Empty:
            return
        work()

    def _answer(self, work: Callable[[], Answer], future: Future[Answer]) -> None:
        self._note_woken()
        try:
            if not self._closed:
                _settle(future, work)
        finally:
            if not future.done():  # The inbox is closed, or Ctrl-C has interrupted the work.
                future.set_exception(InputError("The session is closed. Open it with asd-stream review."))

    def _note_woken(self) -> None:
        self._woken = True


def _settle(future: Future[Answer], work: Callable[[], Answer]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
