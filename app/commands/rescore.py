"""Score stored sessions again with another model, without transcribing."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.terminal.messages import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sessions", nargs="+", type=Path, metavar="DIR", help="a session's folder, or a folder of them")
    parser.add_argument("--score-model", required=True, metavar="M", help="a folder from train, or bundled")
    parser.epilog = "The sessions are changed in place. To keep both results, use batch with a new --out."


def run(options: Namespace) -> int:
    from asd_stream.offline.batch.planning import session_folders
    from asd_stream.offline.rescoring import model_stamp, rescore
    from asd_stream.offline.study.folder import is_study, rewrite_study
    from asd_stream.streamer.loading import load_score, thread_count
    from asd_stream.streamer.settings import load_settings
    from asd_stream.streamer.storage.store import SessionStore

    folders, settings = session_folders(options.sessions), load_settings(score_model=options.score_model)
    model = load_score(settings.score.model, thread_count(settings))
    stamp, failed = model_stamp(settings.score.model, "score"), False
    for number, folder in enumerate(folders, 1):
        try:
            with SessionStore(folder) as store:
                rescore(store, model, stamp)
            say(f"[{number}/{len(folders)}] {folder.path.name}: scored.")
        except (InputError, OSError) as error:
            failed = True
            say(f"[{number}/{len(folders)}] {folder.path.name}: FAILED: {error}")
    for study in filter(is_study, {folder.path.parent for folder in folders}):
        rewrite_study(study)
    return int(failed)
