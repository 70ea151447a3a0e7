"""Progress bars for the long steps, on a terminal only."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Step = TypeVar("Step")


def tracked(steps: Sequence[Step], label: str | None) -> Iterable[Step]:
    console = Console(stderr=True)
    return track(steps, label, console=console, transient=True) if label and console.is_terminal else steps
