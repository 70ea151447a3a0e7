"""Print a session's events to a pipe or a file, as JSON or as plain lines."""

import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

from rich.console import Console

from asd_stream.streamer.events.base import Event, Role
from asd_stream.streamer.events.capture import Alarm, SessionEnded
from asd_stream.streamer.events.transcript import Relabelled, Utterance
from asd_stream.streamer.storage.log import LogReader
from asd_stream.streamer.storage.log_file import LogFile
from asd_stream.streamer.storage.report import clock
from asd_stream.terminal.formatting import estimates_panel, role_text, words_text


class BackgroundPrinter:
    """Prints from a thread of its own, so a reader that has stopped, such as `less`, never holds up the session."""

    def __init__(self, lines: LogFile, *, as_json: bool) -> None:
        self._lines, self._as_json = lines, as_json
        self._grown, self._ending = threading.Event(), False
        lines.watchers.add(self._grown.set)
        self._thread = threading.Thread(target=self._print, name="printer", daemon=True)
        self._thread.start()

    def finish(self, patience_s: float | None = None) -> None:
        """Wait until the reader has taken everything or has gone, or for `patience_s`."""
        self._ending = True
        self._grown.set()
        self._thread.join(patience_s)

    def _print(self) -> None:
        texts = _json_texts(self._lines) if self._as_json else _plain_texts(self._lines)
        # A file of its own, since Python aborts at exit if a thread is stuck in a write to sys.stdout.
        with suppress(OSError), open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as out:
            while True:
                ending = self._ending
                self._grown.clear()
                out.write(next(texts))
                out.flush()
                if ending:
                    return
                self._grown.wait()


def _json_texts(lines: LogFile) -> Iterator[str]:
    """Each is the text of all that has been logged since the one before."""
    printed = 0
    while True:
        first, printed = printed, len(lines)
        yield lines.between(first, printed).decode()


def _plain_texts(lines: LogFile) -> Iterator[str]:
    """As `_json_texts`. An utterance whose role or text changes is printed again."""
    reader, printed = LogReader(lines), dict[int, tuple[Role, str]]()

    def line(utterance: Utterance) -> str:
        if printed.get(utterance.id) == (utterance.role, utterance.text):
            return ""
        revised = "  (revised)" if utterance.id in printed else ""
        printed[utterance.id] = utterance.role, utterance.text
        return f"{clock(utterance.start_s)}  {role_text(utterance):6}  {words_text(utterance)}{revised}\n"

    def text_of(event: Event) -> str:
        match event:
            case Utterance():
                return line(event)
            case Relabelled():
                return "".join(line(reader.state.transcript.by_id[each.id]) for each in event.labels)
            case Alarm():
                return f"{clock(event.at_s)}  {event.message}\n"
            case SessionEnded() if reader.state.estimates.latest:
                console = Console(width=100, color_system=None)
                with console.capture() as captured:
                    console.print(estimates_panel(reader.state))
                return captured.get()
        return ""

    while True:
        yield "".join(map(text_of, reader.new_events()))
