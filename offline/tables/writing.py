"""Write tables that open right in Excel and R, and in which text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from asd_stream.streamer.storage.folder import as_cell, write_whole

Rows = Iterable[Sequence[object]]


def write_csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    """None is an empty cell."""
    table = io.StringIO()
    cells = ([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    csv.writer(table).writerows(cells)
    write_whole(path, table.getvalue(), "utf-8-sig")  # Excel needs the mark.


def write_xlsx(path: Path, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    """Each sheet has a name, a header and rows."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:  # Or the text would pass through temp files.
        bold = workbook.add_format({"bold": True})
        for name, (header, rows) in sheets.items():
            sheet = workbook.add_worksheet(name)
            for line, row in enumerate((header, *rows)):
                for place, cell in enumerate(row):
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    write(line, place, cell, None if line else bold)
            sheet.freeze_panes(1, 0)
            sheet.autofit(600)
    path.write_bytes(content.getvalue())
