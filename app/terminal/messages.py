"""Messages for the person at the terminal."""

import sys
from contextlib import suppress


def say(message: str) -> None:
    """To stderr, which may be a terminal that has since been closed."""
    with suppress(OSError):
        print(message, file=sys.stderr)
