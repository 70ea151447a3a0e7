"""Transcribe a session again from its audio with a better preset, keeping its roles and corrections."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from asd_stream.options.analysis import settings_from
from asd_stream.terminal.messages import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a session folder")
    parser.add_argument("--config", default="accurate", metavar="PRESET_OR_FILE", help="accurate if not given")
    parser.add_argument("--asr-model", metavar="M", help="a Whisper size, hub name or folder")
    parser.add_argument("--language", metavar="CODE", help="the session's if not given")
    parser.add_argument("--device", metavar="auto|cpu|cuda", help="where Whisper runs")
    parser.add_argument("--audio", type=Path, metavar="FILE", help="the session's recording, if it has moved")


def run(options: Namespace) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from asd_stream.streamer.session.owner import SessionOwner
    from asd_stream.streamer.session.retranscription import transcribe_again
    from asd_stream.streamer.session.review import Review
    from asd_stream.streamer.storage.recordings import relocate_audio
    from asd_stream.streamer.storage.store import SessionStore

    settings = settings_from(options)
    with closing(SessionOwner(SessionStore.open(options.folder))) as owner, ExitStack() as stack:
        if options.audio:
            relocate_audio(owner.store, options.audio)
        stack.callback(Review(owner).save)
        bar = stack.enter_context(Progress(console=Console(stderr=True)))
        task = bar.add_task("Transcribing", total=None)
        for progress in transcribe_again(owner, settings):
            bar.update(task, completed=progress.done, total=progress.total)
    say(f"Saved in {options.folder}")
