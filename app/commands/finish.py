"""Finish the analysis of a session that was cut off, by a crash or a flat battery.

It keeps what the folder holds, corrections included, and goes on from there with the session's own settings.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--asr-model", metavar="M", help="if the session's own cannot be loaded")


def run(options: Namespace) -> None:
    from asd_stream.offline.finishing import finish_session

    added = finish_session(options.folder, options.asr_model)
    print(f"{options.folder} is whole. Utterances added: {added}.")
