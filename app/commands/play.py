"""Play a stored session to the dashboard and WebSocket, with no model loaded."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from asd_stream.options.analysis import positive
from asd_stream.options.serving import add_serving, server_from
from asd_stream.terminal.messages import say
from asd_stream.terminal.signals import wait_for_signal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("session", type=Path, metavar="DIR", help="a session's folder, which is left as it is")
    parser.add_argument("--speed", type=positive, default=1, help="1, real time, if not given")
    parser.add_argument("--json", action="store_true", help="print every event as a line of JSON")
    add_serving(parser)


def run(options: Namespace) -> None:
    from asd_stream.offline.playback import as_one_run, play
    from asd_stream.streamer.session.handle import SessionHandle
    from asd_stream.streamer.storage.folder import SessionFolder
    from asd_stream.streamer.storage.log import Log, read_events
    from asd_stream.terminal.printing import BackgroundPrinter

    events, log = list(read_events(SessionFolder.open(options.session).events)), Log()
    printer = BackgroundPrinter(log.lines, as_json=options.json)
    with server_from(options) as server:
        server.start(SessionHandle(log.lines))
        say(f"Dashboard: {server.url}")
        play(as_one_run(events, blind=options.blind), log, options.speed)
        printer.finish()
        if sys.stdin.isatty() and sys.stdout.isatty():
            wait_for_signal(lambda: say("The session has ended. Ctrl-C quits."))
