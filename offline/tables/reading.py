"""Read a CSV, TSV or xlsx table as people really save it. Manifests, transcripts and labels all come through here."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from asd_stream.models.errors import InputError, SettingsError
from asd_stream.offline.tables.values import day_is_first, decimal_mark, to_age, to_date, to_number, to_time

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
MOST_MEGABYTES = 50
MOST_ROWS = 100_000
_MOST_CELLS = 2_000_000
_HEADER_WITHIN = 30  # Rows that are not empty.
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", ".", "unknown"}

_Lines = Iterator[tuple[int, list[str]]]
Value = TypeVar("Value")


class NoHeaderError(InputError):
    """The file is no table of the kind asked for."""


class AmbiguousHeaderError(InputError):
    """Several headings fit one column."""


@dataclass(frozen=True)
class Row:
    """A column that the table lacks reads as empty. Empty cells, NA and the like parse to None."""

    table: "Table" = field(repr=False, compare=False)
    line: int
    cells: dict[str, str]

    @property
    def where(self) -> str:
        return f"{self.table.path}, row {self.line}"

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def given(self, column: str) -> str | None:
        return None if self.text(column).lower() in _MISSING else self.text(column)

    def number(self, column: str) -> float | None:
        return self.parsed(column, partial(to_number, marks=self.table.decimal_marks(column)))

    def seconds(self, column: str) -> float | None:
        return self.parsed(column, partial(to_time, marks=self.table.decimal_marks(column)))

    def age(self, column: str) -> float | None:
        return self.parsed(column, partial(to_age, marks=self.table.decimal_marks(column)))

    def date(self, column: str) -> date | None:
        orders = {order for each in self.cells for order in self.table.proven(each, day_is_first)}
        return self.parsed(column, partial(to_date, day_first=next(iter(orders)) if len(orders) == 1 else None))

    def parsed(self, column: str, parse: Callable[[str], Value]) -> Value | None:
        """`parse` raises ValueError with the rest of a sentence, such as "should be a number"."""
        text = self.given(column)
        try:
            return None if text is None else parse(unicodedata.normalize("NFKC", text))
        except ValueError as error:
            heading, typed = self.table.headings[column], self.text(column)[:40]
            raise InputError(f"{self.where}: {heading} {typed!r} {error}.") from None


@dataclass
class Table:
    """The rows under a header. What some cells prove, such as a decimal comma, settles what others mean."""

    path: Path
    header: list[str]
    headings: dict[str, str]
    """The columns that were found, each with its heading as written."""
    separator: str
    rows: list[Row] = field(default_factory=list)
    _proven: dict[object, set[Any]] = field(default_factory=dict)

    def proven(self, column: str, proof: Callable[[str], Value | None]) -> set[Value]:
        """What a column's plainer values say about how to read its doubtful ones."""
        if (column, proof) not in self._proven:
            self._proven[column, proof] = {proof(row.text(column)) for row in self.rows} - {None}
        return self._proven[column, proof]

    def decimal_marks(self, column: str) -> Collection[str]:
        return self.proven(column, decimal_mark) or (".," if self.separator == ";" else ".")


