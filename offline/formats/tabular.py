"""A transcript as a table, with a row for each utterance."""

import statistics
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.codes import free_speech, free_text
from asd_stream.offline.formats.document import Document
from asd_stream.offline.formats.transcript import Line, ParsedTranscript, Speaker
from asd_stream.offline.tables.reading import Row, Table, read_table
from asd_stream.offline.tables.writing import write_xlsx
from asd_stream.streamer.storage.files import write_csv

_START, _END, _LENGTH = (
    "(start|begin|onset|from|tmin|xmin)(_?time)?",
    "(end|stop|offset|to|tmax|xmax)(_?time)?",
    "dur(ation)?",
)
_SECONDS, _MILLISECONDS = r"(_(in_)?(s|secs?|seconds|ss_msec|(hh?_)?mm?_ss(_ms)?))?", r"_(in_)?(ms|msecs?|milliseconds)"
_TIMES = {"start": _START, "end": _END, "duration": _LENGTH}
_COLUMNS = {
    "speaker": r"(speaker|spk|talker|who|tier)(_?(id|name|code|label))?",
    "role": r"speaker_(role|type)",
    "text": r"utterance(_text)?|transcript(ion)?|words|speech|sentence|content|gloss|annotation",
    "session": r"(session|file|recording)(_?(id|name))?",
    **{name: pattern + _SECONDS for name, pattern in _TIMES.items()},
    **{f"{name}_ms": pattern + _MILLISECONDS for name, pattern in _TIMES.items()},
}
_LONGEST_MEDIAN_S = 120


def table_of(path: Path, encoding: str | None, sheet: str | None) -> Table:
    return read_table(
        path, _COLUMNS, [("speaker", "role"), ("text", "start", "start_ms")], encoding=encoding, sheet=sheet
    )


def read(path: Path, encoding: str | None, sheet: str | None = None) -> ParsedTranscript:
    table = table_of(path, encoding, sheet)
    if len(sessions := {row.text("session") for row in table.rows} - {""}) > 1:
        raise InputError(f"{path} holds {len(sessions)} sessions, by its {table.headings['session']!r}. Split it.")
    lines, speakers = [], dict[str, Speaker]()
    for row, speech in zip(table.rows, free_speech([row.text("text") for row in table.rows]), strict=True):
        if not (name := row.text("speaker") or row.text("role")):
            if speech.text:
                raise InputError(f"{row.where} has words but no speaker.")
            continue
        if speakers.setdefault(name, Speaker(row.text("role"))).role.lower() != row.text("role").lower():
            raise InputError(f"{row.where}: {name!r} had the role {speakers[name].role!r} above. Give them just one.")
        lines.append(Line(name, speech, *_times(row)))
    lengths = [line.end_s - line.start_s for line in lines if line.end_s is not None and line.start_s is not None]
    if lengths and statistics.median(lengths) > _LONGEST_MEDIAN_S:
        raise InputError(f"{path}: the times are too long for seconds. Name the columns start_ms and end_ms.")
    return ParsedTranscript(lines, speakers)


def _times(row: Row) -> tuple[float, ...]:
    start_s, end_s, length_s = (_seconds(row, name) for name in _TIMES)
    if start_s is not None and end_s is None and length_s is not None:
        end_s = start_s + length_s
    if start_s is None or end_s is None:
        return ()
    if end_s < start_s:
        raise InputError(f"{row.where} ends before it starts.")
    return start_s, end_s


def _seconds(row: Row, name: str) -> float | None:
    if name in row.cells:
        return row.seconds(name)
    milliseconds = row.number(f"{name}_ms")
    return milliseconds and milliseconds / 1000


def write(document: Document, path: Path) -> None:
    """CSV or xlsx, by the suffix."""
    header = ("start_s", "end_s", "role", "role_confidence", "text")
    rows = [
        (each.start_s, each.end_s, each.role, each.role_confidence, free_text(each)) for each in document.utterances
    ]
    if path.suffix.lower() == ".xlsx":
        write_xlsx(path, {"utterances": (header, rows)})
    else:
        write_csv(path, header, rows)
