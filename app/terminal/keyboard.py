"""Read what is typed under the live view, whose redrawing would wipe the terminal's own echo."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_CURSOR_KEY = re.compile(r"\x1b[\[O][\d;]*[A-Za-z~]")


class Keyboard:
    """Gathers keys into lines, on a thread of its own, and gives each finished line to `on_line`."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self.typed = ""
        """Since the last Enter. Windows gives only whole lines, so there it stays empty."""
        self._on_line = on_line

    def press(self, keys: str) -> None:
        for key in _CURSOR_KEY.sub("", keys):
            if key == "\n":
                line, self.typed = self.typed.strip().lower(), ""
                if line:
                    self._on_line(line)
            elif key in "\b\x7f":
                self.typed = self.typed[:-1]
            elif key.isprintable():
                self.typed += key

    @contextmanager
    def listening(self) -> Iterator[None]:
        with _key_by_key():
            threading.Thread(target=self._read, daemon=True).start()
            yield

    def _read(self) -> None:
        # Unbuffered, since a daemon thread that holds the lock of sys.stdin aborts Python's exit.
        with suppress(OSError):
            while keys := os.read(sys.stdin.fileno(), 1024):
                self.press(keys.decode(errors="replace"))


@contextmanager
def _key_by_key() -> Iterator[None]:
    if sys.platform == "win32":
        yield
    else:
        import termios
        import tty

        before = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        try:
            yield
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
