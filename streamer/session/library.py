"""A folder of sessions under review. Each is opened when somebody first asks for it."""

import json
import threading
from pathlib import Path
from typing import Any

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.streamer.events.commands import Blinded
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.web.routes import Served

_LISTED = ("participant", "visit", "age", "duration_s", "synthetic", "measures", "corrected", "quality")


class SessionLibrary:
    def __init__(self, root: Path, again: Settings | None = None, *, blind: bool = False) -> None:
        self.root, self._again, self._blind = root, again, blind
        self._opened: dict[str, Review] = {}
        self._lock = threading.Lock()
        if not self._folders():
            raise InputError(f"{root} is not a session folder, and holds none.")

    def rows(self) -> list[dict[str, Any]]:
        """They hold no estimates, so the list sways nobody."""
        return [_row(name, path) for name, path in self._folders().items()]

    def open(self, name: str) -> Served:
        """`name` is looked up among the sessions found, and never made into a path."""
        with self._lock:
            if name not in self._opened:
                if (path := self._folders().get(name)) is None:
                    raise InputError("There is no such session in this folder.")
                self._opened[name] = Review.open(path, self._again)
                if self._blind:
                    self._opened[name].submit(Blinded())
            review = self._opened[name]
        return Served(review.log, review.folder, review.submit, reviewing=True)

    def close(self) -> None:
        for review in self._opened.values():
            review.close()

    def _folders(self) -> dict[str, Path]:
        root = self.root.resolve()
        found = sorted(each.parent for each in root.rglob("session.json") if each.resolve().is_relative_to(root))
        return {path.relative_to(root).as_posix(): path for path in found}


def _row(name: str, path: Path) -> dict[str, Any]:
    row: dict[str, Any] = {"name": name}
    try:
        folder = SessionFolder.open(path)
        row["created"] = folder.description().get("created")
        summary = json.loads(folder.summary.read_bytes())
        return row | {key: summary[key] for key in _LISTED}
    except FileNotFoundError:
        return row | {"problem": "Not finished"}
    except AsdStreamError as error:
        return row | {"problem": "Cannot be opened", "cause": str(error)}
    except (OSError, ValueError, KeyError, TypeError):
        return row | {"problem": "Cannot be read"}
