"""Labelled speech as x-vectors: from a recording with a transcript beside it, or from a corrected session folder."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from asd_stream.models.audio import Floats, to_samples
from asd_stream.models.errors import InputError
from asd_stream.models.voice.embedders import SpeakerModel
from asd_stream.models.voice.model import VoiceModel
from asd_stream.offline.formats.reading import SUFFIXES, ReadOptions, read_transcripts
from asd_stream.streamer.audio.blocks import blocks_of
from asd_stream.streamer.audio.clips import clips_of
from asd_stream.streamer.audio.sources import FileSource, Source, Span
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.segmenting.segmenter import Segmenter
from asd_stream.streamer.settings import SpeechSettings
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import SHORTEST_S
from asd_stream.streamer.storage.folder import SessionFolder


@dataclass(frozen=True)
class Sample:
    role: Role
    audio: Floats
    xvector: Floats
    """The bundled network's, as is `embedding`."""
    embedding: Floats

    def example(self, model: SpeakerModel) -> VoiceExample:
        return VoiceExample(self.role, model.embed(self.audio, self.xvector, self.embedding))


def transcript_beside(recording: Path) -> Path | None:
    alike = (path for path in sorted(recording.parent.iterdir()) if path.stem == recording.stem)
    return next((path for path in alike if path != recording and path.suffix.lower() in SUFFIXES), None)


def one_person(source: Source, role: Role, settings: SpeechSettings, model: VoiceModel) -> Iterator[Sample]:
    """The speech in a recording of one person alone."""
    listening = Segmenter(settings, model, source.channels)
    for segment in [*(each for samples in blocks_of(source) for each in listening.push(samples)), *listening.finish()]:
        if segment.alone and not segment.wordless and segment.voiced_s >= SHORTEST_S:
            yield Sample(role, segment.unpadded, segment.xvector, segment.embedding)


def by_transcript(recording: Path, transcript: Path, reading: ReadOptions, model: VoiceModel) -> Iterator[Sample]:
    imported = read_transcripts([transcript], reading)
    if not imported.timed:
        raise InputError(f"{transcript} has no times, so its utterances cannot be found in {recording}.")
    return _heard([Span(recording)], imported.utterances, model)


def by_session(folder: SessionFolder, model: VoiceModel) -> Iterator[Sample]:
    """Only a person's labels are worth learning: the machine's own would teach it its mistakes."""
    state, description = folder.read(), folder.description()
    if not (
        state.decisions.corrected_roles
        or state.decisions.named_voices
        or state.facts.channels
        or "imported" in description
    ):
        raise InputError(f"Nobody has checked the roles in {folder.path}. Correct or confirm one in asd-stream review.")
    spans = folder.recordings()
    if not spans:
        raise InputError(f"{folder.path} has no audio.")
    return _heard(spans, state.counted, model)


def _heard(spans: Sequence[Span], utterances: Sequence[Utterance], model: VoiceModel) -> Iterator[Sample]:
    with closing(FileSource(*spans)) as source:
        source.start(spans[0].path, lambda _: None, lambda _: None)
        for utterance, audio in clips_of(source, utterances):
            if len(audio) >= to_samples(0.3) and not utterance.overlap:
                heard = model.hear([model.frames(audio).mean(0)])
                yield Sample(utterance.role, audio, heard.xvectors[0], heard.embeddings[0])
