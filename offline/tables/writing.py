"""Write a workbook in which text stays text."""

import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Rows = Iterable[Sequence[object]]


def write_xlsx(path: Path, sheets: Mapping[str, tuple[Sequence[str], Rows]]) -> None:
    """Each sheet has a name, a header and rows."""
    import xlsxwriter

    content = io.BytesIO()
    # By default, the text would pass through temporary files.
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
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
