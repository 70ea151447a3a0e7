"""Write files so that a crash or a spreadsheet does no harm, and know files by their content."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_SAMPLED_BYTES = 65_536


def write_whole(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Replace a file in one step, so that a crash leaves the old one or the new."""
    unfinished = path.with_name(f"{path.name}.partial")
    unfinished.write_text(text, encoding=encoding, newline="")
    unfinished.replace(path)


def write_json(path: Path, value: object) -> None:
    write_whole(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = io.StringIO()
    csv.writer(table).writerows([_as_cell(cell) for cell in row] for row in (header, *rows))
    write_whole(path, table.getvalue(), "utf-8-sig")  # Excel needs the byte-order mark.


def _as_cell(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def quick_digest(path: Path) -> str:
    """A digest of a file's size and of three samples of it: enough to tell two recordings apart, at once."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for quarter in (1, 2, 3):
            file.seek(size * quarter // 4)
            digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()[:16]
