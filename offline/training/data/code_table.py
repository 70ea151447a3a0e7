"""Read the examiners' codes from a table as a clinic keeps it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np

from asd_stream.models.errors import InputError, SettingsError
from asd_stream.models.score.calibration import ITEMS, Doubles, Items
from asd_stream.offline.tables.reading import AmbiguousHeaderError, NoHeaderError, Row, key_of, read_table
from asd_stream.offline.training.data.targets import checked_code, headings_of, what_is_wanted
from asd_stream.streamer.participants import participant_key

_PATTERNS = {
    "participant": r"(participant|subject|subj|child|patient|study|src_subject)(_?(id|code|no|number))?|pid",
    "record": r"(record_?)?id",
    "visit": r"visit_?(id|no|number|name)?|time_?point|wave",
    "event": r"(redcap_)?event(_name)?",
    "instance": r"(redcap_)?repeat_instance",
    "date": r"(ados\d?|visit|session|assessment|test|interview)_?date|date_of_(ados|visit|assessment|evaluation)",
    "file": r"(file|recording|folder)(_?name)?|session_(name|folder)",
    "session": r"session_?(id|no|number)",
    "examiner": r"(ados\d?_)?(examiner|assessor|clinician|administrator)(_(id|name|code|initials))?",
    "rater": r"(ados\d?_)?(rater|coder|scorer)(_(id|name|code|initials|no|number))?",
    "module": r"(ados(_?2)?_)?(module|mod)",
    "sex": r"(child_|participant_)?(sex|gender)(_at_birth|_assigned_at_birth)?",
    "age": r"(ados\d?_)?age(_at_(ados|visit|assessment|test))?(_(in_)?(y|yrs?|years))?",
}
# Where a table has no column of its own for these, REDCap's stand in.
_STAND_INS = {"participant": ("record",), "visit": ("event", "instance")}
FIELDS = ("participant", "visit", "date", "file", "examiner", "rater", "module", "sex", "age")

_CODE = re.compile(r"(-?\d+)(?:[.,]0+)?(?:(?:\s*[=:)]|\s*[-–.,]\s|\s)\s*[^\W\d].*)?")  # "2", "2.0" or "2 = its label".
_NOT_SCORED = {"missing", "unk", "nask", "ni", "navu", "?"}
_SEXES = {"f": "female", "m": "male"}


@dataclass(frozen=True)
class CodeRow:
    """One row. Its cells are parsed only when used, so a row of totals or another study's notes does no harm."""

    row: Row
    columns: Mapping[str, Sequence[str]]
    items: Items

    def text(self, field: str) -> str | None:
        return self.row.text(column) if (column := self._column(field)) else None

    @property
    def scored(self) -> bool:
        return any(self.text(item) for item in self.items)

    def codes(self) -> Doubles:
        """(items,), NaN where missing."""
        return np.array([self._code(item) for item in self.items], np.float64)

    @property
    def rater(self) -> str | None:
        """None for the consensus, and empty where the table names no rater."""
        named = self.text("rater") or ""
        return None if key_of(named) in ("consensus", "agreed", "final") else named

    def age(self) -> float | None:
        return self.row.age(column) if (column := self._column("age")) else None

    def date(self) -> date | None:
        column = self._column("date") or self._column("visit")
        return self.row.date(column) if column else None

    def _code(self, item: str) -> int | None:
        column = self._column(item)
        return self.row.parsed(column, partial(_to_code, codes=self.items[item])) if column else None

    def _column(self, field: str) -> str | None:
        filled = [column for column in self.columns.get(field, ()) if self.row.given(column)]
        if len({self.row.text(column) for column in filled}) > 1:
            raise InputError(f"{self.row.where}: {' and '.join(filled)} give different values for {field}. Keep one.")
        return filled[0] if filled else None


@dataclass(frozen=True)
class CodeTable:
    """The examiners' codes, a row for each session and rater."""

    headings: dict[str, str]
    """Each field that was found, with the heading or headings it is read from."""
    scored: list[CodeRow]
    sexes: dict[str, str]
    """By participant's key. REDCap keeps it in a row of its own."""
    items: Items


def read_code_table(
    path: Path,
    mapped: Sequence[str] = (),
    *,
    targets: Items | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> CodeTable:
    """`mapped` are FIELD=HEADING. Given twice, a field is read from whichever is filled; FIELD= ignores it."""
    items = {**ITEMS, **(targets or {})}
    if taken := [name for name in items if key_of(name) in _PATTERNS]:
        raise SettingsError(f"--target {taken[0]} names a field of the table, and not an item. Give it another name.")
    chosen = _column_map(mapped, (*FIELDS, *items))
    replaced = {*chosen, *(name for field in chosen for name in _STAND_INS.get(field, ()))}
    usual_patterns = _PATTERNS | {name: headings_of(name) for name in items}
    patterns = {name: pattern for name, pattern in usual_patterns.items() if name not in replaced}
    patterns |= {heading: "" for headings in chosen.values() for heading in headings}
    identities = [name for field in ("participant", "record", "file", "session") for name in chosen.get(field, [field])]
    wanted = [name for item in items for name in chosen.get(item, [item])]
    try:
        table = read_table(path, patterns, [identities, wanted], encoding=encoding, sheet=sheet)
    except (NoHeaderError, AmbiguousHeaderError) as error:
        raise InputError(f"{error} Or say which column is which with --column FIELD=HEADING.") from None
    columns = {}
    for field in (*FIELDS, *items, "session"):
        if lost := [heading for heading in chosen.get(field, ()) if heading not in table.headings]:
            raise InputError(f"{path} has no column {lost[0]!r}. It has {', '.join(table.header)[:200]}.")
        usual = [name for name in (field, *_STAND_INS.get(field, ())) if name in table.headings]
        if found := chosen.get(field, usual[:1]):
            columns[field] = found
    if absent := [name for name in targets or () if name not in columns]:
        raise InputError(f"{path} has no column for {absent[0]}. Name it with --column '{absent[0]}=HEADING'.")
    items = {name: codes for name, codes in items.items() if name in columns or not targets}
    rows = [CodeRow(row, columns, items) for row in table.rows]
    sexes = {
        participant_key(participant): _SEXES.get(sex.lower(), sex.lower())
        for row in rows
        if (participant := row.text("participant")) and (sex := row.text("sex"))
    }
    headings = {field: " or ".join(table.headings[name] for name in names) for field, names in columns.items()}
    return CodeTable(headings, [row for row in rows if row.scored], sexes, items)


def visit_key(visit: str) -> str:
    """2, V2, "Visit 02" and REDCap's visit_2_arm_1 are one visit."""
    name = re.sub(r"_arm_\d.*", "", key_of(participant_key(visit)))
    return re.sub(r"^(?:visit|v)?_?0*(\d+)$", r"\1", name)


def _column_map(mapped: Sequence[str], fields: Sequence[str]) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = {}
    for pair in mapped:
        name, equals, heading = (part.strip() for part in pair.partition("="))
        field = next((each for each in fields if each.lower() == name.lower()), None)
        if not field or not equals:
            raise SettingsError(f"--column {pair} should be FIELD=HEADING, with FIELD one of {', '.join(fields)}.")
        chosen.setdefault(field, []).extend([heading] if heading else [])
    return chosen


def _to_code(text: str, codes: range) -> int | None:
    if text.lower() in _NOT_SCORED:
        return None
    if not (found := _CODE.fullmatch(text)) or re.search(r"\d\s+(or|to)\s+\d", text):
        raise ValueError(what_is_wanted(codes))
    return checked_code(int(found[1]), codes)
