"""What other threads may have of a session."""

from collections.abc import Callable
from dataclasses import dataclass

from asd_stream.streamer.events.commands import Command
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log_file import LogFile
from asd_stream.streamer.storage.session_audio import SessionAudio


@dataclass(frozen=True)
class SessionHandle:
    """A session's events to read, and a way to send it commands. With `lines` alone, it can only be watched."""

    lines: LogFile
    folder: SessionFolder | None = None
    submit: Callable[[Command], None] | None = None
    """Returns once the command is carried out, or raises `AsdStreamError` with the reason why it cannot be."""
    audio: Callable[[], SessionAudio] | None = None
    """Raises `AsdStreamError` if the session cannot be heard now."""
    reviewing: bool = False
    """It was opened from its folder."""
    pausable: bool = False
