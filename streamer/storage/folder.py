"""The session folder: where each file lies, and the one checked way to open it."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import ValidationError

from asd_stream.models.errors import InputError
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.files import write_json
from asd_stream.streamer.storage.info import FORMAT_VERSION, SessionInfo
from asd_stream.streamer.storage.log import read_events

INFO = "session.json"


def is_session(path: Path) -> bool:
    """Whether the folder claims to be a session. `SessionFolder.open` checks the claim."""
    return (path / INFO).is_file()


class SessionFolder:
    """A session's files, for reading. Get one from `open` or `create`. To change a session, use a `SessionStore`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.events = path / "events.jsonl"
        self.evidence = path / "evidence.sqlite"
        self.audio = path / "audio.wav"
        self.summary = path / "summary.json"
        self.codes = path / "codes.json"

    @classmethod
    def create(cls, path: Path | None) -> Self:
        """A new folder that only its owner can read: `path`, if that is free, or `sessions/<date-time>`."""
        try:
            if path is None:
                stem = Path("sessions", f"{datetime.now():%Y-%m-%d-%H%M%S}")
                free = (Path(f"{stem}-{n}") if n > 1 else stem for n in count(1))
                path = next(each for each in free if not each.exists())
            path.mkdir(0o700, parents=True, exist_ok=True)
            if any(path.iterdir()):
                raise FileExistsError
            path.chmod(0o700)
            folder = cls(path)
            folder.events.touch(exist_ok=False)  # Of two runs given one folder, only one gets past this.
        except FileExistsError:
            raise InputError(f"{path} is in use, and a session is never overwritten. Give another --out.") from None
        except OSError as error:
            raise InputError(f"Cannot make the folder {path}: {error.strerror}. Give another --out.") from None
        created = datetime.now().astimezone().isoformat(timespec="seconds")
        folder._write_info(
            SessionInfo(format_version=FORMAT_VERSION, asd_stream=version("asd-stream"), created=created)
        )
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        """Raises `InputError` unless it is a session folder, of a format that this release reads, with its log."""
        folder = cls(path)
        folder.info()
        if not folder.events.is_file():
            raise InputError(f"{folder.events} is missing. Restore it from a backup.")
        return folder

    def info(self) -> SessionInfo:
        """`session.json`, as it is now."""
        if not is_session(self.path):
            raise InputError(f"{self.path} is not a session folder: it has no {INFO}.")
        try:
            values = json.loads((self.path / INFO).read_bytes())
            if (found := values["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has format version {found}, from a newer asd-stream. Upgrade to open it."
                )
            return SessionInfo.model_validate(values)
        except ValidationError as error:
            where = f" at '{'.'.join(map(str, error.errors()[0]['loc']))}'"
        except (ValueError, TypeError, KeyError):
            where = ""
        raise InputError(f"{self.path / INFO} is damaged{where}. Restore it from a backup.")

    def update_info(self, **entries: object) -> None:
        """Set entries of `session.json`, by their names in `SessionInfo`."""
        self._write_info(SessionInfo.model_validate(self.info().model_dump(exclude_unset=True) | entries))

    def _write_info(self, info: SessionInfo) -> None:
        write_json(self.path / INFO, info.model_dump(mode="json", exclude_unset=True))

    def read(self) -> SessionState:
        return SessionState(read_events(self.events))

    def open_evidence(self, *, new: bool = False, on_fault: Callable[[str], None] | None = None) -> Evidence:
        """Unless `new`, it must exist: estimates made from an empty one would quietly differ."""
        if not new and not self.evidence.is_file():
            raise InputError(f"{self.evidence} is missing. Restore it from a backup.")
        try:
            return Evidence(self.evidence, on_fault)
        except sqlite3.OperationalError as error:  # The system's refusal, which says nothing of the file's content.
            raise InputError(f"Cannot open {self.evidence}: {error}.") from None
        except sqlite3.DatabaseError:
            raise InputError(f"{self.evidence} is damaged. Restore it from a backup.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs from writing the folder. The system frees the lock if the process dies."""
        lock = FileLock(self.path / ".lock", mode=0o600, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path} is open in another asd-stream. Close that one first.") from None
        try:
            yield
        finally:
            lock.release()
