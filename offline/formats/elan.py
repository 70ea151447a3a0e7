"""ELAN's annotation format, EAF."""

import mimetypes
from pathlib import Path

from pympi.Elan import Eaf, to_string

from asd_stream.offline.formats.codes import free_speech, free_text
from asd_stream.offline.formats.document import Document
from asd_stream.offline.formats.transcript import Line, ParsedTranscript, Speaker, parsing
from asd_stream.offline.tables.reading import check_count, check_size


def read(path: Path, encoding: str | None) -> ParsedTranscript:
    check_size(path)
    check_count(path, path.read_bytes().count(b"<ANNOTATION_VALUE"), "annotations")
    lines, speakers = [], {}
    with parsing(path, "an ELAN file"):
        eaf = Eaf(path, suppress_version_warning=True)
        for name, (aligned, referring, attributes, _) in eaf.tiers.items():
            spans = [(*times, text) for *times, text, _ in aligned.values()]
            spans += [(*_slots(eaf, parent), text) for parent, text, *_ in referring.values()]
            for (*slots, _), speech in zip(spans, free_speech([text for *_, text in spans]), strict=True):
                start, end = (eaf.timeslots[slot] for slot in slots)
                lines.append(Line(name, speech, *(() if None in (start, end) else (start / 1000, end / 1000))))
            speakers[name] = Speaker(attributes.get("PARTICIPANT", ""), dependent="PARENT_REF" in attributes)
    return ParsedTranscript(lines, speakers)


def _slots(eaf: Eaf, annotation: str) -> tuple[str, str]:
    """The time slots of the aligned annotation that this one hangs from. pympi's own lookup misses nested tiers."""
    aligned, referring, *_ = eaf.tiers[eaf.annotations[annotation]]
    return aligned[annotation][:2] if annotation in aligned else _slots(eaf, referring[annotation][0])


def write(document: Document, path: Path) -> None:
    eaf = Eaf(author="asd-stream")
    eaf.remove_tier("default")
    eaf.add_property("provenance", document.provenance)
    if media := document.media:
        kind = mimetypes.guess_type(media.name)[0] or "audio/*"
        eaf.add_linked_file(media.as_uri(), f"./{media.name}", kind)
    for name, spans in document.tiers("ELAN"):
        eaf.add_tier(name, part=name.split()[0])
        for start, end, utterance in spans:
            eaf.add_annotation(name, start, end, free_text(utterance))
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{to_string(eaf)}', encoding="utf-8")
