"""Fit the segmenter's and the embedder's calibration, on simulated talk of speakers that the network has not heard.

python -m asd_stream.offline.recipes.calibrating DATA WEIGHTS OUT

WEIGHTS are from `voice_network --without tuning`. What the segmenter is asked depends on what it decided before, so
each round runs it with the last round's values, from the bundled ones on. OUT gets `calibration/`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_expit

from asd_stream.models.audio import FRAME
from asd_stream.models.voice.age import AgeJudge, BundledAgeJudge
from asd_stream.models.voice.calibration import (
    BUNDLED_ROLES,
    BUNDLED_SEGMENTING,
    Array,
    EmbeddingCalibration,
    SegmentingCalibration,
    Signs,
)
from asd_stream.models.voice.model import VoiceModel
from asd_stream.models.voice.pyannote import Pyannote
from asd_stream.models.voice.silero import Silero
from asd_stream.models.voice.xvector import NO_VOICE
from asd_stream.offline.recipes.conversations import Cast, Conversation, Simulator
from asd_stream.offline.recipes.fitting import Choice, fit_weights, write_calibration
from asd_stream.streamer.segmenting.activity import Activity
from asd_stream.streamer.segmenting.cutting import Cutter
from asd_stream.streamer.segmenting.judging import Kind, speech_signs
from asd_stream.streamer.segmenting.open_speech import OpenSpeech
from asd_stream.streamer.segmenting.segment import Segment
from asd_stream.streamer.segmenting.speaker_changes import VoiceChanges
from asd_stream.streamer.segmenting.vad import Detector
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.speakers.clustering import VoiceFinder
from asd_stream.streamer.speakers.prototypes import Voices, learned, unit

CASTS: tuple[Cast, ...] = ("dyad", "adults", "dyad", "three", "dyad", "adults", "dyad", "alone", "three", "alone")
_BY_SOUND = ("distance", "enough", "separation")
_NEAR = 5  # Frames within which a cut counts as placed at a change.
# Voices are counted after this many utterances, as they are live.
_PREFIXES = (2, 4, 8, 12, 16, 20, 24, 30, 40, 60, 80, 100, 130)


@dataclass
class Record:
    """What the segmenter was asked in one conversation, with the right answers, and the segments that it made."""

    conversation: Conversation
    choices: dict[str, list[Choice]] = field(
        default_factory=lambda: {name: [] for name in SegmentingCalibration.model_fields}
    )
    segments: list[Segment] = field(default_factory=list)
    ages: list[float] = field(default_factory=list)

    def shares_by_speaker(self, start: int, end: int) -> Array:
        """The share of a span of samples in which each of three speakers talks."""
        lines = self.conversation.lines
        inside = [max(0, min(end, line.end) - max(start, line.start)) for line in lines]
        return np.asarray(np.bincount([line.speaker for line in lines], inside, 3) / (end - start))

    def note_cuts(self, name: str, stretch: OpenSpeech, cuts: Sequence[int], signs: Signs) -> None:
        (first, last), at = stretch.span, stretch.start + np.array(cuts)
        right = np.zeros(len(cuts), bool)
        for before, after in pairwise(self.conversation.lines):
            end, start = before.end // FRAME, after.start // FRAME
            if (
                before.speaker != after.speaker
                and first + _NEAR < min(end, start + _NEAR)
                and max(start, end - _NEAR) < last - _NEAR
            ):
                right |= (min(end, start) - _NEAR <= at) & (at <= max(end, start) + _NEAR)
        self.choices[name].append(Choice(signs, right))

    def speakers(self) -> Array:
        """(segments, 3): 1 for the speaker of each, and 0 throughout if it is mostly nobody's."""
        shares = np.array([self.shares_by_speaker(each.start, each.end) for each in self.segments])
        return np.asarray(np.eye(3)[shares.argmax(1)] * (shares.max(1, keepdims=True) > 0.3))


