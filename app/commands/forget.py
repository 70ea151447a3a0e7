"""Erase a participant's sessions, when consent is withdrawn.

It lists what it finds under the folders, and erases only once you confirm.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from asd_stream.streamer.participants import same_participant


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "participant", metavar="PARTICIPANT", help="the code; letter case and leading zeros do not matter"
    )
    parser.add_argument(
        "folders", nargs="*", type=Path, default=[Path()], metavar="DIR", help="where to look; here if not given"
    )
    parser.add_argument("--yes", action="store_true", help="erase without asking")


def run(options: Namespace) -> int:
    from asd_stream.offline.forgetting import erase, find

    found = find(options.participant, options.folders)
    _list("Sessions to erase, with their audio and features:", (folder.path for folder in found.sessions))
    _list("Studies whose table and cohort page will be written again:", found.studies)
    _list("Models trained on this participant. They are left: delete them, or train them again:", found.models)
    _list("Original recordings outside the sessions. They are left:", found.originals)
    _list("Folders that could not be read, and may be this participant's:", found.unreadable)
    if not found.sessions:
        print(f"No session of '{options.participant}' is under {', '.join(map(str, options.folders))}.")
        return 1
    if not options.yes:
        print("This cannot be undone. To erase them, type the participant's code: ", end="", flush=True)
        if not same_participant(sys.stdin.readline(), options.participant):
            print("\nNothing was erased.")
            return 1
    erase(found)
    print(f"Sessions erased: {len(found.sessions)}. Exports, manifests, label tables and backups are yours to check.")
    return 0


def _list(heading: str, paths: Iterable[Path]) -> None:
    if lines := [f"  {path}" for path in paths]:
        print(heading, *lines, sep="\n")
