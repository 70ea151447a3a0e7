"""What Ctrl-C, `kill` and a closed terminal do to a command that holds a session."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def handling_signals(on_interrupt: Callable[[], None], on_terminate: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C calls `on_interrupt`, and a second raises KeyboardInterrupt.

    `kill` or a closed terminal calls `on_terminate`. Nobody may be watching then, so the program must go on to exit.
    """
    terminals = [stream.fileno() for stream in (sys.stdout, sys.stderr) if stream.isatty()]

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        on_interrupt()

    def terminate(*_: object) -> None:
        for descriptor in terminals:
            if not os.isatty(descriptor):  # It has been closed, and every write to it would fail.
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        on_terminate()

    handlers = {signal.SIGINT: interrupt}
    # One that is ignored stays so: that is how nohup asks a program to outlive its terminal.
    handlers |= {number: terminate for number in _TERMINATING if signal.getsignal(number) != signal.SIG_IGN}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def wait_for_signal(announce: Callable[[], None]) -> None:
    """Call `announce` once signals are being handled, and sleep until any comes."""
    received: list[bool] = []
    with handling_signals(partial(received.append, True), partial(received.append, True)):
        announce()
        while not received:
            time.sleep(0.1)
