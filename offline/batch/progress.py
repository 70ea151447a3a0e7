"""Show how far a batch has come, and the time left, on stderr."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from asd_stream.offline.batch.worker import Outcome

_WORDING = {
    "done": "done",
    "reworded": "transcribed again, keeping its corrections",
    "scored": "updated, with no transcribing",
    "kept": "kept as it was, since a person has corrected it. To redo it, move its folder out of the study",
}


class Meter:
    """A line for each session and, in a terminal, a bar. Costs are in any one unit."""

    def __init__(self, costs: list[float], title: str) -> None:
        self._count, self._total = len(costs), sum(costs) or 1
        self._finished, self._spent, self._began = 0, 0.0, time.monotonic()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._line = self._bar.add_task("", total=self._total)

    def __enter__(self) -> Self:
        self._bar.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, cost: float, share: float) -> None:
        """The session in hand is this far along."""
        spent = self._spent + cost * min(1, share)
        self._bar.update(self._line, completed=spent, description=self._left(spent))

    def finish(self, outcome: Outcome, cost: float) -> None:
        self._finished, self._spent = self._finished + 1, self._spent + cost
        self.advance(0, 0)
        name = outcome.folder.name if outcome.folder else outcome.job.name
        said = _WORDING.get(outcome.status) or f"FAILED: {(outcome.error or '').rstrip('.')}"
        left = self._left(self._spent) if self._finished < self._count else ""
        self._console.print(f"[{self._finished}/{self._count}] {name}: {said}. {left}".rstrip())

    def _left(self, spent: float) -> str:
        if not spent:
            return ""
        seconds = (time.monotonic() - self._began) * max(0, self._total - spent) / spent
        amount, unit = (
            (seconds, "s") if seconds < 90 else (seconds / 60, "min") if seconds < 5400 else (seconds / 3600, "h")
        )
        return f"About {amount:.{int(unit == 'h')}f} {unit} left."
