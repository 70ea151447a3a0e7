"""Find a stored session's audio: in its folder, or in the recordings that it was made from."""

from dataclasses import replace
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.storage.files import quick_digest
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import RecordingPart, SessionInfo
from asd_stream.streamer.storage.store import SessionStore

_SAME_LENGTH_S = 2


def recordings_of(folder: SessionFolder) -> list[Span]:
    """The session's audio, as parts laid end to end."""
    return [Span(folder.audio)] if folder.audio.is_file() else [part.span for part in folder.info().audio]


def missing_audio(folder: SessionFolder) -> str | None:
    """Why the session cannot be heard, if it cannot."""
    if folder.audio.is_file():
        return None
    info = folder.info()
    for part in info.audio:
        path = Path(part.path)
        if not path.is_file():
            return f"The recording {path.name} has moved. Give its new place with --audio."
        if is_replaced(part, info):
            return f"{path.name} is no longer the recording that was analysed. Give that one with --audio."
    return None if info.audio else "This session has no audio."


def is_replaced(part: RecordingPart, info: SessionInfo) -> bool:
    """Whether another file now has the part's path. Cameras reuse names, so it may be another child's recording."""
    if not (path := Path(part.path)).is_file():
        return False
    if part.fingerprint:
        return quick_digest(path) != part.fingerprint
    hashed = info.batch.recordings if info.batch else ()
    return any(each.path == part.path and each.size != path.stat().st_size for each in hashed)


def source_of(folder: SessionFolder) -> FileSource:
    """The session's audio, ready to be read from its start."""
    if reason := missing_audio(folder):
        raise InputError(reason)
    return FileSource(*recordings_of(folder))


def relocate_audio(store: SessionStore, path: Path) -> None:
    """Remember where the recording now is. Of several, it replaces those with its name."""
    folder, ended = store.folder, store.state.ended
    parts = folder.info().audio
    moved = [part for part in parts if len(parts) == 1 or Path(part.path).name == path.name]
    if not moved:
        raise InputError(f"{folder.path} was not made from a recording named {path.name}.")
    # A copy in another format may have its tracks mixed down.
    tracks = moved[0].tracks if Span(path).measured()[0] > 1 else ()
    length_s = replace(moved[0].span, path=path, tracks=tracks).measured()[1]
    # A copy in another format will do, but another child's recording must not stand in for it.
    unproven = len(parts) == 1 and moved[0].fingerprint != quick_digest(path)
    if unproven and ended and ended.duration_s and length_s:
        spare_s = length_s - ended.duration_s
        if spare_s < -_SAME_LENGTH_S or (spare_s > _SAME_LENGTH_S and not ended.cut_short):
            raise InputError(
                f"{path} lasts {length_s:.0f} s, the session {ended.duration_s:.0f} s: it is not its recording."
            )
    folder.update_info(
        audio=[
            RecordingPart.of(replace(part.span, path=path.resolve(), tracks=tracks)) if part in moved else part
            for part in parts
        ]
    )
