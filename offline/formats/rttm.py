"""RTTM, which says who spoke when and has no words."""

from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.document import Document
from asd_stream.offline.formats.transcript import Line, ParsedTranscript, Speech
from asd_stream.offline.tables.reading import read_text
from asd_stream.offline.tables.values import to_number


def read(path: Path, encoding: str | None) -> ParsedTranscript:
    recordings: dict[str, list[Line]] = {}
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        fields = line.split()
        if fields and fields[0].upper() == "SPEAKER":
            try:
                start_s, length_s = (to_number(field, ".,") for field in fields[3:5])
                recordings.setdefault(fields[1], []).append(
                    Line(fields[7], Speech(vocal=True), start_s, start_s + length_s)
                )
            except (ValueError, IndexError):
                raise InputError(
                    f"{path}, line {number}: should be SPEAKER, file, channel, start, duration, <NA>, <NA>, speaker."
                ) from None
    if len(recordings) > 1 and path.stem not in recordings:
        raise InputError(f"{path} covers {len(recordings)} recordings. Split it into a file for each.")
    return ParsedTranscript(recordings.get(path.stem) or next(iter(recordings.values()), []))


def write(document: Document, path: Path) -> None:
    name = "_".join(document.name.split())
    lines = [
        f"SPEAKER {name} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} <NA> <NA> {each.role} <NA> <NA>\n"
        for start, end, each in document.timed("RTTM")
    ]
    path.write_text("".join(lines), encoding="utf-8", newline="")
