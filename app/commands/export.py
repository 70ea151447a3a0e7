"""Write sessions as CHAT, ELAN, TextGrid, SALT, RTTM, WebVTT, CSV or xlsx, or as numbers to share."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from asd_stream.models.errors import InputError, SettingsError
from asd_stream.terminal.messages import say

_ALIASES = {"webvtt": "vtt", "praat": "textgrid", "excel": "xlsx"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sessions", nargs="+", type=Path, metavar="DIR", help="a session's folder, or a folder of them")
    parser.add_argument(
        "--format",
        action="append",
        default=[],
        metavar="F,...",
        help="chat, elan, textgrid, salt, rttm, vtt, csv, xlsx",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("exports"), help="a folder (exports if not given), or a file such as visit.cha"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")
    parser.add_argument(
        "--numbers-only",
        action="store_true",
        help="one table of measures and estimates, with no words, notes, dates, file names or participant codes",
    )
    parser.add_argument("--keep-codes", action="store_true", help="with --numbers-only: keep the participants' codes")


def run(options: Namespace) -> int:
    from asd_stream.offline.batch.planning import session_folders
    from asd_stream.offline.exporting import WRITERS, document_of, write_numbers

    folders = session_folders(options.sessions)
    formats, one_file = _formats(options, {suffix.lower(): name for name, (suffix, _) in WRITERS.items()})
    if one_file and len(folders) > 1 and not options.numbers_only:
        raise SettingsError(f"--out names one file, but there are {len(folders)} sessions. Give a folder.")

    def free(name: str, format_: str) -> Path:
        path: Path = options.out if one_file else options.out / f"{name}{WRITERS[format_][0]}"
        if path.exists() and not options.overwrite:
            raise InputError(f"{path} exists, and may have been edited. Give another --out, or --overwrite.")
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        return path

    if options.numbers_only:
        for format_ in formats:
            write_numbers(path := free("numbers", format_), folders, keep_codes=options.keep_codes)
            print(path)
        return 0
    failed, names = False, Counter[str]()
    for folder in folders:
        names[key := folder.path.name.casefold()] += 1
        name = folder.path.name if names[key] == 1 else f"{folder.path.name} ({names[key]})"
        for format_ in formats:
            try:
                WRITERS[format_][1](document_of(folder), path := free(name, format_))
                print(path)
            except InputError as error:
                failed = True
                say(f"asd-stream: {error}")
    return int(failed)


def _formats(options: Namespace, by_suffix: dict[str, str]) -> tuple[list[str], bool]:
    """The formats asked for, and whether --out is a file."""
    asked = [name.strip(". ").lower() for each in options.format for name in each.split(",")]
    formats = list(dict.fromkeys(by_suffix.get(f".{name}") or _ALIASES.get(name, name) for name in asked))
    implied = None if options.out.is_dir() else by_suffix.get(options.out.suffix.lower())
    allowed = ["csv", "xlsx"] if options.numbers_only else list(by_suffix.values())
    formats = formats or ([implied] if implied else ["csv"] if options.numbers_only else [])
    if not formats or not set(formats) <= set(allowed):
        raise SettingsError(f"--format should be one or more of {', '.join(allowed)}.")
    if implied and formats != [implied]:
        raise SettingsError(f"--out names a file in the format {implied}, which --format contradicts.")
    return formats, bool(implied)
