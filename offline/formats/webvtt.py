"""WebVTT captions, for a video player. They are only exported."""

from html import escape
from pathlib import Path

from asd_stream.offline.formats.codes import free_text, tidy
from asd_stream.offline.formats.document import Document


def write(document: Document, path: Path) -> None:
    cues = [
        f"{_clock(start)} --> {_clock(end)}\n<v {each.role}>{escape(tidy(each.text) or free_text(each), quote=False)}"
        for start, end, each in document.timed("WebVTT")
    ]
    path.write_text("\n\n".join(["WEBVTT", f"NOTE {document.provenance}", *cues]) + "\n", encoding="utf-8", newline="")


def _clock(milliseconds: int) -> str:
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
