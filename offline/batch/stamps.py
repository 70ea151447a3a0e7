"""What a session folder was made from, kept in its `session.json`, and so what a new run has to do again."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.rescoring import file_digest, model_stamp
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import SessionFolder

Stamp = dict[str, Any]
Due = Literal["nothing", "scoring", "everything"]

_NAMING_FACTS = {"first_speaker", "channels", "voices"}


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


def origin_of(job: Job) -> dict[str, Any]:
    """What tells this session from the study's others."""
    path = job.stored / "session.json" if job.stored else job.parts[0].files[0]
    return {
        "path": str(job.stored or path),
        "size": path.stat().st_size,
        "start_s": job.parts[0].start_s if job.parts else 0,
        "transcript": job.parts[0].transcripts[0].name if job.imported else None,
    }


def stamp_of(job: Job, recipe: Recipe, before: Stamp) -> Stamp:
    """A recording is read through only if its path, size or time of change differs from `before`."""
    files = [job.stored / "events.jsonl"] if job.stored else [span.path for span in job.spans]
    recordings = [_recording(path, before.get("recordings", [])) for path in files]
    spans = [(part.start_s, part.end_s) for part in job.parts]
    made = {"input": _digest([each["sha256"] for each in recordings], spans, job.imported)}
    if job.needs_whisper:
        asr = recipe.settings.asr
        made["words"] = _digest(recipe.asr, asr.window_s, asr.beam, recipe.language_for(job))
    elif not job.stored:
        made["words"] = recipe.language_for(job)
    if job.needs_whisper and not job.imported:
        voices = [file_digest(path) for path in job.facts.voices]
        naming = job.facts.first_speaker, job.facts.channels, voices
        made["roles"] = _digest(recipe.speaker, recipe.settings.speech.model_dump(), naming)
    facts = job.facts.model_dump(mode="json", exclude=_NAMING_FACTS)
    return {"origin": origin_of(job), "recordings": recordings, "made": made, "facts": facts}


def due(job: Job, recipe: Recipe, folder: SessionFolder) -> Due:
    description = folder.description()
    if not (before := description.get("batch")):
        return "everything"
    now = stamp_of(job, recipe, before)
    if now["made"] != before["made"]:
        return "everything"
    unscored = recipe.score is not None and recipe.score != description.get("scored_with")
    return "scoring" if unscored or now["facts"] != before["facts"] or not folder.summary.exists() else "nothing"


def _recording(path: Path, known: list[dict[str, Any]]) -> dict[str, Any]:
    status = path.stat()
    seen = {"path": str(path), "size": status.st_size, "changed_ns": status.st_mtime_ns}
    return next((each for each in known if seen.items() <= each.items()), None) or seen | {
        "sha256": _content(*seen.values())
    }


@lru_cache(maxsize=4096)
def _content(path: str, *_version: int) -> str:
    return file_digest(Path(path))


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
