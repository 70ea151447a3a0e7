"""The paper's Table 2 on a site's sessions: every level and stream, over the same folds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from asd_stream.models.audio import Floats
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.card import FeatureSettings, StreamName, TurnOrder
from asd_stream.offline.training.data.cohort import ScoredSession, examples_of
from asd_stream.offline.training.learning.fitting import TrainingExample
from asd_stream.offline.training.learning.folds import FoldSplit
from asd_stream.offline.training.learning.validation import cross_validate, network_learner
from asd_stream.offline.training.levels import UnitLevel, acoustic_rows, paired, units_of
from asd_stream.offline.training.progress import tracked
from asd_stream.offline.training.quick_thought import QuickThought
from asd_stream.offline.training.report.results import ByItem, scores_of
from asd_stream.streamer.conversation.turns import Turn, text_of
from asd_stream.streamer.settings import TrainingSettings
from asd_stream.streamer.storage.evidence import Evidence

_LEVELS: tuple[UnitLevel, ...] = ("sentence", "turn", "joint")
_ORDERS: tuple[TurnOrder, ...] = ("adult-first", "child-first")

Columns = Mapping[str, Sequence[Floats]]
"""By stream, each session's features."""


@dataclass(frozen=True)
class Compared:
    """One row of the comparison: a level and its streams, with their scores."""

    level: str
    streams: str
    order: TurnOrder | None
    """Given where BERT reads two turns together."""
    scores: ByItem

    @property
    def average(self) -> float:
        """Of the Spearman correlations of the items that have codes."""
        found = [scores.spearman or 0 for scores in self.scores.values() if scores]
        return sum(found) / len(found)


def compare(
    sessions: Sequence[ScoredSession],
    splits: Sequence[FoldSplit],
    settings: TrainingSettings,
    bert: Bert,
    quick_thought: QuickThought | None,
) -> Iterator[Compared]:
    """The acoustic rows are left out unless every session has audio."""
    for level, name, order, columns in _variants(sessions, settings, bert, quick_thought):
        examples = [
            TrainingExample(
                session.participant,
                {stream: rows[index] for stream, rows in columns.items()},
                session.codes,
                session.items,
            )
            for index, session in enumerate(sessions)
        ]
        predictions = cross_validate(examples, splits, network_learner(settings), label=f"{level}, {name}")
        yield Compared(level, name, order, scores_of(predictions, sessions))


def _variants(
    sessions: Sequence[ScoredSession], settings: TrainingSettings, bert: Bert, quick_thought: QuickThought | None
) -> Iterator[tuple[str, str, TurnOrder | None, Columns]]:
    def each_session(level: UnitLevel, rows: Callable[[list[Turn], Evidence], Floats]) -> list[Floats]:
        found = []
        for session in tracked(sessions, "Features"):
            with session.evidence() as evidence:
                found.append(paired(rows(units_of(session.exchanges, level, settings.order), evidence), level))
        return found

    def conversed(stream: StreamName, order: TurnOrder) -> Columns:
        features = FeatureSettings(streams=(stream,), bert=settings.bert, order=order, z_scores=settings.z_scores)
        return {stream: [example.streams[stream] for example in examples_of(sessions, features, bert)]}

    encoders: dict[str, Callable[[list[Turn], Evidence], Floats]] = {
        "BERT": lambda units, evidence: evidence.lexical(bert, [*map(text_of, units)])
    }
    if quick_thought:
        encoders["Quick-Thought"] = lambda units, _: quick_thought.encode([*map(text_of, units)])
    audio = all(session.has_audio for session in sessions)
    acoustic: Columns = {}
    for level in _LEVELS:
        if audio:
            acoustic = {"acoustic": each_session(level, partial(acoustic_rows, z_scores=settings.z_scores))}
            yield level, "acoustic", None, acoustic
        for name, encoder in encoders.items():
            lexical = each_session(level, encoder)
            yield level, name, None, {"lexical": lexical}
            if audio:
                yield level, f"{name} + acoustic", None, {"lexical": lexical, **acoustic}
    if audio:
        acoustic = conversed("acoustic", settings.order)
        yield "converse", "acoustic", None, acoustic
    fused = "BERT + acoustic" if audio else "BERT"
    for order in _ORDERS:
        pairs = conversed("lexical", order)
        yield "converse", "BERT", order, pairs
        if audio:
            yield "converse", fused, order, {**pairs, **acoustic}
        if order == settings.order:
            yield "converse", f"{fused} + interaction", order, {**pairs, **acoustic, **conversed("interaction", order)}
