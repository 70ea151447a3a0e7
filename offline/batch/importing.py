"""Make a session folder from a human transcript, running only the stages that it leaves to do."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from asd_stream.models.acoustics import describe
from asd_stream.models.audio import Floats, to_samples, to_seconds
from asd_stream.models.errors import InputError
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.formats.reading import Imported
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.audio.choosing_tracks import tracks_used, with_chosen_tracks
from asd_stream.streamer.audio.reading import mono_of, utterance_clips
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.conversation.pitch import with_pitch
from asd_stream.streamer.events.capture import SessionEnded, SessionStarted
from asd_stream.streamer.events.estimates import Estimate
from asd_stream.streamer.events.transcript import Language, Roles, Utterance, with_words
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.info import ImportNotes, RecordingPart
from asd_stream.streamer.storage.store import SessionStore

if TYPE_CHECKING:
    from asd_stream.streamer.loading import Models

_UNSCORED = Estimate(status="withheld", basis="", reason="No score model has been run yet.", exchanges=0)
_OVERRUN_S = 2  # A transcriber's last mark may fall a little past the end.

_Clips = Iterator[tuple[Utterance, Floats]]


def import_session(
    job: Job, store: SessionStore, settings: Settings, models: "Models | None", on_progress: Callable[[float], None]
) -> None:
    """Fill a new session with measures, but no estimate yet. `models` are for a transcript that has no words."""
    log, transcripts = store.log, job.transcripts()
    given = [each for each in transcripts if each]
    utterances = _joined(job, transcripts)
    warnings = [warning for each in given for warning in each.warnings]
    name = " + ".join(dict.fromkeys(file.name for part in job.parts for file in part.files))
    spans = with_chosen_tracks(job.spans, job.facts) if job.spans else []
    tracks = tracks_used(spans[0]) if spans else None
    log.append(SessionStarted(source="file" if models else "transcript", name=name, facts=job.facts, tracks=tracks))
    language = job.language or settings.asr.language
    duration_s = max((each.end_s for each in utterances if each.end_s is not None), default=None)
    if job.spans and duration_s is None:
        warnings.append("The transcript has no times, so its recording was not used.")
    elif job.spans and duration_s is not None:
        source = FileSource(*spans)
        length = to_samples(source.duration_s or duration_s or 1)
        with closing(mono_of(source, log.append)) as blocks:
            clips = _described(utterance_clips(blocks, utterances), store, lambda: on_progress(source.taken / length))
            if models:
                utterances = _transcribed(clips, models, language)
            else:
                deque(clips, maxlen=0)
        if duration_s > to_seconds(source.taken) + _OVERRUN_S:
            warnings.append(f"The transcript runs to {duration_s:.0f} s, past the end of its recording.")
        duration_s = max(duration_s, to_seconds(source.taken))
    if language != "auto":
        log.append(Language(code=language))
    _log_transcript(utterances, store)
    log.append(SessionEnded(duration_s=duration_s))
    speakers = {who: role for each in given for who, role in each.roles.items()}
    store.folder.update_info(
        settings=settings.model_dump(mode="json"),
        source=name,
        models=models.recognisers.identities if models else {},
        audio=list(map(RecordingPart.of, spans)),
        imported=ImportNotes(speakers=speakers, warnings=tuple(warnings)),
    )
    store.write_views()


def _log_transcript(utterances: Sequence[Utterance], store: SessionStore) -> None:
    for utterance in utterances:
        store.log.append(with_pitch(utterance, store.evidence.pitch(utterance.id)))
    voices = len({each.role for each in utterances})
    store.log.append(Roles(voices=voices, confidence=1, in_doubt=False, rests_on=("the transcript",)))
    Analysis(store.log, store.evidence).update_measures()
    store.log.append(_UNSCORED)


def _joined(job: Job, transcripts: Sequence[Imported | None]) -> list[Utterance]:
    """All the parts' utterances, on the session's clock."""
    if len(transcripts) == 1 and transcripts[0]:
        return transcripts[0].utterances
    utterances, offset_s = list[Utterance](), 0.0
    for place, (part, transcript) in enumerate(zip(job.parts, transcripts, strict=True)):
        utterances += transcript.within(0, None, offset_s).utterances if transcript else []
        last_s = max((each.end_s for each in utterances if each.end_s is not None), default=None)
        if transcript is None and last_s is not None and last_s <= offset_s + _OVERRUN_S:
            raise InputError(f"{part.files[0]} has no transcript, and the one before it does not reach that far.")
        if part.recording:
            blocks = job.spans[place].decoded()
            offset_s += to_seconds(sum(len(block) for block in blocks if isinstance(block, np.ndarray)))
        else:
            offset_s = offset_s + part.end_s - part.start_s if part.end_s else last_s or 0
    return [each.model_copy(update={"id": id_}) for id_, each in enumerate(utterances, 1)]


def _described(clips: _Clips, store: SessionStore, on_each: Callable[[], None]) -> _Clips:
    """The same clips, each of whose openSMILE descriptors is stored as it goes by."""
    for utterance, audio in clips:
        store.evidence.put_descriptors(utterance.id, describe(audio))
        on_each()
        yield utterance, audio


def _transcribed(clips: _Clips, models: "Models", language: str) -> list[Utterance]:
    """The utterances with the recogniser's words."""
    from asd_stream.streamer.asr.scheduling import BatchScheduler
    from asd_stream.streamer.asr.transcription import Transcribed, Transcriber, segment_of

    lines: dict[int, Utterance] = {}

    def take(results: Iterable[Transcribed]) -> None:
        lines.update({each.segment.id: with_words(lines[each.segment.id], each) for each in results})

    with closing(BatchScheduler(Transcriber(models.recognisers, language))) as scheduler:
        for utterance, audio in clips:
            lines[utterance.id] = utterance
            scheduler.submit(segment_of(utterance, audio))
            take(scheduler.collect())
        take(scheduler.finish())
    return list(lines.values())
