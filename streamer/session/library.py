"""A folder of sessions under review. A session is open only while somebody is using it."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.streamer.events.commands import Blinded
from asd_stream.streamer.participants import Spellings
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import INFO, SessionFolder

_LISTED = ("participant", "visit", "age", "duration_s", "synthetic", "measures", "corrected", "quality")
_GRACE_S = 2  # A page's requests, and a reload, follow each other closely. The session stays open between them.
_MOST_UNUSED = 2


@dataclass
class _Opened:
    review: Review
    users: int = 0
    unused_since: float = 0


class SessionLibrary:
    """Opens each session when a page asks for it, and closes it soon after the last page has left.

    An open session holds its folder's lock, several files and some memory, so they must not pile up.
    """

    def __init__(self, root: Path, again: Settings | None = None, *, blind: bool = False) -> None:
        self.root, self._again = root, again
        self._blind, self._seen = blind, set[str]()
        self._opened: dict[str, _Opened] = {}
        self._lock = threading.Lock()  # For `_opened`. Each session in it has an owner of its own.
        self._closed = threading.Event()
        if not self._folders():
            raise InputError(f"{root} is not a session folder, and holds none.")
        threading.Thread(target=self._close_unused_sessions, name="library", daemon=True).start()

    def rows(self) -> list[dict[str, Any]]:
        """A row for each session. They hold no estimates, so the list sways nobody."""
        rows, spellings = [_row(name, path) for name, path in self._folders().items()], Spellings()
        return [row | {"participant": spellings.of(code)} if (code := row.get("participant")) else row for row in rows]

    @contextmanager
    def borrow(self, name: str) -> Iterator[SessionHandle]:
        """`name` is looked up among the sessions found, and never made into a path."""
        with self._lock:
            opened = self._opened.get(name) or self._open(name)
            opened.users += 1
        try:
            yield opened.review.handle
        finally:
            with self._lock:
                opened.users, opened.unused_since = opened.users - 1, time.monotonic()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._close(list(self._opened))

    def _open(self, name: str) -> _Opened:
        if self._closed.is_set() or (path := self._folders().get(name)) is None:
            raise InputError("There is no such session in this folder.")
        self._close(self._unused()[:-_MOST_UNUSED])
        self._opened[name] = opened = _Opened(Review.open(path, self._again))
        if self._blind and name not in self._seen:  # Only once, so that a reveal outlasts closing the page.
            opened.review.submit(Blinded())
        self._seen.add(name)
        return opened

    def _unused(self) -> list[str]:
        """The open sessions that nobody is using, the longest unused first. Transcribing again counts as a use."""
        names = [name for name, each in self._opened.items() if not each.users and not each.review.transcribing]
        return sorted(names, key=lambda name: self._opened[name].unused_since)

    def _close_unused_sessions(self) -> None:
        while not self._closed.wait(_GRACE_S / 4):
            with self._lock:
                before = time.monotonic() - _GRACE_S
                unused = ((name, self._opened[name]) for name in self._unused())
                self._close([name for name, each in unused if each.unused_since < before and each.review.idle])

    def _close(self, names: list[str]) -> None:
        for name in names:
            self._opened.pop(name).review.close()

    def _folders(self) -> dict[str, Path]:
        root = self.root.resolve()
        found = sorted(each.parent for each in root.rglob(INFO) if each.resolve().is_relative_to(root))
        return {path.relative_to(root).as_posix(): path for path in found}


def _row(name: str, path: Path) -> dict[str, Any]:
    row: dict[str, Any] = {"name": name}
    try:
        folder = SessionFolder.open(path)
        row["created"] = folder.info().created
        summary = json.loads(folder.summary.read_bytes())
        return row | {key: summary[key] for key in _LISTED}
    except FileNotFoundError:
        return row | {"problem": "Not finished"}
    except AsdStreamError as error:
        return row | {"problem": "Cannot be opened", "cause": str(error)}
    except (OSError, ValueError, KeyError, TypeError):
        return row | {"problem": "Cannot be read"}
