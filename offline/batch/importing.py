"""Make a session folder from a human transcript, running only the stages that it leaves to do."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from asd_stream.models.acoustics import describe
from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.models.errors import InputError
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.formats.reading import Imported
from asd_stream.streamer.audio.clips import Clip, clips_of
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.corrections.applying import Editor
from asd_stream.streamer.corrections.splices import with_pitch
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.capture import SessionEnded, SessionStarted
from asd_stream.streamer.events.estimates import Estimate
from asd_stream.streamer.events.transcript import Language, Roles, Utterance
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log

if TYPE_CHECKING:
    from asd_stream.streamer.loading import Models

_UNSCORED = Estimate(status="withheld", basis="", reason="No score model has been run yet.", exchanges=0)
_OVERRUN_S = 2  # A transcriber's last mark may fall a little past the end.


def import_session(
    job: Job, path: Path, settings: Settings, models: "Models | None", on_progress: Callable[[float], None]
) -> SessionFolder:
    """With measures but no estimate yet. `models` are needed only for a recording whose transcript has no words."""
    transcripts = job.transcripts()
    given = [each for each in transcripts if each]
    utterances = _joined(job, transcripts)
    warnings = [warning for each in given for warning in each.warnings]
    folder = SessionFolder.create(path)
    name = " + ".join(dict.fromkeys(file.name for part in job.parts for file in part.files))
    with closing(Log(folder.events)) as log, closing(Evidence(folder.evidence)) as evidence:
        log.append(SessionStarted(source="file" if models else "transcript", name=name, facts=job.facts))
        language = job.language or settings.asr.language
        duration_s = max((each.end_s for each in utterances if each.end_s is not None), default=None)
        if job.spans and duration_s is None:
            warnings.append("The transcript has no times, so its recording was not used.")
        elif job.spans and duration_s is not None:
            with closing(FileSource(*job.spans)) as source:
                length = to_samples(source.duration_s or duration_s or 1)
                source.start(folder.audio, lambda _: on_progress(source.taken / length), log.append)
                clips = _described(clips_of(source, utterances), evidence)
                if models:
                    utterances, language = _transcribed(clips, models, language)
                else:
                    sum(1 for _ in clips)
            if duration_s > to_seconds(source.taken) + _OVERRUN_S:
                warnings.append(f"The transcript runs to {duration_s:.0f} s, past the end of its recording.")
            duration_s = max(duration_s, to_seconds(source.taken))
        if language != "auto":
            log.append(Language(code=language))
        _send(utterances, log, evidence)
        log.append(SessionEnded(duration_s=duration_s))
    folder.describe(
        settings=settings.model_dump(mode="json"),
        source=name,
        models={"asr": models.revisions["asr"]} if models else {},
        audio=[span.described for span in job.spans],
        imported={"speakers": {who: role for each in given for who, role in each.roles.items()}, "warnings": warnings},
    )
    folder.write_views(log.state)
    return folder


def _send(utterances: Sequence[Utterance], log: Log, evidence: Evidence) -> None:
    editor = Editor(log, evidence)
    for utterance in utterances:
        log.append(with_pitch(utterance, evidence.pitch(utterance.id)))
    voices = len({each.role for each in utterances})
    log.append(Roles(voices=voices, confidence=1, in_doubt=False, rests_on=("the transcript",)))
    editor.clock_s = math.inf
    editor.refold()
    log.append(_UNSCORED)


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


def _described(clips: Iterator[Clip], evidence: Evidence) -> Iterator[Clip]:
    for utterance, audio in clips:
        evidence.put_descriptors(utterance.id, describe(audio))
        yield utterance, audio


def _transcribed(clips: Iterator[Clip], models: "Models", language: str) -> tuple[list[Utterance], str]:
    from asd_stream.streamer.asr.scheduling import BatchScheduler
    from asd_stream.streamer.asr.transcription import Transcriber
    from asd_stream.streamer.segmenting.cutting import Segment

    ids, heard, pieces = count(), [], []
    with closing(BatchScheduler(Transcriber(models.whisper, language))) as scheduler:
        for utterance, audio in clips:
            start, own = to_samples(utterance.start_s or 0), []
            voice = np.array([role == utterance.role for role in get_args(Role)], np.float32)
            for piece in _pieces(audio):
                own.append(next(ids))
                segment = Segment(start=start, end=start + len(piece), audio=piece, lead=0, embedding=voice, id=own[-1])
                scheduler.submit(segment)
                start = segment.end
            pieces.append((utterance, own))
            heard += [(each.segment.id, each.words) for each in scheduler.collect()]
        heard += [(each.segment.id, each.words) for each in scheduler.finish()]
    words_by_id, utterances = dict(heard), []
    for utterance, own in pieces:
        words = tuple(word for id_ in own for word in words_by_id[id_])
        said = {"words": words, "text": "".join(word.text for word in words).strip()}
        utterances.append(utterance.model_copy(update=said | {"kind": "speech" if words else "vocalisation"}))
    return utterances, scheduler.transcriber.language or "auto"


def _pieces(audio: Floats) -> Iterator[Floats]:
    """Short enough for Whisper, each cut at the quietest tenth of a second from 13 s to 26 s in."""
    step, shortest, longest = RATE // 10, 13 * RATE, 26 * RATE
    while len(audio) > longest:
        cut = shortest + step * int(np.square(audio[shortest:longest]).reshape(-1, step).sum(1).argmin()) + step // 2
        yield audio[:cut]
        audio = audio[cut:]
    yield audio
