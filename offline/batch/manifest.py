"""Read a manifest: a table with a row for each recording or transcript."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.offline.batch.jobs import Job, Part
from asd_stream.offline.formats.reading import SUFFIXES, ReadOptions
from asd_stream.offline.formats.speakers import to_speakers
from asd_stream.offline.tables.reading import Row, Table, read_table
from asd_stream.offline.tables.values import age_between, to_age, to_language
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.participants import participant_key
from asd_stream.streamer.validation import validated

_FILE = r"(_?(file|path))?(_?(name|path))?"
_SECONDS = r"(_?time)?(_(in_)?(s|secs?|seconds|(hh?_)?mm?_ss))?"
_COLUMNS = {
    "file": rf"(file|path|audio|video|media|recording|wav){_FILE}",
    "transcript": rf"transcript(ion)?{_FILE}",
    "session": r"session_?(id|name)",
    "participant": r"(participant|subject|child|patient)(_?(id|code|no|number))?",
    "id": r"pid|code",
    "visit": r"(visit|time_?point|wave)(_?(id|name|no|number))?",
    "age": r"age_?((at_visit|in_years|years|yrs?|y|years_months|y_m)_?)+",
    "age_months": r"age_?(in_)?(months|mos?|mths|m)",
    "birth_date": r"dob|date_of_birth|birthdate",
    "date": r"(visit|session|test|recording|assessment)_date|date_of_(visit|session|test|assessment)|doe",
    "language": r"lang|language_code",
    "examiner": r"(examiner|assessor|clinician)(_?(id|name|code))?",
    "module": r"ados(_?2)?_module",
    "start": rf"(start|begin|onset|from){_SECONDS}",
    "end": rf"(end|stop|offset|to){_SECONDS}",
    "start_minutes": r"start(_?time)?_(in_)?(min|mins|minutes)",
    "end_minutes": r"(end|stop)(_?time)?_(in_)?(min|mins|minutes)",
    "speakers": r"speaker_map",
    "first_speaker": "",
    "channels": "",
    "tracks": "",
}
Value = TypeVar("Value")


def manifest_of(path: Path, reading: ReadOptions) -> Table:
    return read_table(path, _COLUMNS, [("file", "transcript")], encoding=reading.encoding, sheet=reading.sheet)


def jobs_of(manifest: Table, reading: ReadOptions) -> list[Job]:
    """Rows are one session if they share a participant and a visit, and a session name if they have one."""
    sessions: dict[object, list[Row]] = {}
    for row in manifest.rows:
        key = participant_key(_participant(row) or ""), _label(row, "visit"), _label(row, "session")
        sessions.setdefault(key if key[2] or (key[0] and key[1]) else row.line, []).append(row)
    if not sessions:
        raise InputError(f"{manifest.path} has no rows under its header.")
    jobs = []
    for rows in sessions.values():
        named = _label(rows[0], "session")
        # A column of 1, 2, 3 beside each participant counts their sessions, and is no name.
        if named and named.isdecimal() and _participant(rows[0]):
            named = None
        first = _paths(rows[0], "file") + _paths(rows[0], "transcript")
        name = named or (first[0].stem if first else f"row {rows[0].line}")
        try:
            jobs.append(_job(name, rows, replace(reading, sheet=None)))
        except AsdStreamError as error:
            jobs.append(Job(name, error=str(error)))
    return jobs


def _job(name: str, rows: list[Row], reading: ReadOptions) -> Job:
    def agreed(what: str, value_of: Callable[[Row], Value | None]) -> Value | None:
        found = [(value, row) for row in rows if (value := value_of(row)) is not None]
        if differing := [row for value, row in found if value != found[0][0]]:
            raise InputError(
                f"{differing[0].where} has another {what} than row {found[0][1].line}, of the same session. "
                "Make them agree, or tell them apart with a session column."
            )
        return found[0][0] if found else None

    facts = {
        each: agreed(each, partial(_label, column=each))
        for each in ("visit", "examiner", "module", "first_speaker", "tracks")
    }
    channels = agreed("channels", partial(_label, column="channels"))
    known = {
        "age": agreed("age", _age),
        "participant": _participant(rows[0]),
        "channels": channels and channels.split(","),
    }
    speakers = {who: part for row in rows for who, part in (row.parsed("speakers", to_speakers) or {}).items()}
    parts = [part for row in rows for part in _parts(row)]
    for place in range(len(parts) - 1, 0, -1):
        this, before = parts[place], parts[place - 1]
        if this == before:
            raise InputError(f"{rows[-1].where}: {this.files[0].name} is listed twice for one session.")
        if this.transcripts == before.transcripts and this.recording != before.recording:
            parts[place] = replace(this, transcripts=())  # One transcript of the whole, named on each row.
    given = validated(Facts, facts | known, rows[0].where)
    return Job(
        name,
        tuple(parts),
        given,
        told=frozenset(given.model_dump(exclude_defaults=True)),
        listed=True,
        language=agreed(
            "language", lambda row: row.parsed("language", to_language) if row.text("language") != "auto" else None
        ),
        reading=replace(reading, speakers={**reading.speakers, **speakers}),
    )


def _parts(row: Row) -> list[Part]:
    files = _paths(row, "file")
    recordings = [path for path in files if path.suffix.lower() not in SUFFIXES]
    transcripts = (*(path for path in files if path not in recordings), *_paths(row, "transcript"))
    if not recordings and not transcripts:
        raise InputError(f"{row.where} names no file.")
    for path in (*recordings, *transcripts):
        if not os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises for a name that is too long.
            raise InputError(f"{row.where}: there is no file {path}. Paths count from the manifest's folder.")
    start_s, end_s = _seconds(row, "start") or 0, _seconds(row, "end")
    if len(recordings) > 1 and (start_s or end_s):
        raise InputError(f"{row.where} has a start or end, and several files. Give each file a row.")
    if end_s is not None and not 0 <= start_s < end_s:
        raise InputError(f"{row.where} ends before it starts.")
    return [Part(next(iter(recordings), None), transcripts, start_s, end_s), *map(Part, recordings[1:])]


def _paths(row: Row, column: str) -> list[Path]:
    """A manifest written on Windows works elsewhere too, and so does a path pasted with its quotes."""
    names = (name.strip(' "').replace("\\", "/").replace("\0", "") for name in (row.given(column) or "").split("|"))
    return [Path(os.path.normpath(row.table.path.parent.absolute() / name)) for name in names if name]


def _label(row: Row, column: str) -> str | None:
    """A table that has been through pandas has 1.0 for 1, and pasted text has spaces of other kinds."""
    text = " ".join((row.given(column) or "").split())
    return text.removesuffix(".0") if text.removesuffix(".0").isdecimal() else text or None


def _participant(row: Row) -> str | None:
    return _label(row, "participant" if "participant" in row.cells else "id")


def _seconds(row: Row, column: str) -> float | None:
    minutes = row.number(f"{column}_minutes")
    if minutes is not None and minutes < 0:
        raise InputError(f"{row.where}: {column} is below 0.")
    return row.seconds(column) if minutes is None else 60 * minutes


def _age(row: Row) -> float | None:
    if row.given("age"):
        return row.age("age")
    if row.given("age_months"):
        return row.parsed("age_months", lambda text: to_age(f"{text} months", ".,"))
    if row.given("birth_date") and (day := row.date("date")) and (birth := row.date("birth_date")):
        return row.parsed("birth_date", lambda _: age_between(birth, day))
    return None
