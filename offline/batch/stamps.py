"""What a session folder was made from, kept in its `session.json`, and so what a new run has to do again."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from asd_stream.models.checkpoints import PARAKEET
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.rescoring import model_stamp
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.files import file_digest
from asd_stream.streamer.storage.folder import INFO, SessionFolder
from asd_stream.streamer.storage.info import BatchOrigin, BatchStamp, HashedFile

Due = Literal["nothing", "scoring", "everything"]

# The facts that help to tell the roles. They and the tracks go into digests, so a change redoes the analysis.
_ROLE_HINTS = {"first_speaker", "channels", "voices", "tracks"}


@dataclass(frozen=True)
class Recipe:
    """The settings, and what their models are known by."""

    settings: Settings
    asr: str
    speaker: str
    score: str | None
    """None while only the measures are wanted."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        speaker = model_stamp("bundled", "voice") + model_stamp(settings.speaker.model, "voice")
        return cls(settings, model_stamp(settings.asr.model), speaker, model_stamp(settings.score.model, "score"))

    def language_for(self, job: Job) -> str:
        return job.language or self.settings.asr.language


def origin_of(job: Job) -> BatchOrigin:
    path = job.stored / INFO if job.stored else job.parts[0].files[0]
    return BatchOrigin(
        path=str(job.stored or path),
        size=path.stat().st_size,
        start_s=job.parts[0].start_s if job.parts else 0,
        transcript=job.parts[0].transcripts[0].name if job.imported else None,
    )


def stamp_of(job: Job, recipe: Recipe, before: BatchStamp | None) -> BatchStamp:
    recordings = hashed_inputs(job, before)
    made = {"input": input_digest(job, recordings)}
    if job.facts.tracks and job.spans:
        made["tracks"] = _digest(job.facts.tracks)
    if job.needs_whisper:
        asr = recipe.settings.asr
        made["words"] = _digest(recipe.asr, asr.window_s, asr.beam, recipe.language_for(job))
        if asr.model == PARAKEET or asr.second_opinion:
            made["words"] = _digest(made["words"], asr.fallback, asr.second_opinion)
    elif not job.stored:
        made["words"] = recipe.language_for(job)
    if job.needs_whisper and not job.imported:
        voices = [file_digest(path) for path in job.facts.voices]
        hints = job.facts.first_speaker, job.facts.channels, voices
        made["roles"] = _digest(recipe.speaker, recipe.settings.speech.model_dump(), hints)
    facts = job.facts.model_dump(mode="json", exclude=_ROLE_HINTS)
    return BatchStamp(
        origin=origin_of(job),
        recordings=recordings,
        made=made,
        facts=facts,
        listed=job.listed,
        told=tuple(sorted(job.told)),
    )


def due(job: Job, recipe: Recipe, path: Path) -> Due:
    """What it takes to bring the session at `path` up to date, if there is one."""
    if not path.exists():
        return "everything"
    folder = SessionFolder.open(path)
    info = folder.info()
    if not (before := info.batch):
        return "everything"
    now = stamp_of(job, recipe, before)
    if now.made != before.made:
        return "everything"
    unscored = recipe.score is not None and recipe.score != info.scored_with
    return "scoring" if unscored or now.facts != before.facts or not folder.summary.exists() else "nothing"


def hashed_inputs(job: Job, before: BatchStamp | None) -> tuple[HashedFile, ...]:
    """A file is read through only if its path, size or time of change differs from `before`."""
    files = [job.stored / "events.jsonl"] if job.stored else [span.path for span in job.spans]
    return tuple(hashed(path, before.recordings if before else ()) for path in files)


def input_digest(job: Job, recordings: Iterable[HashedFile]) -> str:
    spans = [(part.start_s, part.end_s) for part in job.parts]
    return _digest([each.sha256 for each in recordings], spans, job.imported)


def hashed(path: Path, known: Iterable[HashedFile]) -> HashedFile:
    status = path.stat()
    seen = str(path), status.st_size, status.st_mtime_ns
    found = next((each for each in known if (each.path, each.size, each.changed_ns) == seen), None)
    return found or HashedFile(path=seen[0], size=seen[1], changed_ns=seen[2], sha256=_content(*seen))


@lru_cache(maxsize=4096)
def _content(path: str, *_version: int) -> str:
    return file_digest(Path(path))


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
