"""The streams that a score model reads from each exchange. Live estimates and training share them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

import numpy as np

from asd_stream.models.acoustics import DESCRIPTORS, FUNCTIONALS, functionals
from asd_stream.models.audio import Floats
from asd_stream.models.score.act_signs import LOOKS_BACK
from asd_stream.models.score.acts import ACTS, CHILD_ACTS, ActTagger
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.calibration import Doubles
from asd_stream.models.score.card import FeatureSettings, ZScores
from asd_stream.streamer.conversation.turns import Exchange, Turn
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.storage.evidence import Evidence

_LATENCY_S = (-1.0, 5.0)


@dataclass(frozen=True)
class Moments:
    """Sums over the frames heard so far, from which the descriptors are z-scored."""

    sums: Doubles = field(default_factory=lambda: np.zeros((3, DESCRIPTORS)))  # Of 1, x and x squared.

    def adding(self, turns: Sequence[Floats | None]) -> "Moments":
        sums = self.sums
        for frames in turns:
            if frames is not None:
                wide = frames.astype(np.float64)
                sums = sums + np.stack([np.full(DESCRIPTORS, len(wide)), wide.sum(0), np.square(wide).sum(0)])
        return Moments(sums)

    def summary(self, frames: Floats | None) -> Floats:
        """A turn's functionals, or NaN if it has no audio."""
        if frames is None:
            return np.full(FUNCTIONALS * DESCRIPTORS, np.nan, np.float32)
        mean, square = self.sums[1:] / self.sums[0]
        spread = np.sqrt(np.maximum(square - mean**2, 1e-30))
        return functionals(((frames - mean) / spread).astype(np.float32))


def acoustic_stream(
    units: Sequence[Sequence[Turn]], evidence: Evidence, z_scores: ZScores, before: Moments | None = None
) -> tuple[Floats, list[Moments]]:
    """A row for each unit, with its turns' functionals side by side, and the moments after each."""
    frames = [[_frames_of(turn, evidence) for turn in unit] for unit in units]
    moments = list(accumulate(frames, Moments.adding, initial=before or Moments()))[1:]
    scales = moments if z_scores == "running" else moments[-1:] * len(moments)
    rows = [np.concatenate([*map(scale.summary, unit)]) for scale, unit in zip(scales, frames, strict=True)]
    return np.stack(rows), moments


def _frames_of(turn: Turn, evidence: Evidence) -> Floats | None:
    found = [frames for each in turn if (frames := evidence.descriptors(each.id)) is not None and len(frames)]
    return np.concatenate(found) if found else None


def interaction(exchange: Exchange, version: int) -> Floats:
    """Each turn's length, the child's share of the words, and how long the child took to reply."""
    # A model must get what it was trained on, and at version 1 a turn's length included fillers and retracings.
    lengths = [len(word_forms(text)) for text in exchange.texts] if version == 1 else exchange.word_counts
    adult, child = (max(1, length) for length in lengths)
    asked_s, replied_s = exchange.adult[-1].end_s, exchange.child[0].start_s
    latency_s = np.nan if asked_s is None or replied_s is None else np.clip(replied_s - asked_s, *_LATENCY_S)
    return np.array([np.log(adult), np.log(child), child / (adult + child), latency_s], np.float32)


def acts_of(exchanges: Sequence[Exchange], tagger: ActTagger, evidence: Evidence, first: int = 0) -> Floats:
    """(exchanges - first, `ACTS`): the probability of each act."""
    start = max(0, first - LOOKS_BACK)
    return tagger([each.texts for each in exchanges[start:]], partial(evidence.lexical, tagger.encoder), first - start)


def acts_stream(acts: Floats) -> Floats:
    """The child's acts, and what they made of each chance that the adult gave: a comment, or talk of relationships."""
    of = dict(zip(ACTS, acts.T, strict=True))
    comment, taken_up, topic = 1 - of["prompt"], of["relevant"] * (1 - of["minimal"]), of["relationships"]
    chances = comment * taken_up, comment * (1 - taken_up), topic * of["insight"], topic * (1 - of["insight"])
    return np.column_stack([*(of[name] for name in CHILD_ACTS), taken_up, *chances])


def streams_of(
    exchanges: Sequence[Exchange],
    settings: FeatureSettings,
    bert: Bert | None,
    evidence: Evidence,
    before: Moments | None = None,
    acts: Floats | None = None,
) -> tuple[dict[str, Floats], list[Moments]]:
    """Each stream as (exchanges, width), and the moments after each exchange, to go on from as `before`."""
    streams = {}
    moments = [before or Moments()] * len(exchanges)
    if bert and "lexical" in settings.streams:
        pairs = [exchange.texts for exchange in exchanges]
        streams["lexical"] = evidence.lexical(
            bert, pairs if settings.order == "adult-first" else [(b, a) for a, b in pairs]
        )
    if "acoustic" in settings.streams:
        turns = [(each.adult, each.child) for each in exchanges]
        streams["acoustic"], moments = acoustic_stream(turns, evidence, settings.z_scores, before)
    if "interaction" in settings.streams:
        streams["interaction"] = np.stack([interaction(exchange, settings.version) for exchange in exchanges])
    if acts is not None and "acts" in settings.streams:
        streams["acts"] = acts_stream(acts)
    return streams, moments
