"""Find and erase all that is stored of one participant."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.study.folder import holding, is_study, rewrite_study
from asd_stream.streamer.participants import participant_key
from asd_stream.streamer.storage.folder import INFO, SessionFolder
from asd_stream.streamer.storage.recordings import is_replaced

_MODEL_CARDS = ("model.json", "speaker-model.json")


@dataclass
class Findings:
    """What is stored of one participant. Only the sessions are erased, and the studies written again."""

    sessions: list[SessionFolder] = field(default_factory=list)
    studies: set[Path] = field(default_factory=set)
    models: list[Path] = field(default_factory=list)
    originals: list[Path] = field(default_factory=list)
    unreadable: list[Path] = field(default_factory=list)


def find(participant: str, roots: Sequence[Path]) -> Findings:
    found, wanted = Findings(), participant_key(participant)
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder.")
    listings = {Path(path).resolve(): names for root in roots for path, _, names in os.walk(root)}
    for path, names in sorted(listings.items()):
        try:
            if INFO in names and "events.jsonl" in names:
                _look_at_session(SessionFolder.open(path), wanted, found)
        except (InputError, OSError):
            found.unreadable.append(path)
        if any(wanted in _trained_on(path / card) for card in _MODEL_CARDS if card in names):
            found.models.append(path)
    return found


def erase(found: Findings) -> None:
    """Nothing is erased if any of it is in use."""
    for folder in found.sessions:
        with folder.locked():
            pass
    for study in found.studies:
        with holding(study):
            pass
    for folder in found.sessions:
        if folder.path.exists():  # A study clears away its half-made sessions as it is opened.
            shutil.rmtree(folder.path)
    for study in found.studies:
        rewrite_study(study)


def _look_at_session(folder: SessionFolder, wanted: str, found: Findings) -> None:
    # The summary is quicker to read than the log, but only a finished session has one.
    finished = folder.summary.exists() and folder.summary.stat().st_mtime >= folder.events.stat().st_mtime
    participant = (
        json.loads(folder.summary.read_bytes())["participant"] if finished else folder.read().facts.participant
    )
    if participant and participant_key(participant) == wanted:
        found.sessions.append(folder)
        info = folder.info()
        found.originals += [Path(each.path) for each in info.audio if not is_replaced(each, info)]
        found.studies |= {parent for parent in folder.path.parents[:3] if is_study(parent)}


def _trained_on(card: Path) -> set[str]:
    try:
        return set(map(participant_key, json.loads(card.read_bytes())["participants"]))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):  # Another program's file of the same name.
        return set()
