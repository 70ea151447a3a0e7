"""Praat's TextGrid, long or short."""

from pathlib import Path

from praatio import textgrid

from asd_stream.offline.formats.codes import free_speech, free_text
from asd_stream.offline.formats.document import Document
from asd_stream.offline.formats.transcript import Line, ParsedTranscript, parsing
from asd_stream.offline.tables.reading import check_count, check_size


def read(path: Path, encoding: str | None) -> ParsedTranscript:
    check_size(path)
    lines = []
    with parsing(path, "a TextGrid text file from Praat"):
        grid = textgrid.openTextgrid(str(path), False, reportingMode="silence", duplicateNamesMode="rename")
        check_count(path, sum(len(tier.entries) for tier in grid.tiers), "intervals")
        for tier in grid.tiers:
            if isinstance(tier, textgrid.IntervalTier):
                speeches = free_speech([each.label for each in tier.entries])
                for each, speech in zip(tier.entries, speeches, strict=True):
                    lines.append(Line(tier.name, speech, each.start, each.end))
    return ParsedTranscript(lines)


def write(document: Document, path: Path) -> None:
    tiers = dict(document.tiers("TextGrid"))
    end_s = max((end for spans in tiers.values() for _, end, _ in spans), default=1000) / 1000
    grid = textgrid.Textgrid(0, end_s)
    for name, spans in tiers.items():
        entries = [(start / 1000, end / 1000, free_text(each)) for start, end, each in spans]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
