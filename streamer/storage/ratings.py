"""`codes.json`: the codes that raters gave a session. They stay out of the log, which every page reads."""

from datetime import datetime

from pydantic import ValidationError

from asd_stream.models.errors import InputError
from asd_stream.models.score.calibration import ITEMS, NOT_SEVERITIES
from asd_stream.streamer.events.commands import Coded, CodesGiven
from asd_stream.streamer.participants import Spellings
from asd_stream.streamer.storage.files import write_json
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.store import SessionStore
from asd_stream.streamer.validation import Frozen

Ratings = dict[str | None, dict[str, int]]
"""Each rater's codes by item, in the order in which the raters came. The consensus is at None."""


class _Entry(Frozen):
    rater: str | None
    codes: dict[str, int]
    at: str


class _File(Frozen):
    entries: tuple[_Entry, ...] = ()
    """Oldest first. None is ever changed, so a rater's first codes can be told from later ones."""


def ratings_of(folder: SessionFolder) -> Ratings:
    spellings = Spellings()
    latest = {each.rater and spellings.of(each.rater): each.codes for each in _read(folder).entries}
    return {rater: codes for rater, codes in latest.items() if codes}


def add_codes(store: SessionStore, given: CodesGiven) -> None:
    codes = {name.upper() if name.upper() in ITEMS else name.strip(): code for name, code in given.codes.items()}
    for name, allowed in ITEMS.items():
        if codes.get(name, 0) not in (*allowed, *NOT_SEVERITIES):
            raise InputError(f"{name} is coded from 0 to {allowed[-1]}, or 7, 8 or 9.")
    entry = _Entry(rater=given.rater, codes=codes, at=datetime.now().astimezone().isoformat(timespec="seconds"))
    write_json(store.folder.codes, _File(entries=(*_read(store.folder).entries, entry)).model_dump(mode="json"))
    store.log.append(Coded(rater=given.rater))


def _read(folder: SessionFolder) -> _File:
    try:
        return _File.model_validate_json(folder.codes.read_bytes()) if folder.codes.exists() else _File()
    except ValidationError:
        raise InputError(f"{folder.codes} is damaged. Restore it from a backup.") from None
