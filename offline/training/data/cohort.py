"""Sessions with their codes, and the features that a model learns from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import numpy as np

from asd_stream.models.score.acts import ActTagger
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.calibration import ITEMS, Doubles, Items
from asd_stream.models.score.card import FeatureSettings
from asd_stream.offline.training.learning.fitting import TrainingExample
from asd_stream.offline.training.progress import tracked
from asd_stream.streamer.conversation.turns import Exchange
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Roles
from asd_stream.streamer.scoring.features import acts_of, streams_of
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder


@dataclass(frozen=True)
class ScoredSession:
    """A session with the codes that its examiner gave."""

    name: str
    participant: str
    facts: Facts
    codes: Doubles  # (items,), NaN where missing
    exchanges: Sequence[Exchange]
    folder: SessionFolder
    items: Items = field(default_factory=lambda: ITEMS)
    ratings: Mapping[str | None, Doubles] = field(default_factory=dict)
    """Each rater's own codes. The consensus is at None."""
    sex: str | None = None
    language: str | None = None
    roles: Roles | None = None
    human_transcript: bool = False
    shown_live: bool = False
    """The examiner could see an estimate before giving the codes."""

    @contextmanager
    def evidence(self) -> Iterator[Evidence]:
        """The session's own store is the cache of its features, so erasing the session erases them."""
        with closing(self.folder.open_evidence()) as evidence:
            yield evidence

    @property
    def texts(self) -> list[str]:
        """Each turn's, in order."""
        return [text for exchange in self.exchanges for text in exchange.texts]

    @property
    def has_audio(self) -> bool:
        with self.evidence() as evidence:
            return any(evidence.descriptors(each.child[0].id) is not None for each in self.exchanges)


@dataclass(frozen=True)
class Cohort:
    """The sessions that a model is trained or evaluated on."""

    sessions: Sequence[ScoredSession]
    left_out: Sequence[str] = ()
    """A line for each session or row that was given and is not used, with the reason."""


def examples_of(
    sessions: Sequence[ScoredSession], features: FeatureSettings, bert: Bert | None, tagger: ActTagger | None = None
) -> list[TrainingExample]:
    examples = []
    for session in tracked(sessions, "Features"):
        with session.evidence() as evidence:
            acts = acts_of(session.exchanges, tagger, evidence) if tagger and "acts" in features.streams else None
            streams, _ = streams_of(session.exchanges, features, bert, evidence, acts=acts)
        examples.append(TrainingExample(session.participant, streams, session.codes, session.items))
    return examples


def participants_of(sessions: Sequence[ScoredSession]) -> list[str]:
    """One for each session."""
    return [session.participant for session in sessions]


def codes_of(sessions: Sequence[ScoredSession]) -> Doubles:
    """(sessions, items)"""
    return np.stack([session.codes for session in sessions])
