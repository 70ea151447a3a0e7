"""Transcribe an examiner and a child as they talk, and estimate four ADOS items. The estimates are no diagnosis."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.models.errors import SettingsError
from asd_stream.options.analysis import add_facts, add_settings, facts_from, positive, settings_from
from asd_stream.options.serving import add_serving, server_from
from asd_stream.terminal.messages import say
from asd_stream.terminal.signals import handling_signals

if TYPE_CHECKING:
    from asd_stream.streamer.audio.sources import Source
    from asd_stream.streamer.events.facts import Facts

DEMO = Path(__file__).with_name("demo") / "interview.opus"
DEMO_FACTS = {"age": 13, "first_speaker": "adult"}
_PATIENCE_S = 2  # How long a stalled reader of stdout is waited for, once the program has been told to quit.


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--mic", action="store_true", help="listen until Ctrl-C")
    source.add_argument("--file", type=Path, metavar="AUDIO", help="an audio or video file")
    source.add_argument("--demo", action="store_true", help="a bundled synthetic conversation, in real time")
    parser.add_argument("--input-device", metavar="NAME", help="the microphone; see the devices command")
    parser.add_argument("--no-audio", action="store_true", help="do not keep the microphone's audio")
    parser.add_argument("--speed", type=positive, help="1 plays a file in real time; as fast as possible if not given")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new session folder; sessions/<date-time> if not given"
    )
    parser.add_argument("--json", action="store_true", help="print every event as a line of JSON")
    add_facts(parser)
    add_settings(parser)
    add_serving(parser)


def run(options: Namespace) -> None:
    from asd_stream.streamer.loading import load_models
    from asd_stream.streamer.session.run import SessionRun
    from asd_stream.streamer.storage.summary import cautions
    from asd_stream.terminal.printing import BackgroundPrinter
    from asd_stream.terminal.view import show_live

    settings, facts = settings_from(options), facts_from(options, **(DEMO_FACTS if options.demo else {}))
    models = cache(partial(load_models, settings))
    in_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    with ExitStack() as afterwards, ExitStack() as stack:
        server = stack.enter_context(server_from(options))
        source = stack.enter_context(closing(_source(options, facts)))
        if not options.mic:
            models()  # A file can wait for them. A child cannot, so the microphone starts first.
        session = stack.enter_context(SessionRun(source, settings, facts, options.out, blind=options.blind))
        server.start(session.handle)
        stack.enter_context(handling_signals(session.stop, session.quit))
        if options.demo:
            say("The demo is synthetic: a written interview, read by computer voices.")
        say(f"Dashboard: {server.url}")
        if session.tracks_used:
            say(f"{session.tracks_used} Choose others with --tracks.")
        if in_terminal and not options.json:
            stack.enter_context(show_live(session, server.url))
        else:
            printer = BackgroundPrinter(session.handle.lines, as_json=options.json)
            # The folder and the port are freed before a slow reader is waited for.
            afterwards.push(lambda raised, *_: printer.finish(_PATIENCE_S if raised or session.quitting else None))
        session.run(models)
        if in_terminal:
            with handling_signals(session.quit, session.quit):
                session.review_until_quit()
    for caution in cautions(session.log.state):
        say(caution)
    if (estimate := session.log.state.estimates.latest) and estimate.needs_age:
        folder = shlex.quote(str(session.folder.path)) if os.name == "posix" else f'"{session.folder.path}"'
        say(f"The estimates need the participant's age. Add it with: asd-stream rescore {folder} --age YEARS")
    say(f"Saved in {session.folder.path}")


def _source(options: Namespace, facts: "Facts") -> "Source":
    if options.mic:
        from asd_stream.streamer.audio.microphone import Microphone

        if options.speed or options.tracks:
            raise SettingsError(f"{'--speed' if options.speed else '--tracks'} is for --file and --demo.")
        return Microphone(options.input_device, keep_audio=not options.no_audio)
    from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
    from asd_stream.streamer.audio.sources import FileSource, Span

    if options.input_device:
        raise SettingsError("--input-device is for --mic.")
    spans = with_chosen_tracks([Span(DEMO if options.demo else options.file)], facts)
    if options.demo:
        return FileSource(*spans, speed=options.speed or 1, kind="demo")
    return FileSource(*spans, speed=options.speed)
