"""Score stored sessions again with another model or an age, without transcribing."""

from argparse import ArgumentParser, Namespace
from functools import lru_cache, partial
from pathlib import Path

from asd_stream.models.errors import AsdStreamError, SettingsError
from asd_stream.options.analysis import positive
from asd_stream.terminal.messages import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sessions", nargs="+", type=Path, metavar="DIR", help="a session's folder, or a folder of them")
    parser.add_argument("--score-model", metavar="M", help="a folder from train, or bundled; else each session's own")
    parser.add_argument("--age", type=positive, metavar="YEARS", help="the participant's, for one session")
    parser.epilog = "The sessions are changed in place. To keep both results, use batch with a new --out."


def run(options: Namespace) -> int:
    from asd_stream.offline.batch.planning import session_folders
    from asd_stream.offline.rescoring import model_stamp, rescore
    from asd_stream.offline.study.folder import is_study, rewrite_study
    from asd_stream.streamer.events.commands import AgeGiven
    from asd_stream.streamer.loading import load_score, thread_count
    from asd_stream.streamer.settings import load_settings
    from asd_stream.streamer.storage.store import SessionStore
    from asd_stream.streamer.validation import validated

    folders, settings = session_folders(options.sessions), load_settings(score_model=options.score_model)
    if options.age and len(folders) > 1:
        raise SettingsError(f"--age is for one session, and these are {len(folders)}. Give their ages in a manifest.")
    age = options.age and validated(AgeGiven, {"age": options.age}, "--age")
    loaded, failed = lru_cache(2)(partial(load_score, threads=thread_count(settings))), False
    if options.score_model:
        loaded(settings.score.model)
    for number, folder in enumerate(folders, 1):
        try:
            with SessionStore(folder) as store:
                own = folder.info().models.get("score")
                name = own.name if own and not options.score_model else settings.score.model
                rescore(store, loaded(name), model_stamp(name, "score"), age or None)
            say(f"[{number}/{len(folders)}] {folder.path.name}: scored.")
        except (AsdStreamError, OSError) as error:
            failed = True
            say(f"[{number}/{len(folders)}] {folder.path.name}: FAILED: {error}")
    for study in filter(is_study, {folder.path.parent for folder in folders}):
        rewrite_study(study)
    return int(failed)
