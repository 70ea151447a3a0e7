"""Build a session folder to one side, and swap it in. A kill at any moment leaves the old one or the new."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

WORK = ".work"


class Stage:
    """The place, in the study's `.work` folder, where one session's new version is built."""

    def __init__(self, target: Path) -> None:
        self._target, self._place = target, target.parent / WORK / target.name
        self.new, self._old = self._place / "new", self._place / "old"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Waits for any other holder, such as a worker that a scheduler gave up for dead."""
        self._place.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(self._place / "lock"):
            self._settle()
            try:
                yield
            finally:
                self._settle()

    def swap(self) -> None:
        if self._target.exists():
            self._target.rename(self._old)
        self.new.rename(self._target)

    def _settle(self) -> None:
        if self._old.exists() and not self._target.exists():
            self._old.rename(self._target)
        if self._old.exists():
            for path in list(self._old.iterdir()):  # Whatever a person has put in the folder.
                if not (self._target / path.name).exists():
                    path.rename(self._target / path.name)
        for leftover in (self._old, self.new):
            if leftover.exists():
                shutil.rmtree(leftover)


def clear_stages(study: Path) -> None:
    """Put back what a killed run had moved aside, and erase what it had half made."""
    for place in (study / WORK).glob("*"):
        with Stage(study / place.name).held():
            pass
    shutil.rmtree(study / WORK, ignore_errors=True)
