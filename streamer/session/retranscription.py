"""Give a stored session's utterances new words from its audio. Their cuts, roles and corrections stay."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from asd_stream.models.asr.whisper_network import Whisper
from asd_stream.models.audio import to_samples
from asd_stream.streamer.asr.transcription import Transcriber
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.transcript import Language, Retranscribed, Utterance
from asd_stream.streamer.loading import load_whisper
from asd_stream.streamer.segmenting.cutting import Segment
from asd_stream.streamer.session.owner import Desk
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.session_audio import SessionAudio

_AT_ONCE = 16  # Utterances.
_LONGEST_S = 27  # Whisper would drop the end of a longer one, which only merging makes.
_PAD = to_samples(0.19)  # As in a live session, for the soft edges of words.


def transcribe_again(
    folder: SessionFolder, desk: Desk, settings: Settings, whisper: Whisper | None = None
) -> Iterator[Retranscribed]:
    """Yields after each few utterances. Corrections go on meanwhile."""
    asr, log = settings.asr, desk.log
    sound = SessionAudio(folder, log.state)
    whisper = whisper or load_whisper(settings)
    used = {"name": whisper.checkpoint.name, "revision": whisper.checkpoint.revision, "device": whisper.device}
    folder.describe(models=folder.description().get("models", {}) | {"asr_again": used})
    with desk.lock:
        language, utterances = log.state.language, log.state.utterances
        spans = [(to_samples(each.start_s or 0), to_samples(each.end_s or 0)) for each in utterances]
        due = [
            at
            for at, each in enumerate(utterances)
            if _is_machine_speech(each) and each.id not in log.state.decisions.edited
        ]
        log.append(progress := Retranscribed(model=asr.model, done=0, total=len(due)))
    yield progress
    transcriber = Transcriber(whisper, language if language and asr.language == "auto" else asr.language)
    for done in range(0, len(due), _AT_ONCE):
        segments = [_segment(utterances[at], at, spans, sound) for at in due[done : done + _AT_ONCE]]
        heard = transcriber.transcribe(segments, last=True)
        with desk.lock:
            if transcriber.language and transcriber.language != log.state.language:
                log.append(Language(code=transcriber.language))
            desk.editor.reword({each.segment.id: each.words for each in heard if each.words})
            log.append(progress := Retranscribed(model=asr.model, done=done + len(segments), total=len(due)))
        yield progress


def _is_machine_speech(utterance: Utterance) -> bool:
    if utterance.start_s is None or utterance.end_s is None:
        return False
    return utterance.kind == "speech" and utterance.tokens is None and utterance.end_s - utterance.start_s <= _LONGEST_S


def _segment(utterance: Utterance, at: int, spans: list[tuple[int, int]], sound: SessionAudio) -> Segment:
    """Padded, but never into a neighbour."""
    start, end = spans[at]
    lead = min(_PAD, max(0, start - (spans[at - 1][1] if at else 0)))
    tail = min(_PAD, max(0, spans[at + 1][0] - end)) if at + 1 < len(spans) else _PAD
    audio = sound.read(start - lead, lead + end - start + tail)
    voice = np.array([utterance.role == role for role in get_args(Role)], np.float32)  # One role shares a window.
    return Segment(id=utterance.id, start=start, end=end, audio=audio, lead=lead, embedding=voice)