def key_of(heading: str) -> str:
    """The form in which headings are matched: "Age (months)" is age_months."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).lower()))


def check_size(path: Path) -> None:
    """Refuse a table or transcript that is missing, empty or past the limit."""
    if not path.is_file():
        raise InputError(f"{path}: {'this is a folder' if path.is_dir() else 'no such file'}.")
    if not (size := path.stat().st_size):
        raise InputError(f"{path} is empty. Check that it was saved whole.")
    if size > MOST_MEGABYTES * 10**6:
        raise InputError(f"{path} is over {MOST_MEGABYTES} MB, the limit for a table or transcript.")


def check_count(path: Path, count: int, unit: str) -> None:
    """Called before the slow part of reading, so that the refusal is quick."""
    if count > MOST_ROWS:
        raise InputError(f"{path} has over {MOST_ROWS:,} {unit}, the limit for a table or transcript.")


def read_text(path: Path, encoding: str | None = None) -> str:
    check_size(path)
    try:
        text = path.read_text(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel, CSV UTF-8 or xlsx), "
            "or give --encoding, such as cp1252, gbk or utf-16."
        ) from None
    except LookupError:
        raise SettingsError(f"--encoding {encoding} is unknown. Try cp1252, gbk or utf-16.") from None
    check_count(path, sum(1 for _ in islice(re.finditer(r"\w.*", text), MOST_ROWS + 1)), "lines")
    return text


def read_table(
    path: Path,
    columns: Mapping[str, str],
    required: Sequence[Collection[str]],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """`columns` maps each name to a regular expression for `key_of` its heading; the name itself always matches.

    The header is the early row that matches most columns, with at least one out of each group in `required`.
    """
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save it as xlsx or CSV.")
    workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    readings = _sheets(path, sheet) if workbook else _separations(path, read_text(path, encoding))
    found, nearest = {}, list[str]()
    for name, lines in readings.items():
        early = list(islice(_filled(lines(strict=False)), _HEADER_WITHIN))
        ranked = [(_rank(cells, columns, required), -number, cells) for number, cells in early]
        if ranked and (best := max(ranked))[0][0] == len(required):
            found[name] = best
        nearest = max([nearest, *(cells for _, cells in early[:3])], key=len)
    if not found:
        wanted = " and ".join(" or ".join(group) for group in required)
        raise NoHeaderError(f"{path} needs a header with {wanted}. It begins {', '.join(nearest)[:120]!r}.")
    if workbook and len(found) > 1:
        raise InputError(f"{path} has several such sheets: {', '.join(found)}. Choose one with --sheet.")
    name = max(found, key=lambda each: (found[each][0], sum(map(bool, found[each][2]))))
    _, negated, header = found[name]
    places = _places(path, header, columns)
    table = Table(path, header, {column: header[place] for column, place in places.items()}, "" if workbook else name)
    for number, cells in _filled(readings[name](strict=True)):
        if number <= -negated or cells == header:  # Tables pasted one under another repeat their header.
            continue
        if not workbook and any(cells[len(header) :]):
            raise InputError(f"{path}, row {number} has more cells than the header. Quote text that holds {name!r}.")
        padded = cells + [""] * (len(header) - len(cells))
        table.rows.append(Row(table, number, {column: padded[place] for column, place in places.items()}))
    return table


def _matching(header: list[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    keys = [key_of(heading[:200]) for heading in header]
    matches = {
        column: [place for place, key in enumerate(keys) if key == key_of(column)]
        or [place for place, key in enumerate(keys) if key and re.fullmatch(pattern, key)]
        for column, pattern in columns.items()
    }
    return {column: places for column, places in matches.items() if places}


def _rank(cells: list[str], columns: Mapping[str, str], required: Sequence[Collection[str]]) -> tuple[int, int]:
    matches = _matching(cells, columns)
    return sum(any(column in matches for column in group) for group in required), len(matches)


def _places(path: Path, header: list[str], columns: Mapping[str, str]) -> dict[str, int]:
    matches = _matching(header, columns)
    for column, places in matches.items():
        if len(places) > 1:
            names = " and ".join(repr(header[place]) for place in places[:3])
            raise AmbiguousHeaderError(
                f"{path}: {names} could each be the {column} column. Name just one of them {column}."
            )
    return {column: places[0] for column, places in matches.items()}


def _filled(lines: _Lines) -> _Lines:
    for number, cells in lines:
        if any(cells) and any(cleaned := [_cleaned(cell) for cell in cells]):
            yield number, cleaned


def _cleaned(cell: str) -> str:
    """Takes off the apostrophe that keeps a spreadsheet from running text as a formula."""
    return re.sub(r"^'(?=\s*[=+\-@])", "", unicodedata.normalize("NFC", cell).strip().strip("\0\u200b\ufeff").strip())


def _separations(path: Path, text: str) -> dict[str, Callable[..., _Lines]]:
    def lines(separator: str, *, strict: bool) -> _Lines:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
        if strict and separator == "\t" and not re.search(r'(^|\t)"([^"\t]|"")*"(\t|$)', text, re.MULTILINE):
            # No cell is quoted whole, so a quotation mark is text.
            reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=csv.QUOTE_NONE)
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells
        except csv.Error:
            if strict:
                raise InputError(f"{path}, row {number + 1}: a quotation mark is not closed or not doubled.") from None

    return {separator: partial(lines, separator) for separator in "\t,;|"}


def _sheets(path: Path, sheet: str | None) -> dict[str, Callable[..., _Lines]]:
    import openpyxl

    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_MEGABYTES * 10**6:
                raise InputError(f"{path} unpacks to over {MOST_MEGABYTES} MB, the limit for a table.")
            check_count(path, sum(archive.read(part).count(b"</row>") for part in archive.infolist()), "rows")
        with warnings.catch_warnings(action="ignore"):
            sheets = openpyxl.load_workbook(path, data_only=True, keep_links=False).worksheets
    except (InputError, PermissionError):
        raise
    except Exception:  # openpyxl has no error of its own for a damaged part.
        raise InputError(f"{path} is not an xlsx workbook, or is damaged or has a password. Save it again.") from None
    chosen = [
        each for each in sheets if (each.title.lower() == sheet.lower() if sheet else each.sheet_state == "visible")
    ]
    if not chosen:
        raise InputError(f"{path} has no sheet {sheet!r}. It has {', '.join(each.title for each in sheets)}.")

    def lines(page: Any, *, strict: bool) -> _Lines:
        if strict and page.max_row * page.max_column > _MOST_CELLS:
            raise InputError(f"{path} spans over {_MOST_CELLS:,} cells, the limit. Copy the table to a new sheet.")
        merged = {(row, span.min_col): span.start_cell for span in page.merged_cells.ranges for row, _ in span.left}
        last = None if strict else min(page.max_row, 4 * _HEADER_WITHIN)
        for number, cells in enumerate(page.iter_rows(max_row=last), 1):
            yield number, [_shown(merged.get((number, cell.column), cell)) for cell in cells]

    return {page.title: partial(lines, page) for page in chosen}


def _shown(cell: Any) -> str:
    """A cell as it was typed: 007 keeps its zeros, and 5:30 does not become hours."""
    value, layout = cell.value, cell.number_format
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}" + (f":{seconds:06.3f}" if "s" in layout else "")
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    with suppress(OverflowError, ValueError):
        if isinstance(value, int | float) and value == int(value):
            return str(int(value)).zfill(len(layout) if set(layout) == {"0"} else 0)
    return "" if value is None else str(value)
