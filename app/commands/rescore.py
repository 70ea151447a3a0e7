"""Score stored sessions again with another model, without transcribing."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from asd_stream.models.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sessions", nargs="+", type=Path, metavar="DIR", help="a session's folder, or a folder of them")
    parser.add_argument("--score-model", required=True, metavar="M", help="a folder from train, or bundled")
    parser.epilog = "The sessions are changed in place. To keep both results, use batch with a new --out."


def run(options: Namespace) -> int:
    from asd_stream.offline.batch.planning import session_folders
    from asd_stream.offline.batch.running import with_whole_paths
    from asd_stream.offline.rescoring import load_score, model_stamp, rescore
    from asd_stream.offline.study.folder import is_study, rewrite_study
    from asd_stream.streamer.settings import load_settings
    from asd_stream.terminal.view import say

    folders, settings = (
        session_folders(options.sessions),
        with_whole_paths(load_settings(score_model=options.score_model)),
    )
    model, stamp, failed = load_score(settings), model_stamp(settings.score.model, "score"), False
    for number, folder in enumerate(folders, 1):
        try:
            with ExitStack() as stack:
                stack.callback(folder.lock().release)
                rescore(folder, model, stamp)
            say(f"[{number}/{len(folders)}] {folder.path.name}: scored.")
        except (InputError, OSError) as error:
            failed = True
            say(f"[{number}/{len(folders)}] {folder.path.name}: FAILED: {error}")
    for study in filter(is_study, {folder.path.parent for folder in folders}):
        rewrite_study(study)
    return int(failed)
