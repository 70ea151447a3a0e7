"""`session.json`: what a session was made from, and with which settings and models."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from asd_stream.models.identity import ModelIdentity
from asd_stream.models.voice.calibration import RoleCalibration
from asd_stream.streamer.audio.sources import Span
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.storage.files import quick_digest

FORMAT_VERSION = 1


class _Entry(BaseModel):
    # A later release may add entries to version 1. They are kept when this one writes the file again.
    model_config = ConfigDict(frozen=True, extra="allow")


class RecordingPart(_Entry):
    """A recording outside the folder, or the span of one that the session covers."""

    path: str
    start_s: float = 0
    end_s: float | None = None
    tracks: tuple[str, ...] = ("1",)
    """Empty for all. A session that does not say was made from the first."""
    fingerprint: str | None = None
    """The file's `quick_digest`, by which another recording at the same path is told from it."""

    @classmethod
    def of(cls, span: Span) -> Self:
        path = span.path.absolute()
        return cls(
            path=str(path), start_s=span.start_s, end_s=span.end_s, tracks=span.tracks, fingerprint=quick_digest(path)
        )

    @property
    def span(self) -> Span:
        return Span(Path(self.path), self.start_s, self.end_s, self.tracks)


class InputLevels(_Entry):
    """How loud the loud and the quiet half-seconds were, in dB relative to full scale."""

    loud: int
    quiet: int


class ImportNotes(_Entry):
    """How a human transcript was read."""

    speakers: dict[str, Role] = {}
    warnings: tuple[str, ...] = ()


class BatchOrigin(_Entry):
    """Where the session's first input file lay."""

    path: str
    size: int
    start_s: float
    transcript: str | None


class HashedFile(_Entry):
    """A file's content digest. While its path, size and time stay the same, it need not be read again."""

    path: str
    size: int
    changed_ns: int
    sha256: str


class BatchStamp(_Entry):
    """What `batch` made the session from. The next run compares it with what it is given."""

    origin: BatchOrigin
    recordings: tuple[HashedFile, ...]
    made: dict[str, str]
    """Digests of all that decides the session's `input`, `words` and `roles`."""
    facts: dict[str, Any]
    listed: bool = False
    """A manifest named it."""
    told: tuple[str, ...] | None = None
    """The facts that came from a manifest or an option, and so outrank a transcript's header."""
    outdated: bool = False
    """The input or settings have changed, but the session was kept for its corrections."""


class SessionInfo(_Entry):
    """All of `session.json`. Entries are added as a session goes on, so most can be absent."""

    format_version: int
    asd_stream: str = ""
    """The release that made it."""
    created: str = ""
    settings: dict[str, Any] = {}
    """Left as written, since only `finish` needs them to be valid in this release: see `stored_settings`."""
    source: str | None = None
    audio: tuple[RecordingPart, ...] = ()
    """Laid end to end. Empty for a microphone, whose audio is in the folder."""
    models: dict[str, ModelIdentity] = {}
    """By job: asr, asr_again, speaker, score and bert."""
    role_calibration: RoleCalibration | None = None
    """Of the models that made the voices in the evidence. Where it is absent, they were the bundled ones."""
    levels_db: InputLevels | None = None
    imported: ImportNotes | None = None
    batch: BatchStamp | None = None
    scored_with: str | None = None
    """The `model_stamp` of the score model, once the session's files are up to date with it."""
    copied_events: int | None = None
    """For a session that `batch` copied from another: how many events it came with."""

    def audio_moved_to(self, spans: Sequence[Span]) -> list[RecordingPart]:
        """The same recordings in new places. The tracks that were analysed stay the same."""
        return [RecordingPart.of(replace(span, tracks=self.audio[0].tracks) if self.audio else span) for span in spans]
