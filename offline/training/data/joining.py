"""Pair each session with its row of codes. A doubtful pairing is refused, never guessed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import PureWindowsPath

import numpy as np

from asd_stream.models.errors import InputError
from asd_stream.models.score.calibration import Doubles
from asd_stream.offline.tables.values import day_is_first, to_date
from asd_stream.offline.training.data.code_table import CodeRow, CodeTable, visit_key
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.participants import Spellings, participant_key, same_participant

_DATE = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)|^(19|20)\d{6}$")
_VISIT_IN_TABLE = "visit", "session"  # A column headed "session" numbers the visits, unless it names the sessions.


@dataclass(frozen=True)
class Match:
    """A session, by its name, and the codes that it was given."""

    session: str
    participant: str
    ratings: Mapping[str | None, Doubles]
    """By rater, the first one first. The consensus is at None. Each is (items,), NaN where missing."""
    label: CodeRow | None = None
    """Its first row, if the codes are from a table."""

    @property
    def codes(self) -> Doubles:
        """For each item, the consensus, or else the code of the first rater who gave one."""
        given = np.stack([self.ratings[rater] for rater in sorted(self.ratings, key=lambda rater: rater is not None)])
        return np.asarray(given[np.isfinite(given).argmax(0), np.arange(given.shape[1])])

    def text(self, field: str) -> str | None:
        return self.label.text(field) if self.label else None

    def age(self) -> float | None:
        return self.label.age() if self.label else None


@dataclass(frozen=True)
class Join:
    matches: list[Match]
    left_out: list[str]
    """A line for each session or row that has no partner."""


def join(sessions: Mapping[str, Facts], labels: CodeTable) -> Join:
    """By the session's name where the table gives one, or else by participant and visit.

    A session with no participant is taken to be named after one.
    """
    naming = _naming_column(sessions, labels)
    by_name = _grouped(labels.scored, lambda row: _names(row.text(naming)) if naming else ())
    by_participant = _grouped(labels.scored, lambda row: [participant_key(row.text("participant") or "")])
    visit_columns = [column for column in _VISIT_IN_TABLE if column != naming]
    days = _days(sessions)
    spellings = Spellings()
    taken: dict[int, str] = {}
    matches, left_out = [], []
    for name, facts in sessions.items():
        rows = by_name.get(participant_key(name)) or [
            row
            for row in by_participant.get(participant_key(facts.participant or name), ())
            if not (naming and row.text(naming)) and _same_visit(row, visit_columns, facts.visit, days.get(name))
        ]
        who = f"participant {facts.participant or name}" + (f", visit {facts.visit}" if facts.visit else "")
        if not rows:
            left_out.append(f"{name}: no row has codes for {who}.")
            continue
        label, line = rows[0], rows[0].row.line
        raters = [row.rater and participant_key(row.rater) for row in rows]
        if len(rows) > 1 and (len(set(raters)) < len(rows) or "" in raters):
            raise InputError(
                f"{label.row.where} and row {rows[-1].row.line} both have codes for the session {name} ({who}). "
                "Delete one, give the sessions and the rows their visits, or name each row's rater."
            )
        if taken.setdefault(line, name) != name:
            raise InputError(
                f"{label.row.where} fits two sessions, {taken[line]} and {name}. "
                "Leave one out, or give the sessions and the rows their visits."
            )
        taken |= {row.row.line: name for row in rows}
        participant = label.text("participant") or facts.participant or name
        if facts.participant and not same_participant(facts.participant, participant):
            raise InputError(f"{label.row.where} gives {name} to {participant}, but it is {facts.participant}'s.")
        match = Match(
            name, spellings.of(facts.participant or participant), {row.rater: row.codes() for row in rows}, label
        )
        if np.isnan(match.codes).all():
            left_out.append(f"{name}: row {line} has no code that can be used.")
        else:
            matches.append(match)
    for label in labels.scored:
        if label.row.line not in taken:
            known = [
                f"{field} {text}"
                for field in ("participant", "visit", "date", "file", "session")
                if (text := label.text(field))
            ]
            left_out.append(f"Row {label.row.line} ({', '.join(known) or 'no participant'}): no session fits it.")
    return Join(matches, left_out)


def _naming_column(sessions: Mapping[str, Facts], labels: CodeTable) -> str | None:
    if "file" in labels.headings:
        return "file"
    values = [row.text("session") or "" for row in labels.scored]
    named = set(map(participant_key, sessions)) & {name for value in values for name in _names(value)}
    numbered = "participant" in labels.headings and all(visit_key(value).isdecimal() for value in values if value)
    return "session" if named and not numbered else None


def _names(cell: str | None) -> set[str]:
    """A cell may hold a path, from any system, with or without its extension."""
    path = PureWindowsPath(cell or "")
    return {participant_key(path.name), participant_key(path.stem)} - {""}


def _grouped(rows: Iterable[CodeRow], keys_of: Callable[[CodeRow], Iterable[str]]) -> dict[str, list[CodeRow]]:
    groups = defaultdict(list)
    for row in rows:
        for key in keys_of(row):
            groups[key].append(row)
    return groups


def _days(sessions: Mapping[str, Facts]) -> dict[str, date]:
    """For the sessions whose visit is a date."""
    visits = {name: facts.visit for name, facts in sessions.items() if facts.visit and _is_date(facts.visit)}
    orders = set(map(day_is_first, visits.values())) - {None}
    days = {}
    for name, visit in visits.items():
        try:
            days[name] = to_date(visit, next(iter(orders)) if len(orders) == 1 else None)
        except ValueError as error:
            raise InputError(f"The visit of the session {name}, {visit!r}, {error}.") from None
    return days


def _is_date(text: str) -> bool:
    """A year alone, or "Spring 2024", is a visit's name."""
    return bool(_DATE.search(text)) and len(re.findall(r"\d", text)) > 4


def _same_visit(row: CodeRow, columns: Iterable[str], visit: str | None, day: date | None) -> bool:
    """A visit that only one side gives rules nothing out."""
    written = next(filter(None, map(row.text, columns)), None)
    if day and (row.text("date") or _is_date(written or "") or re.fullmatch(r"\d{5}", written or "")):
        return row.date() == day
    return not visit or not written or visit_key(visit) == visit_key(written)
