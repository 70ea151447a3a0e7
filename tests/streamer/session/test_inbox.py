"""The owner's queue."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from asd_stream.streamer.session.inbox import Inbox


def test_the_owner_does_all_the_work_in_order_even_while_it_waits():
    inbox, done = Inbox(), []

    def send():
        for number in range(100):
            inbox.post(lambda number=number: done.append((number, threading.current_thread())))
        with pytest.raises(ZeroDivisionError):
            inbox.call(lambda: 1 / 0)
        return inbox.call(lambda: len(done))

    assert inbox.offload(send) == 100
    assert done == [(number, threading.current_thread()) for number in range(100)]


def test_a_wake_that_comes_while_the_owner_is_busy_still_ends_its_next_wait():
    inbox = Inbox()
    inbox.wake()
    inbox.serve()
    inbox.post(partial((done := []).append, "served"))
    inbox.serve(math.inf)
    assert done == ["served"]


def test_closing_refuses_the_calls_that_wait_and_those_that_come_later():
    inbox, done = Inbox(), []
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(inbox.call, partial(done.append, "early"))]
        time.sleep(0.05)
        inbox.close()
        calls.append(threads.submit(inbox.call, partial(done.append, "late")))
    assert (["is closed" in str(each.exception()) for each in calls], done) == ([True, True], [])
