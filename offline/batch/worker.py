"""Bring one session folder up to date. This is the unit of work, here or on a cluster."""

import shutil
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from asd_stream.models.audio import RATE
from asd_stream.models.errors import DeviceError, ModelError
from asd_stream.offline.batch.importing import import_session
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.batch.stamps import Recipe, due, stamp_of
from asd_stream.offline.rescoring import rescore
from asd_stream.offline.study.staging import Stage
from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.commands import Correction, Redacted
from asd_stream.streamer.events.facts import Facts, FactsChanged
from asd_stream.streamer.events.transcript import Retranscribed
from asd_stream.streamer.faults import explain
from asd_stream.streamer.loading import Models, load_models, load_score, thread_count
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.settings import AsrSettings, Settings
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import BatchStamp
from asd_stream.streamer.storage.log import read_events
from asd_stream.streamer.storage.store import SessionStore
from asd_stream.streamer.validation import validated

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel

Status = Literal["done", "reworded", "scored", "unchanged", "kept", "failed"]
_ONE_AT_A_TIME = threading.Lock()  # A cluster's worker may have several threads, and they share the models.


@dataclass(frozen=True)
class Task:
    """A job, the folder that it is to fill, and the settings to do it with."""

    job: Job
    folder: Path
    recipe: Recipe
    with_whisper: bool
    """Some task of this run needs Whisper, so all the models are loaded together."""

    @property
    def models(self) -> Models:
        return _models(self.recipe)

    @property
    def score_model(self) -> "ScoreModel":
        return self.models.score if self.with_whisper else _score_model(self.recipe)


@dataclass(frozen=True)
class Outcome:
    """What became of a job."""

    job: Job
    folder: Path | None
    status: Status
    error: str | None = None


@lru_cache(maxsize=1)
def _models(recipe: Recipe) -> Models:
    return load_models(recipe.settings)


@lru_cache(maxsize=1)
def _score_model(recipe: Recipe) -> "ScoreModel":
    return load_score(recipe.settings.score.model, thread_count(recipe.settings))


def work(task: Task, on_progress: Callable[[float], None] = lambda share: None) -> Outcome:
    """A fault of this session's is returned. One of the models' is raised, since every session would meet it."""
    try:
        stage = Stage(task.folder)
        with _ONE_AT_A_TIME, stage.held():
            return Outcome(task.job, task.folder, _work(task, stage, on_progress))
    except (ModelError, DeviceError):
        raise
    except Exception as error:
        return Outcome(task.job, None, "failed", f"{explain(error)}.")


def _work(task: Task, stage: Stage, on_progress: Callable[[float], None]) -> Status:
    with SessionStore.open(task.folder) if task.folder.exists() else nullcontext() as store:
        before = store.folder.info().batch if store else None
        stamp = stamp_of(task.job, task.recipe, before)
        if store and before and due(task.job, task.recipe, task.folder) != "everything":
            _update(task, store, stamp, before.facts)
            return "scored"
        if store and before and _touched(store):
            return _keep_corrections(task, store, stamp, before)
        _make(task, stage.new, stamp, on_progress)
    stage.swap()
    return "done"


def _touched(store: SessionStore) -> bool:
    """Whether making it again would lose a person's work. What a copied session came with is safe in its source."""
    if (copied := store.folder.info().copied_events) is None:
        return store.state.touched
    later = islice(read_events(store.folder.events), copied, None)
    return any(isinstance(event, Correction | Redacted | Retranscribed) for event in later)


def _keep_corrections(task: Task, store: SessionStore, stamp: BatchStamp, before: BatchStamp) -> Status:
    """Corrections belong to utterances as they were cut, so only the words can be made again around them."""
    if not task.job.needs_whisper or stamp.made | {"words": ""} != before.made | {"words": ""}:
        _update(
            task,
            store,
            before.model_copy(update={"facts": stamp.facts, "told": stamp.told, "outdated": True}),
            before.facts,
        )
        return "kept"
    from asd_stream.streamer.session.retranscription import transcribe_again

    store.folder.update_info(scored_with=None, audio=store.folder.info().audio_moved_to(task.job.spans))
    settings = _settings(task)
    list(transcribe_again(SessionOwner(store), settings, task.models.recognisers))
    store.folder.update_info(settings=store.folder.info().settings | {"asr": settings.asr.model_dump()})
    _update(task, store, stamp, before.facts)
    return "reworded"


def _make(task: Task, path: Path, stamp: BatchStamp, on_progress: Callable[[float], None]) -> None:
    job = task.job
    if job.stored:
        with SessionFolder.open(job.stored).locked():
            shutil.copytree(job.stored, path, ignore=shutil.ignore_patterns(".lock"))
        with SessionStore.open(path) as store:
            store.folder.update_info(copied_events=len(store.log.lines))
            _update(task, store, stamp, store.state.facts.model_dump(mode="json"))
    elif job.imported:
        models = task.models if job.needs_whisper else None
        with SessionStore(SessionFolder.create(path)) as store:
            import_session(job, store, _settings(task) if models else task.recipe.settings, models, on_progress)
            _update(task, store, stamp, stamp.facts)
    else:
        models = task.models
        with (
            closing(FileSource(*with_chosen_tracks(job.spans, job.facts))) as source,
            SessionRun(source, _settings(task), job.facts, path, unattended=True) as session,
        ):
            session.log.listeners.append(lambda _: on_progress(source.taken / RATE / job.cost_s))
            session.run(lambda: models)
            session.folder.update_info(batch=stamp, scored_with=task.recipe.score)


def _update(task: Task, store: SessionStore, stamp: BatchStamp, facts_before: Mapping[str, object]) -> None:
    """Take up changed facts and another score model. A fact that was not changed stays as a person left it."""
    folder, state = store.folder, store.state
    if changes := {name: value for name, value in stamp.facts.items() if value != facts_before.get(name)}:
        folder.update_info(scored_with=None)
        store.log.append(FactsChanged(facts=Facts.model_validate(state.facts.model_dump() | changes)))
    if task.recipe.score and task.recipe.score != folder.info().scored_with:
        rescore(store, task.score_model, task.recipe.score)
    elif changes or not folder.summary.exists():
        store.write_views()
    folder.update_info(batch=stamp)


def _settings(task: Task) -> Settings:
    settings = task.recipe.settings
    asr = settings.asr.model_dump() | {"language": task.recipe.language_for(task.job)}
    return settings.model_copy(update={"asr": validated(AsrSettings, asr, task.job.name)})
