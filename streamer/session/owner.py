"""The one place from which an open session is changed."""

from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.events.commands import Blinded, Correction
from asd_stream.streamer.session.inbox import Inbox
from asd_stream.streamer.storage.store import SessionStore


class SessionOwner:
    """An open session, with the inbox of the one thread that may touch it.

    `SessionRun` and `Review` are that thread's two main loops. Every other thread gets a `SessionHandle`.
    """

    def __init__(self, store: SessionStore) -> None:
        self.store, self.log, self.inbox = store, store.log, Inbox()
        self.restart_analysis()

    def restart_analysis(self) -> None:
        """Drop all that the analysis holds, its models too: after it has failed, or after a redaction."""
        self.analysis = Analysis(self.log, self.store.evidence, self.store.folder.info().role_calibration)

    def obey(self, command: Blinded | Correction) -> None:
        """Carry out a command that is allowed at any time. Text, roles and measures show it on return."""
        if not isinstance(command, Blinded):
            self.analysis.correct(command)
        elif command.blind != self.log.state.estimates.blind:
            self.log.append(command)

    def catch_up(self) -> None:
        """Serve the inbox, and bring the estimates up to the corrections. New commands go ahead of that."""
        self.inbox.serve()
        while self.analysis.catch_up():
            self.inbox.serve()

    def close(self) -> None:
        self.inbox.close()
        self.store.close()
