"""Find the session, if any, that a study already holds for each job.

An input is known by its content. A path alone proves nothing, since cameras and people reuse file names.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.batch.folder_names import free_names
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.batch.stamps import hashed, hashed_inputs, input_digest, origin_of
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.events.capture import SessionStarted
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.participants import same_participant
from asd_stream.streamer.storage.files import quick_digest
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import BatchOrigin, BatchStamp, HashedFile, SessionInfo
from asd_stream.streamer.storage.log import read_events

_SAME_TALK = 0.6  # The share of its three-word runs that an edited transcript keeps, and another child's does not.


@dataclass(frozen=True)
class Placement:
    """Where a job's session is, or will be."""

    job: Job
    """With whatever earlier runs knew of the session and this one does not say."""
    folder: Path
    leave: bool = False
    """The folder holds this input as a manifest cut or paired it. The bare file must not replace that."""
    note: str | None = None


class _Made:
    """A session that an earlier run made."""

    def __init__(self, folder: SessionFolder, info: SessionInfo, stamp: BatchStamp) -> None:
        self.folder, self.info, self.stamp, self.origin = folder, info, stamp, stamp.origin

    def has_recording(self, path: Path) -> bool:
        return any(self._is_recording(path, each) for each in self.stamp.recordings)

    def has_input_of(self, job: Job) -> bool:
        """Whether the job has the same recordings or, if it has none, the same conversation, perhaps edited."""
        if not job.spans:
            return self.is_made_as(job) or (not self.is_someone_elses(job) and self._has_talk_of(job))
        by_path = {each.path: each for each in self.stamp.recordings}
        replaced = (
            not self._is_recording(span.path, by_path[str(span.path)])
            for span in job.spans
            if str(span.path) in by_path
        )
        return self.has_recording(job.spans[0].path) and not any(replaced)

    def is_made_as(self, job: Job) -> bool:
        """Whether the job's input is the very same, and is cut and joined alike."""
        return input_digest(job, hashed_inputs(job, self.stamp)) == self.stamp.made["input"]

    def is_someone_elses(self, job: Job) -> bool:
        codes = job.facts.participant, self.stamp.facts.get("participant")
        return all(codes) and not same_participant(*codes)

    def is_same_visit(self, job: Job) -> bool:
        return not self.is_someone_elses(job) and job.facts.visit == self.stamp.facts.get("visit")

    def has_more_than(self, job: Job) -> bool:
        """Whether it rests on something that this job, given without a manifest, has no way to say."""
        cut = len(self.info.audio) > 1 or self.origin.start_s or any(part.end_s for part in self.info.audio)
        paired = bool(self.info.audio and self.origin.transcript) and not (job.spans and job.imported)
        return not (job.listed or job.stored) and bool(self.stamp.listed or cut or paired) and not self.is_made_as(job)

    @cached_property
    def has_left_its_path(self) -> bool:
        was = Path(self.origin.path)
        return not was.exists() or bool(self.info.audio and not self.has_recording(was))

    def _is_recording(self, path: Path, known: HashedFile) -> bool:
        if path.stat().st_size != known.size:
            return False
        # A camera whose clock is not set can give two recordings of one length the same time too.
        fingerprint = next((part.fingerprint for part in self.info.audio if part.path == known.path), None)
        return fingerprint in (None, quick_digest(path)) and hashed(path, [known]).sha256 == known.sha256

    def _has_talk_of(self, job: Job) -> bool:
        if job.stored:
            given = list(SessionFolder.open(job.stored).read().transcript.first_version.values())
        else:
            given = [utterance for each in job.transcripts() if each for utterance in each.utterances]
        ours, theirs = _word_runs(self.folder.read().transcript.first_version.values()), _word_runs(given)
        return len(ours & theirs) >= _SAME_TALK * max(1, min(len(ours), len(theirs)))


def place_jobs(jobs: Sequence[Job], study: Path, language: str) -> list[Placement]:
    """One for each job. `language` is the settings', which is `auto` unless a settings file gives one."""
    every = list(_made_in(study))
    unclaimed, origins, placed = every.copy(), list(map(origin_of, jobs)), dict[int, Placement]()
    for is_likely in _LIKELY:
        for at, (job, origin) in enumerate(zip(jobs, origins, strict=True)):
            if at in placed:
                continue
            likely = (each for each in unclaimed if is_likely(job, origin, each))
            if made := next((each for each in likely if _fits(job, each)), None):
                placed[at] = Placement(_with_what_was_known(job, made, language), made.folder.path)
                unclaimed.remove(made)
    for at, job in enumerate(jobs):
        if at not in placed and (made := next((each for each in every if _is_part_of(job, origins[at], each)), None)):
            note = (
                f"{job.name}: left as it is in {made.folder.path.name}, which was made with a manifest or a "
                "transcript. To change that session, give those again."
            )
            placed[at] = Placement(job, made.folder.path, leave=True, note=note)
    new = [at for at in range(len(jobs)) if at not in placed]
    for at, name in zip(new, free_names((jobs[at] for at in new), study), strict=True):
        older = next((each.folder.path.name for each in unclaimed if each.origin.path == origins[at].path), None)
        note = f"{name}: a new session, since {older} was made from other content at that path, and stays."
        placed[at] = Placement(jobs[at], study / name, note=note if older else None)
    return [placed[at] for at in range(len(jobs))]


