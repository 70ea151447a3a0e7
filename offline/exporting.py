"""Write stored sessions in other tools' formats, or as numbers alone."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from asd_stream.offline.formats import chat, elan, rttm, salt, tabular, textgrid, webvtt
from asd_stream.offline.formats.document import Document
from asd_stream.offline.study.columns import COLUMNS, write_table
from asd_stream.offline.study.entries import Entry, entry_of, with_one_spelling
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.recordings import recordings_of

WRITERS: dict[str, tuple[str, Callable[[Document, Path], None]]] = {
    "chat": (".cha", chat.write),
    "elan": (".eaf", elan.write),
    "textgrid": (".TextGrid", textgrid.write),
    "salt": (".slt", salt.write),
    "rttm": (".rttm", rttm.write),
    "vtt": (".vtt", webvtt.write),
    "csv": (".csv", tabular.write),
    "xlsx": (".xlsx", tabular.write),
}


def document_of(folder: SessionFolder) -> Document:
    """With its corrections. A session cut from one recording is put back on that recording's clock."""
    state, spans = folder.read(), recordings_of(folder)
    offset_s = spans[0].start_s if len(spans) == 1 else 0
    return Document(
        name=folder.path.name,
        utterances=[_shifted(each, offset_s) for each in state.counted],
        facts=state.facts,
        language=state.language,
        provenance=_provenance(state),
        media=spans[0].path.absolute() if len(spans) == 1 else None,
    )


def _shifted(utterance: Utterance, by_s: float) -> Utterance:
    if utterance.start_s is None or utterance.end_s is None:
        return utterance
    times = {"start_s": round(utterance.start_s + by_s, 3), "end_s": round(utterance.end_s + by_s, 3)}
    return utterance.model_copy(update=times)


def _provenance(state: SessionState) -> str:
    source = state.started and state.started.source
    if source == "transcript":
        return "Converted by asd-stream from a human transcript, without its annotation codes."
    checked = "with corrections by a person" if state.corrections.standing else "and not checked by a person"
    return f"Transcribed automatically by asd-stream{' from synthetic voices' if source == 'demo' else ''}, {checked}."


def write_numbers(path: Path, folders: Sequence[SessionFolder], *, keep_codes: bool) -> None:
    """Measures and estimates without words, notes, dates, or the names of files and people.

    Participants are numbered at random, and each one's visits in order of age, then of name.
    """
    entries = with_one_spelling([entry_of(folder) for folder in folders])
    people = list({_person(entry) for entry in entries})
    random.SystemRandom().shuffle(people)
    numbers, rows = {person: number for number, person in enumerate(people, 1)}, list[Entry]()
    for entry in sorted(entries, key=lambda entry: numbers[_person(entry)]):
        summary = entry.summary
        visits = sorted({_sortable(each) for each in entries if _person(each) == _person(entry)})
        veiled = {
            "participant": summary["participant"] if keep_codes else f"P{numbers[_person(entry)]}",
            "visit": summary["visit"] and str(visits.index(_sortable(entry)) + 1),
            "age": summary["age"] and round(summary["age"], 1),  # An exact age could give away a birth date.
        }
        rows.append(replace(entry, name=f"S{len(rows) + 1}", summary=summary | veiled))
    shared = [column for column in COLUMNS if not column.private]
    write_table(path, path.with_name(f"{path.stem}-dictionary.csv"), rows, shared)


def _person(entry: Entry) -> object:
    return entry.summary["participant"] or id(entry)


def _sortable(entry: Entry) -> tuple[float, int, str]:
    visit = entry.summary["visit"] or ""
    return entry.summary["age"] or 0, len(visit), visit
