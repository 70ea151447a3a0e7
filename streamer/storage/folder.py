"""The session folder: where each file lies, and the format's version."""

import csv
import io
import json
import re
from collections.abc import Iterable
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.sources import Span
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log import read_events
from asd_stream.streamer.storage.report import render_report
from asd_stream.streamer.storage.summary import summary_of

FORMAT_VERSION = 1
COLUMNS = ("start_s", "end_s", "role", "role_confidence", "text")
_SAME_LENGTH_S = 2


def write_whole(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Replace a file in one step, so that a crash leaves the old one or the new."""
    unfinished = path.with_name(f"{path.name}.partial")
    unfinished.write_text(text, encoding=encoding, newline="")
    unfinished.replace(path)


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if re.match(r"\s*[=+\-@]", text) else text


class SessionFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.events = path / "events.jsonl"
        self.evidence = path / "evidence.sqlite"
        self.audio = path / "audio.wav"
        self.summary = path / "summary.json"
        self._first_version = path / "first-version.csv"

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
        folder.describe(format_version=FORMAT_VERSION, asd_stream=version("asd-stream"), created=_now())
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        folder = cls(path)
        found = folder.description().get("format_version")
        if found is None:
            raise InputError(f"{path} is not a session folder: it has no session.json.")
        if not isinstance(found, int):
            raise InputError(f"{path / 'session.json'} is damaged. Restore it from a backup.")
        if found > FORMAT_VERSION:
            raise InputError(f"{path} has format version {found}, from a newer asd-stream. Upgrade to open it.")
        return folder

    def lock(self) -> BaseFileLock:
        """Held by whoever writes the folder, until `release()` or the end of the process."""
        lock = FileLock(self.path / ".lock", mode=0o600, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path} is open in another asd-stream. Close that one first.") from None
        return lock

    def description(self) -> dict[str, Any]:
        path = self.path / "session.json"
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (ValueError, TypeError):
            raise InputError(f"{path} is damaged. Restore it from a backup.") from None

    def describe(self, **entries: object) -> None:
        """Add to `session.json`."""
        write_whole(self.path / "session.json", _json(self.description() | entries))

    def recordings(self) -> list[Span]:
        """The session's audio, as parts laid end to end."""
        return [Span(self.audio)] if self.audio.is_file() else Span.from_description(self.description())

    def relocate_audio(self, path: Path) -> None:
        """Remember where the recording now is. Of several, it replaces those with its name."""
        parts = self.description().get("audio") or []
        moved = [part for part in parts if len(parts) == 1 or Path(part["path"]).name == path.name]
        if not moved:
            raise InputError(f"{self.path} was not made from a recording named {path.name}.")
        length_s = Span(path, moved[0]["start_s"], moved[0]["end_s"]).measured()[1]
        ended = self.read().ended if Path(moved[0]["path"]).name != path.name else None
        if ended and ended.duration_s and length_s:  # Another child's recording must not lend this session its words.
            spare_s = length_s - ended.duration_s
            if spare_s < -_SAME_LENGTH_S or (spare_s > _SAME_LENGTH_S and not ended.cut_short):
                raise InputError(
                    f"{path} lasts {length_s:.0f} s, the session {ended.duration_s:.0f} s: it is not its recording."
                )
        self.describe(audio=[part | {"path": str(path.resolve())} if part in moved else part for part in parts])

    def read(self) -> SessionState:
        return SessionState(read_events(self.events))

    def write_views(self, state: SessionState) -> None:
        """Write the table, the report and, last, the summary, whose presence says that the folder is whole."""
        _write_table(self.path / "utterances.csv", state.utterances)
        if state.corrections.standing or state.retranscribed or self._first_version.exists():
            _write_table(self._first_version, state.transcript.first_version.values())
        write_whole(self.path / "report.html", render_report(state, self.description()))
        if state.ended:
            write_whole(self.summary, _json(summary_of(state)))


def _write_table(path: Path, utterances: Iterable[Utterance]) -> None:
    table = io.StringIO()
    rows = ((each.start_s, each.end_s, each.role, each.role_confidence, as_cell(each.text)) for each in utterances)
    csv.writer(table).writerows([COLUMNS, *rows])
    write_whole(path, table.getvalue(), "utf-8-sig")  # Excel needs the mark.


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
