"""Hear, check and correct a session in the browser, or list a folder of sessions."""

import signal
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlencode

from asd_stream.models.errors import InputError, SettingsError
from asd_stream.options.serving import add_serving, server_from
from asd_stream.terminal.messages import say
from asd_stream.terminal.signals import handling_signals, wait_for_signal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a session folder, or a folder that holds some")
    parser.add_argument("--audio", type=Path, metavar="FILE", help="the session's recording, if it has moved")
    parser.add_argument("--config", default="accurate", metavar="PRESET_OR_FILE", help="for transcribing again")
    parser.add_argument("--rater", metavar="NAME", help="enter this rater's codes, on a page that shows no estimates")
    add_serving(parser)


def run(options: Namespace) -> None:
    from asd_stream.streamer.events.commands import Blinded
    from asd_stream.streamer.session.library import SessionLibrary
    from asd_stream.streamer.session.review import Review
    from asd_stream.streamer.settings import load_settings
    from asd_stream.streamer.storage.folder import is_session

    again = load_settings(options.config)
    with ExitStack() as stack:
        server = stack.enter_context(server_from(options))
        if is_session(options.folder):
            review = stack.enter_context(closing(Review.open(options.folder, again, options.audio)))
            if options.blind:
                review.submit(Blinded())
            server.start(review.handle)
        elif options.audio:
            raise SettingsError("--audio is for one session's folder.")
        elif options.folder.is_dir():
            server.start(stack.enter_context(closing(SessionLibrary(options.folder, again, blind=options.blind))))
        else:
            raise InputError(f"{options.folder}: no such folder. Give a session folder.")
        url = f"{server.url}&{urlencode({'rater': options.rater})}" if options.rater else server.url
        wait_for_signal(lambda: say(f"Review: {url}\nEvery change is saved as it is made. Ctrl-C quits."))
        # Closing brings the files up to date. A closed terminal signals more than once, and must not cut that short.
        with handling_signals(lambda: signal.raise_signal(signal.SIGINT), lambda: None):
            stack.close()
    _update_study(options.folder.resolve())


def _update_study(folder: Path) -> None:
    """A batch's table and cohort page follow the corrections."""
    from asd_stream.offline.study.folder import is_study, rewrite_study

    for study in filter(is_study, (folder, folder.parent)):
        rewrite_study(study)
