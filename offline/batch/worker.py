"""Bring one session folder up to date. This is the unit of work, here or on a cluster."""

import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from asd_stream.models.audio import RATE
from asd_stream.models.errors import AsdStreamError, DeviceError, ModelError, first_line
from asd_stream.offline.batch.importing import import_session
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.batch.stamps import Recipe, Stamp, due, stamp_of
from asd_stream.offline.rescoring import load_score, rescore
from asd_stream.offline.study.staging import Stage
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.commands import Correction, Redacted
from asd_stream.streamer.events.facts import Facts, FactsChanged
from asd_stream.streamer.events.transcript import Retranscribed
from asd_stream.streamer.loading import Models, load_models
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.settings import AsrSettings, Settings
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log, read_events
from asd_stream.streamer.validation import validated

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel

Status = Literal["done", "reworded", "scored", "unchanged", "kept", "failed"]
_ONE_AT_A_TIME = threading.Lock()  # A cluster's worker may have several threads, and they share the models.


@dataclass(frozen=True)
class Task:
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
    job: Job
    folder: Path | None
    status: Status
    error: str | None = None


@lru_cache(maxsize=1)
def _models(recipe: Recipe) -> Models:
    return load_models(recipe.settings)


@lru_cache(maxsize=1)
def _score_model(recipe: Recipe) -> "ScoreModel":
    return load_score(recipe.settings)


def work(task: Task, on_progress: Callable[[float], None] = lambda share: None) -> Outcome:
    """A fault of this session's is returned. One of the models' is raised, since every session would meet it."""
    try:
        stage = Stage(task.folder)
        with _ONE_AT_A_TIME, stage.held():
            return Outcome(task.job, task.folder, _work(task, stage, on_progress))
    except (ModelError, DeviceError):
        raise
    except Exception as error:
        expected = isinstance(error, AsdStreamError | OSError)
        return Outcome(
            task.job, None, "failed", str(error) if expected else f"{type(error).__name__}: {first_line(error)}"
        )


def _work(task: Task, stage: Stage, on_progress: Callable[[float], None]) -> Status:
    job, folder = task.job, SessionFolder(task.folder)
    with ExitStack() as stack:
        if task.folder.exists():
            stack.callback(SessionFolder.open(task.folder).lock().release)
        before = folder.description().get("batch", {})
        stamp, needed = stamp_of(job, task.recipe, before), due(job, task.recipe, folder)
        if needed != "everything":
            _update(task, folder, stamp, before)
            return "scored"
        if before and _touched(folder):
            return _keep_corrections(task, folder, stamp, before)
        _make(task, stage.new, stamp, on_progress)
    stage.swap()
    return "done"


def _touched(folder: SessionFolder) -> bool:
    """The corrections that a copied session came with are safe in its source."""
    if (copied := folder.description().get("copied_events")) is None:
        return folder.read().touched
    later = islice(read_events(folder.events), copied, None)
    return any(isinstance(event, Correction | Redacted | Retranscribed) for event in later)


def _keep_corrections(task: Task, folder: SessionFolder, stamp: Stamp, before: Stamp) -> Status:
    """Corrections belong to utterances as they were cut, so only the words can be made again around them."""
    if not task.job.needs_whisper or stamp["made"] | {"words": None} != before["made"] | {"words": None}:
        _update(task, folder, before | {"facts": stamp["facts"], "outdated": True}, before)
        return "kept"
    from asd_stream.streamer.session.owner import Desk
    from asd_stream.streamer.session.retranscription import transcribe_again

    folder.describe(scored_with=None, audio=[span.described for span in task.job.spans])
    with closing(Log(folder.events)) as log, closing(Desk(log, Evidence(folder.evidence))) as desk:
        list(transcribe_again(folder, desk, _settings(task), task.models.whisper))
    _update(task, folder, stamp, before)
    return "reworded"


def _make(task: Task, path: Path, stamp: Stamp, on_progress: Callable[[float], None]) -> None:
    job = task.job
    if job.stored:
        with ExitStack() as stack:
            stack.callback(SessionFolder(job.stored).lock().release)
            shutil.copytree(job.stored, path, ignore=shutil.ignore_patterns(".lock"))
        folder = SessionFolder(path)
        folder.describe(copied_events=sum(1 for _ in read_events(folder.events)))
        _update(task, folder, stamp, {"facts": folder.read().facts.model_dump(mode="json")})
    elif job.imported:
        models = task.models if job.needs_whisper else None
        folder = import_session(job, path, _settings(task) if models else task.recipe.settings, models, on_progress)
        _update(task, folder, stamp, stamp)
    else:
        models = task.models
        with closing(FileSource(*job.spans)) as source, SessionRun(source, _settings(task), job.facts, path) as session:

            def note(_: Event) -> None:
                on_progress(source.taken / RATE / job.cost_s)

            session.log.listeners.append(note)
            session.run(lambda: models)
        session.folder.describe(batch=stamp, scored_with=task.recipe.score)


def _update(task: Task, folder: SessionFolder, stamp: Stamp, before: Stamp) -> None:
    """Take up changed facts and another score model. A fact that was not changed stays as a person left it."""
    if changes := {name: value for name, value in stamp["facts"].items() if value != before["facts"].get(name)}:
        folder.describe(scored_with=None)
        with closing(Log(folder.events)) as log:
            log.append(FactsChanged(facts=Facts.model_validate(log.state.facts.model_dump() | changes)))
    if task.recipe.score and task.recipe.score != folder.description().get("scored_with"):
        rescore(folder, task.score_model, task.recipe.score)
    elif changes or not folder.summary.exists():
        folder.write_views(folder.read())
    folder.describe(batch=stamp)


def _settings(task: Task) -> Settings:
    settings = task.recipe.settings
    asr = settings.asr.model_dump() | {"language": task.recipe.language_for(task.job)}
    return settings.model_copy(update={"asr": validated(AsrSettings, asr, task.job.name)})
