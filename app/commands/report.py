"""Write a session's report as one HTML file, with the transcript if asked."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from asd_stream.models.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a session folder")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new file outside the folder")
    parser.add_argument("--transcript", action="store_true", help="include what was said")


def run(options: Namespace) -> None:
    from asd_stream.streamer.storage.folder import SessionFolder
    from asd_stream.streamer.storage.report import render_report

    folder = SessionFolder.open(options.folder)
    if options.out.resolve().is_relative_to(folder.path.resolve()):
        raise InputError("A copy inside the folder would miss later corrections and redactions. Give another --out.")
    html = render_report(folder.read(), folder.info(), transcript=options.transcript)
    try:
        options.out.touch(0o600, exist_ok=False)
        options.out.write_text(html, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {options.out}: {error.strerror}. Give another --out.") from None
