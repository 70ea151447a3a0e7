"""The options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.configs import PRESETS

if TYPE_CHECKING:
    from asd_stream.streamer.events.facts import Facts
    from asd_stream.streamer.settings import Settings


def positive(text: str) -> float:
    try:
        if 0 < (number := float(text.replace(",", "."))) < float("inf"):
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"should be a number above 0, not '{text}'")


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise ArgumentTypeError(f"should be a number up to 65535, not '{text}'")
    return int(text)


def add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how it is analysed")
    group.add_argument(
        "--config", default="default", metavar="PRESET_OR_FILE", help=f"{', '.join(PRESETS)} or a TOML file"
    )
    group.add_argument("--language", metavar="CODE", help="such as en or zh; settled from the speech if not given")
    group.add_argument("--asr-model", metavar="M", help="a Whisper size, hub name or folder")
    group.add_argument(
        "--speaker-model", metavar="M", help="a SpeechBrain hub name or folder, or one from train-speaker"
    )
    group.add_argument("--score-model", metavar="M", help="a folder from train")
    group.add_argument("--device", metavar="auto|cpu|cuda", help="where Whisper runs")


def settings_from(options: Namespace) -> "Settings":
    from asd_stream.streamer.settings import load_settings

    names = ("language", "asr_model", "speaker_model", "score_model", "device")
    return load_settings(options.config, **{name: getattr(options, name, None) for name in names})


def add_facts(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what you know of the session")
    group.add_argument("--age", type=positive, metavar="YEARS", help="the participant's; the estimates may need it")
    group.add_argument("--participant", metavar="CODE")
    group.add_argument("--first-speaker", metavar="adult|child")
    group.add_argument(
        "--voice", dest="voices", action="append", type=Path, metavar="PROFILE", help="from enroll; may be repeated"
    )
    group.add_argument(
        "--channels",
        type=lambda text: text.split(","),
        metavar="child,adult",
        help="with a microphone each: whose is which",
    )
    group.add_argument(
        "--tracks",
        metavar="1,2.1",
        help="a file's tracks, or track.channel; all that do not drown the speech if not given",
    )
    group.add_argument(
        "--ignore-scope",
        action="store_true",
        help="for research: estimate outside the model's scope, marking every output",
    )


def facts_from(options: Namespace, **defaults: object) -> "Facts":
    from asd_stream.streamer.events.facts import Facts
    from asd_stream.streamer.speakers.profiles import load_profile
    from asd_stream.streamer.validation import validated

    given = {name: value for name in Facts.model_fields if (value := getattr(options, name, None)) is not None}
    for path in getattr(options, "voices", None) or ():
        load_profile(path)  # A mistyped name should be known before a session begins.
    return validated(Facts, defaults | given, "Options")
