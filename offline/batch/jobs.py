"""One session of a batch: its files, and what is known of it before any model runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.offline.formats.reading import Imported, ReadOptions, read_transcripts
from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.validation import validated

_ASSUMED_S = 1800  # For the time left: the length of a file that declares none.
_SECONDS_AN_UTTERANCE = 0.2  # A written utterance costs about as much as this much audio.


@dataclass(frozen=True)
class Part:
    """A session's parts are laid end to end. A transcript runs on through the parts after it that have none."""

    recording: Path | None = None
    transcripts: tuple[Path, ...] = ()
    start_s: float = 0
    end_s: float | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.recording, *self.transcripts) if self.recording else self.transcripts


@dataclass(frozen=True)
class Job:
    """One session that a batch is to make or update."""

    name: str
    parts: tuple[Part, ...] = ()
    facts: Facts = field(default_factory=Facts)
    told: frozenset[str] = frozenset()
    """The facts that a manifest or an option gave, as against a transcript's header or a stored session."""
    listed: bool = False
    """A manifest named it."""
    language: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    stored: Path | None = None
    """In place of parts: a session folder that exists already."""
    error: str | None = None
    """Why it cannot be run."""
    imported: str | None = None
    """A digest of what its transcripts say, if it has any."""
    needs_whisper: bool = True
    cost_s: float = 0
    """Seconds of audio, or what costs as much."""

    @property
    def spans(self) -> list[Span]:
        tracks = self.facts.tracks or ()
        return [Span(part.recording, part.start_s, part.end_s, tracks) for part in self.parts if part.recording]

    def transcripts(self) -> list[Imported | None]:
        """For each part, on the part's own clock."""
        return [self._transcript(part) if part.transcripts else None for part in self.parts]

    def _transcript(self, part: Part) -> Imported:
        imported = read_transcripts(part.transcripts, self.reading, self.language)
        if not part.start_s and part.end_s is None:
            return imported
        if not imported.timed:
            return imported if part.recording else _refuse(part, "has no times, so start and end cannot apply to it")
        within = imported.within(part.start_s, part.end_s)
        return within if within.utterances else _refuse(part, "has no utterances between start and end")


def _refuse(part: Part, reason: str) -> Imported:
    raise InputError(f"{part.transcripts[0]} {reason}.")


def inspected(job: Job) -> Job:
    """Open its files, so that a fault is known at once. A transcript's header fills in what nobody gave."""
    try:
        return job if job.error or job.stored else _inspected(job)
    except (AsdStreamError, OSError) as error:
        return replace(job, error=str(error))


def _inspected(job: Job) -> Job:
    _check_parts(job.parts)
    cost_s = 0.0
    if job.spans:
        source = FileSource(*(with_chosen_tracks(job.spans, job.facts) if job.facts.channels else job.spans))
        job.facts.check_channels(source.channels, source.name)
        cost_s = source.duration_s or _ASSUMED_S
    if not (found := [each for each in job.transcripts() if each]):
        return replace(job, cost_s=cost_s)
    if len({(each.worded, each.timed) for each in found}) > 1:
        raise InputError("One session's transcripts must be alike: all with words or none, all with times or none.")
    first = found[0]
    header = {"age": first.age, "participant": first.participant}
    facts = validated(Facts, header | job.facts.model_dump(exclude_none=True), str(job.parts[0].transcripts[0]))
    needs_whisper = bool(job.spans) and not first.worded
    said = "".join(utterance.model_dump_json() for each in found for utterance in each.utterances)
    if not needs_whisper:
        cost_s = cost_s / 10 + _SECONDS_AN_UTTERANCE * sum(len(each.utterances) for each in found)
    digest = hashlib.sha256(said.encode()).hexdigest()
    return replace(
        job, facts=facts, language=first.language, imported=digest, needs_whisper=needs_whisper, cost_s=cost_s
    )


def _check_parts(parts: Sequence[Part]) -> None:
    if len({part.recording is None for part in parts}) > 1:
        raise InputError("Only some of this session's rows name a recording. Give each one, or none.")
    if any(part.transcripts for part in parts) and not parts[0].transcripts:
        raise InputError("Only this session's later rows name a transcript. Give its first row one too.")
