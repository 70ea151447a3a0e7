"""Labelled speech as x-vectors: from a recording with a transcript beside it, or from a corrected session folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from asd_stream.models.audio import to_samples
from asd_stream.models.errors import InputError
from asd_stream.models.voice.embedders import Embedder
from asd_stream.models.voice.model import VoiceModel, VoiceSample
from asd_stream.models.voice.pyannote import Pyannote
from asd_stream.offline.formats.reading import SUFFIXES, ReadOptions, read_transcripts
from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
from asd_stream.streamer.audio.reading import blocks_of, mono_of, utterance_clips
from asd_stream.streamer.audio.sources import FileSource, Source, Span
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.segmenting.segmenter import Segmenter
from asd_stream.streamer.settings import SpeechSettings
from asd_stream.streamer.speakers.hearing import SHORTEST_S
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.recordings import missing_audio, source_of


@dataclass(frozen=True)
class LabelledSample:
    """One utterance's voice, with the role that a person gave it."""

    role: Role
    voice: VoiceSample

    def example(self, embedder: Embedder) -> VoiceExample:
        return VoiceExample(self.role, embedder.embed(self.voice))


def transcript_beside(recording: Path) -> Path | None:
    alike = (path for path in sorted(recording.parent.iterdir()) if path.stem == recording.stem)
    return next((path for path in alike if path != recording and path.suffix.lower() in SUFFIXES), None)


def one_person(source: Source, role: Role, settings: SpeechSettings, model: VoiceModel) -> Iterator[LabelledSample]:
    """The speech in a recording of one person alone."""
    segmenter = Segmenter(settings, model, Pyannote(), source.channels)
    for segment in [*(each for samples in blocks_of(source) for each in segmenter.push(samples)), *segmenter.finish()]:
        if segment.alone and not segment.wordless and segment.voiced_s >= SHORTEST_S:
            yield LabelledSample(role, segment.sample)


def by_transcript(recording: Path, transcript: Path, reading: ReadOptions) -> Iterator[LabelledSample]:
    imported = read_transcripts([transcript], reading)
    if not imported.timed:
        raise InputError(f"{transcript} has no times, so its utterances cannot be found in {recording}.")
    return _samples(FileSource(*with_chosen_tracks([Span(recording)])), imported.utterances)


def by_session(folder: SessionFolder) -> Iterator[LabelledSample]:
    """Only a person's labels are worth learning: the machine's own would teach it its mistakes."""
    state = folder.read()
    decisions = state.decisions
    if not (decisions.corrected_roles or decisions.named_voices or state.facts.channels or folder.info().imported):
        raise InputError(f"Nobody has checked the roles in {folder.path}. Correct or confirm one in asd-stream review.")
    if reason := missing_audio(folder):
        raise InputError(f"{folder.path}: {reason}")
    return _samples(source_of(folder), state.counted)


def _samples(source: FileSource, utterances: Sequence[Utterance]) -> Iterator[LabelledSample]:
    for utterance, audio in utterance_clips(mono_of(source), utterances):
        if len(audio) >= to_samples(0.3) and not utterance.overlap:
            yield LabelledSample(utterance.role, VoiceSample(audio))
