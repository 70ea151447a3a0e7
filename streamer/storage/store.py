"""A session that is open for writing."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from asd_stream.models.identity import ModelIdentity
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.files import write_csv, write_json, write_whole
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.report import render_report
from asd_stream.streamer.storage.summary import summary_of


class SessionStore:
    """Holds a session's folder lock, log and evidence until it is closed. Only one thread at a time may use it."""

    def __init__(self, folder: SessionFolder, on_evidence_fault: Callable[[str], None] | None = None) -> None:
        self.folder = folder
        with ExitStack() as held:
            held.enter_context(folder.locked())
            self.log = held.enter_context(closing(Log(folder.events)))
            new = not self.log.state.transcript.by_id
            self.evidence = held.enter_context(closing(folder.open_evidence(new=new, on_fault=on_evidence_fault)))
            self._held = held.pop_all()

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls(SessionFolder.open(path))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> SessionState:
        return self.log.state

    def note_models(self, identities: Mapping[str, ModelIdentity]) -> None:
        """Record in `session.json` that these models did these jobs."""
        self.folder.update_info(models=self.folder.info().models | dict(identities))

    def write_views(self) -> None:
        """Write the table, the report and, last, the summary, whose presence says that the folder is whole."""
        state, path = self.state, self.folder.path
        _write_utterances(path / "utterances.csv", state.utterances)
        first_version = path / "first-version.csv"
        if state.corrections.standing or state.retranscribed or first_version.exists():
            _write_utterances(first_version, state.transcript.first_version.values())
        write_whole(path / "report.html", render_report(state, self.folder.info()))
        if state.ended:
            write_json(self.folder.summary, summary_of(state))

    def close(self) -> None:
        self._held.close()


def _write_utterances(path: Path, utterances: Iterable[Utterance]) -> None:
    columns = ("start_s", "end_s", "role", "role_confidence", "text")
    write_csv(path, columns, ([getattr(each, name) for name in columns] for each in utterances))