def _made_in(study: Path) -> Iterator[_Made]:
    for path in sorted(study.iterdir()):
        with suppress(InputError):
            folder = SessionFolder.open(path)
            if (info := folder.info()).batch:
                yield _Made(folder, info, info.batch)


def _moved(job: Job, origin: BatchOrigin, made: _Made) -> bool:
    if (origin.size, origin.start_s) != (made.origin.size, made.origin.start_s):
        return False
    same_name = Path(origin.path).name == Path(made.origin.path).name
    return (same_name or not made.is_someone_elses(job)) and made.has_left_its_path


def _same_start(origin: BatchOrigin, made: _Made) -> bool:
    return (origin.path, origin.start_s) == (made.origin.path, made.origin.start_s)


# Signs that a session may be a job's, from the surest to the least. `_fits` then checks the content.
_LIKELY: tuple[Callable[[Job, BatchOrigin, _Made], bool], ...] = (
    lambda job, origin, made: (
        _same_start(origin, made) and origin.transcript == made.origin.transcript and made.is_same_visit(job)
    ),
    lambda job, origin, made: _same_start(origin, made),
    lambda job, origin, made: origin.path == made.origin.path and made.is_same_visit(job),
    lambda job, origin, made: (
        _moved(job, origin, made) and Path(origin.path).parts[-2:] == Path(made.origin.path).parts[-2:]
    ),
    _moved,
)


def _fits(job: Job, made: _Made) -> bool:
    return _readable(lambda: made.has_input_of(job) and not made.has_more_than(job))


def _is_part_of(job: Job, origin: BatchOrigin, made: _Made) -> bool:
    """Whether the job is one bare file of a session that rests on more."""
    if job.spans:
        sized = any(each.size == origin.size for each in made.stamp.recordings)
        return sized and _readable(lambda: made.has_recording(job.spans[0].path) and made.has_more_than(job))
    named = origin.transcript and origin.transcript == made.origin.transcript
    return bool(named) and _readable(lambda: made.has_input_of(job) and made.has_more_than(job))


def _readable(is_match: Callable[[], bool]) -> bool:
    """What cannot be read cannot be shown to match, and a job that matches nothing replaces nothing."""
    try:
        return is_match()
    except (InputError, OSError):
        return False


def _word_runs(utterances: Iterable[Utterance]) -> set[tuple[object, ...]]:
    """An utterance with no words, as in an RTTM file, stands as its start."""
    words = [form for each in utterances for form in word_forms(each.text) or [str(each.start_s)]]
    return set(zip(words, words[1:], words[2:], strict=False))


def _with_what_was_known(job: Job, made: _Made, language: str) -> Job:
    """A run that does not mention a fact leaves it as it was, and a header does not overrule an earlier manifest."""
    stamp = made.stamp
    # A stamp from 0.1.0 does not say who gave each fact. Its code is kept, since `forget` depends on that.
    told_before = stamp.told if stamp.told is not None else () if job.stored else ("participant",)
    known = {
        name: value
        for name, value in stamp.facts.items()
        if value and name not in (*job.told, "ignore_scope") and (name in told_before or not getattr(job.facts, name))
    }
    with suppress(InputError):  # A damaged log is reported when its session's turn comes.
        if isinstance(started := next(read_events(made.folder.events), None), SessionStarted):
            for name in ("first_speaker", "channels", "tracks"):
                known[name] = getattr(job.facts, name) or getattr(started.facts, name)
    was = stamp.made.get("words")  # The language of an imported transcript. For a recording, it is a digest.
    if made.info.models.get("asr"):
        was = made.info.settings.get("asr", {}).get("language")
    return replace(
        job,
        facts=job.facts.model_copy(update=known),
        told=job.told | known.keys() & set(told_before),
        language=job.language or (was if language == "auto" and was != "auto" else None),
        listed=job.listed or stamp.listed,
    )
