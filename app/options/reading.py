"""The options for reading manifests and transcripts, which several commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from asd_stream.models.errors import SettingsError

if TYPE_CHECKING:
    from asd_stream.offline.formats.reading import ReadOptions
    from asd_stream.streamer.settings import Settings


def add_reading(parser: ArgumentParser, *, folders: bool = True) -> None:
    group = parser.add_argument_group("how tables and transcripts are read")
    group.add_argument(
        "--speakers",
        action="append",
        default=[],
        metavar="NAME=ROLE,...",
        help="a speaker's or tier's role: child, adult, other or ignore",
    )
    group.add_argument("--encoding", help="of CSV and SALT files that are not UTF-8, such as cp1252 or gbk")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook with several")
    if folders:
        group.add_argument(
            "--with-transcripts", action="store_true", help="in a folder, use the transcript beside each recording"
        )


def reading_from(options: Namespace) -> "ReadOptions":
    from asd_stream.offline.formats.reading import ReadOptions
    from asd_stream.offline.formats.speakers import to_speakers

    try:
        speakers = to_speakers(",".join(options.speakers)) if options.speakers else {}
    except ValueError as error:
        raise SettingsError(f"--speakers {error}.") from None
    return ReadOptions(speakers, options.encoding, options.sheet, getattr(options, "with_transcripts", False))


def language_from(options: Namespace, settings: "Settings") -> str | None:
    """--language outranks a manifest or header. A settings file's language only fills in for them."""
    return settings.asr.language if options.language and settings.asr.language != "auto" else None
