"""The fault log: tracebacks of errors that are asd-stream's own, in a file that is safe to send with a bug report."""

import logging
import os
import platform
import threading
import traceback
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path

from asd_stream.models.errors import AsdStreamError, first_line

_MOST_BYTES = 1_000_000  # In the file, and in the one older file that is kept.
_WRITING = threading.Lock()


def fault_log_path() -> Path:
    return Path(os.environ.get("ASD_STREAM_LOG") or user_log_path("asd-stream") / "faults.log")


def explain(error: BaseException) -> str:
    """One line for the user. An error that they cannot mend is ours, and its traceback goes to the fault log."""
    if isinstance(error, AsdStreamError | OSError):
        return first_line(error).rstrip(".")
    message = f"{type(error).__name__}: {first_line(error).rstrip('.')}. This is a fault in asd-stream"
    try:
        return f"{message}, and its details are in {_write(error)}"
    except OSError:
        return message


def _write(error: BaseException) -> Path:
    heading = (
        f"{datetime.now().astimezone().isoformat(timespec='seconds')}  asd-stream {version('asd-stream')}, "
        f"Python {platform.python_version()}, {platform.platform()}, thread {threading.current_thread().name}\n"
    )
    path = fault_log_path()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with _WRITING, closing(RotatingFileHandler(path, maxBytes=_MOST_BYTES, backupCount=1, encoding="utf-8")) as file:
        file.emit(logging.makeLogRecord({"msg": heading + "".join(_tracebacks(error, set()))}))
    return path


def _tracebacks(error: BaseException, seen: set[int]) -> Iterator[str]:
    """The lines of code and the exceptions' types, causes first.

    An exception's message is never written: a KeyError or a validation error can quote what a child said.
    """
    seen.add(id(error))
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for cause in (error.__cause__ or error.__context__, *members):
        if cause and id(cause) not in seen:
            yield from _tracebacks(cause, seen)
            yield "which led to:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield f"{type(error).__module__}.{type(error).__qualname__}\n"
