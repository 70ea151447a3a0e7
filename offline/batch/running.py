"""Run a batch: find what is due, do it here or on a cluster, and write the study's table."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.offline.batch.cluster import on_cluster
from asd_stream.offline.batch.folder_matching import place_jobs
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.batch.progress import Meter
from asd_stream.offline.batch.stamps import Recipe, due, stamp_of
from asd_stream.offline.batch.worker import Outcome, Task, work
from asd_stream.offline.study.folder import TABLE, holding, write_study
from asd_stream.offline.study.staging import clear_stages
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import SessionFolder

_SCORING_SHARE = 0.1  # What scoring a recording again costs, as a share of analysing it.


def run_jobs(
    jobs: Sequence[Job], out: Path, settings: Settings, *, estimates: bool = True, scheduler: str | None = None
) -> list[Outcome]:
    """An outcome for each job, in order. Progress goes to stderr, and models are loaded only if something is due.

    Transcripts get their measures first, since those need no model. Without `estimates`, they stop there.
    """
    out, recipe = out.resolve(), Recipe.of(settings)
    outcomes = {place: Outcome(job, None, "failed", job.error) for place, job in enumerate(jobs) if job.error}
    for outcome in outcomes.values():
        print(f"{outcome.job.name}: FAILED: {outcome.error}", file=sys.stderr)
    # A session that lies in the study already, though batch did not make it, is listed and left alone.
    outcomes |= {
        place: Outcome(job, job.stored, "unchanged")
        for place, job in enumerate(jobs)
        if job.stored and job.stored.parent == out
    }
    places = [place for place in range(len(jobs)) if place not in outcomes]
    with holding(out):
        placed = dict(zip(places, place_jobs([jobs[at] for at in places], out, settings.asr.language), strict=True))
        for place, placement in placed.items():
            if placement.note:
                print(placement.note, file=sys.stderr)
            if placement.leave:
                outcomes[place] = Outcome(placement.job, placement.folder, "unchanged")
                places.remove(place)

        def run(chosen: list[int], recipe: Recipe, title: str) -> None:
            tasks = {place: Task(placed[place].job, placed[place].folder, recipe, False) for place in chosen}
            try:
                for place, outcome in _run(tasks, scheduler, title):
                    if place not in outcomes or outcome.status == "failed" or outcomes[place].status == "unchanged":
                        outcomes[place] = outcome
            finally:
                write_study(out, _failures(list(outcomes.values())))

        if written := [place for place in places if jobs[place].imported and not jobs[place].needs_whisper]:
            run(written, replace(recipe, score=None), "Measures")
            if estimates and any(outcomes[place].status == "done" for place in written):
                print(f"The transcripts' measures are in {out / TABLE}. Their estimates follow.", file=sys.stderr)
        again = [place for place in written if estimates and outcomes[place].status != "failed"]
        if (rest := sorted({*places} - {*written} | {*again})) or not written:
            run(rest, recipe, "Sessions")
        clear_stages(out)
    return [outcomes[place] for place in range(len(jobs))]


def _run(tasks: dict[int, Task], scheduler: str | None, title: str) -> Iterator[tuple[int, Outcome]]:
    costs, places, with_whisper = {}, {}, False
    for place, task in tasks.items():
        job = task.job
        try:
            if (needed := due(job, task.recipe, task.folder)) == "nothing":
                _follow(task)
                yield place, Outcome(job, task.folder, "unchanged")
                continue
        except (AsdStreamError, OSError) as error:
            print(f"{job.name}: FAILED: {error}", file=sys.stderr)
            yield place, Outcome(job, None, "failed", str(error))
            continue
        with_whisper |= needed == "everything" and job.needs_whisper
        costs[task.folder] = job.cost_s * (_SCORING_SHARE if needed == "scoring" and job.needs_whisper else 1)
        places[task.folder] = place
    if not (waiting := [replace(tasks[place], with_whisper=with_whisper) for place in places.values()]):
        return
    with Meter(list(costs.values()), title) as meter:
        here = ((task, work(task, partial(meter.advance, costs[task.folder]))) for task in waiting)
        for task, outcome in on_cluster(waiting, scheduler) if scheduler else here:
            meter.finish(outcome, costs[task.folder])
            yield places[task.folder], outcome


def _follow(task: Task) -> None:
    """A recording that was moved or copied is still the same, and review needs to know where it is now."""
    folder = SessionFolder.open(task.folder)
    before = folder.info().batch
    if (stamp := stamp_of(task.job, task.recipe, before)) != before:
        audio = {} if task.job.stored else {"audio": folder.info().audio_moved_to(task.job.spans)}
        with suppress(InputError), folder.locked():  # If it is open in a review, the next run does this.
            folder.update_info(batch=stamp, **audio)


def _failures(outcomes: list[Outcome]) -> dict[str, str]:
    failures: dict[str, str] = {}
    for outcome in outcomes:
        if outcome.error:
            failures[outcome.job.name] = f"{failures.get(outcome.job.name, '')} {outcome.error}".strip()
    return failures