def segmented(
    conversation: Conversation,
    voice: VoiceModel,
    pyannote: Pyannote,
    judge: AgeJudge,
    segmenting: SegmentingCalibration,
    embedding: EmbeddingCalibration,
) -> Record:
    record, settings = Record(conversation), load_settings().speech

    class NotedChanges(VoiceChanges):
        def signs(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Signs:
            record.note_cuts("change_by_voice", stretch, cuts, signs := super().signs(stretch, cuts))
            return signs

        def all_signs(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Signs:
            record.note_cuts("change", stretch, cuts, signs := super().all_signs(stretch, cuts))
            return signs

    class NotedCutter(Cutter):
        def _judge(self, stretch: OpenSpeech) -> Kind:
            spoken = record.shares_by_speaker(*(FRAME * at for at in stretch.span)).sum()
            if any(frame.spoken for frame in stretch.frames) and not 0 < spoken < 0.5:
                signs = speech_signs(stretch.frames, float(stretch.hear_all()[0].voices[0, NO_VOICE]))
                record.choices["speech"].append(Choice(signs, np.array([spoken > 0])))
            return super()._judge(stretch)

    activity = Activity(settings, pyannote, voice)
    cutter = NotedCutter(settings, voice, activity, NotedChanges(segmenting, embedding, activity), segmenting.speech)
    mono = conversation.audio[: len(conversation.audio) // FRAME * FRAME].reshape(-1, FRAME)
    for frame in Detector(settings, Silero()).push(mono, mono[:, :, None]):
        record.segments += [segment for each in activity.push(frame) for segment in cutter.push(each)]
    record.segments += cutter.finish()
    record.ages = [judge.years(each.sample) for each in record.segments]
    return record


def add_segment(finder: VoiceFinder, record: Record) -> None:
    """The record's next one."""
    segment, age = record.segments[len(finder)], record.ages[len(finder)]
    assert segment.impressions
    embedding, ordinary = segment.impressions.embeddings[0], not (segment.wordless or segment.faint)
    finder.add(embedding, segment.voiced_s, segment.links, teaches=segment.alone, ordinary=ordinary, age=age)


def fit_distances(records: Sequence[Record], before: EmbeddingCalibration) -> EmbeddingCalibration:
    """From each segment's distance to its own speaker's other segments, and to the other speaker's."""
    rows = []
    for record in (each for each in records if each.conversation.scene.cast in ("dyad", "adults")):
        finder = VoiceFinder(before)
        for _ in record.segments:
            add_segment(finder, record)
        speech, own = finder.speech, record.speakers()[:, :2]
        taught = own * speech.weights[:, None]
        others = taught.T @ speech.embeddings - taught[:, :, None] * speech.embeddings[:, None]
        distances = 1 - np.einsum("nvd,nd->nv", unit(others), speech.embeddings)
        scatter = np.full(len(own), learned(speech, taught, before).scatter)
        by_voice = (distances * own, distances * own[:, ::-1], speech.link_votes(own) * (2 * own - 1))
        columns = [speech.seconds, scatter, *(each.sum(1) for each in by_voice)]
        rows.append(np.column_stack(columns)[own.any(1) & (own.sum(0).min() > 5)])
    seconds, scatter, own, foreign, votes = np.vstack(rows).T
    bands = np.array_split(np.argsort(seconds), 8)
    lengths = [[1, np.mean(1 / seconds[band])] for band in bands]
    floor, slope = nnls(lengths, [np.mean((own / scatter)[band]) for band in bands])[0]
    fitted = before.model_copy(update={"usual_scatter": np.median(scatter), "half_weight_s": slope / floor})
    own, foreign = (each * fitted.weight(seconds) / scatter for each in (own, foreign))
    signs = np.column_stack([foreign - own, votes])
    sharpness, link = minimize(lambda weights: -log_expit(signs @ weights).mean(), np.ones(2)).x
    # Where as many of a speaker's own utterances lie beyond as other people's lie within.
    stranger = min(np.arange(1, 5, 0.05), key=lambda at: abs(np.mean(own > at) - np.mean(foreign < at)))
    return fitted.model_copy(update={"sharpness": sharpness, "link": link, "stranger": stranger})


def pair_choices(record: Record, calibration: EmbeddingCalibration) -> list[tuple[int, Choice]]:
    """Each question of one person or two that finding the voices raises, after how many groups there then were."""
    speakers, asked = record.speakers(), []

    class NotedFinder(VoiceFinder):
        def most_alike(self, voices: Voices) -> tuple[tuple[int, int], float]:
            pair, log_odds = super().most_alike(voices)
            heard = (voices.shares * self.speech.weights[:, None]).T @ speakers[: len(self)]
            owners = {int(each.argmax()) for each in heard if each.max() > 0.1}
            everybody = np.count_nonzero(heard.sum(0) > 0.1)
            # Where there are two people but the groups mix them, neither answer is right.
            if len(owners) == len(heard) or everybody < len(heard):
                choice = Choice(self.signs(voices, pair), np.array([len(owners) == len(heard)]))
                asked.append((len(heard), choice))
            return pair, log_odds

    finder = NotedFinder(calibration)
    for segment in record.segments:
        add_segment(finder, record)
        if len(finder) in _PREFIXES or segment is record.segments[-1]:
            finder.find()
    return asked


def fit_embedding(records: Sequence[Record], before: EmbeddingCalibration) -> EmbeddingCalibration:
    fitted = fit_distances(records, before)
    for _ in range(2):
        asked = [each for record in records for each in pair_choices(record, fitted)]
        second, third = ([choice for voices, choice in asked if (voices > 2) == more] for more in (False, True))
        by_sound = [Choice({name: each.signs[name] for name in _BY_SOUND}, each.right) for each in second]
        choices = {"second_voice": second, "second_voice_by_sound": by_sound, "third_voice": third}
        fitted = fitted.model_copy(update={name: fit_weights(each, rising=True) for name, each in choices.items()})
    return fitted


def fit_segmenting(records: Sequence[Record]) -> SegmentingCalibration:
    names = SegmentingCalibration.model_fields
    return SegmentingCalibration(
        **{name: fit_weights([c for each in records for c in each.choices[name]]) for name in names}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds voices/, noise/ and sounds/")
    parser.add_argument("weights", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--conversations", type=int, default=120)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    simulator, voice, pyannote = Simulator(options.data, "tuning"), VoiceModel(options.weights), Pyannote()
    conversations = [simulator.varied(seed, CASTS[seed % len(CASTS)]) for seed in range(options.conversations)]
    judge, segmenting, embedding = BundledAgeJudge(), BUNDLED_SEGMENTING, BUNDLED_ROLES.embedding
    for _ in range(options.rounds):
        records = [segmented(each, voice, pyannote, judge, segmenting, embedding) for each in conversations]
        segmenting, embedding = fit_segmenting(records), fit_embedding(records, embedding)
        write_calibration(options.out, "segmenting", segmenting)
        write_calibration(options.out, "embedding", embedding)


if __name__ == "__main__":
    main()
