"""Everything that a report says of a model's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from asd_stream.offline.training.baselines import MEAN, baseline_examples, learn_line, mean_turn_lengths
from asd_stream.offline.training.data.cohort import ScoredSession, codes_of, participants_of
from asd_stream.offline.training.learning.folds import FEWEST_PARTICIPANTS, FoldSplit, Indices
from asd_stream.offline.training.learning.validation import Predictions, cross_validate
from asd_stream.offline.training.report.agreement import Agreement, agreement_of
from asd_stream.offline.training.report.metrics import Scores, chance_limit, score, shift_from_base
from asd_stream.streamer.scoring.scope import FEWEST_EXCHANGES

MODEL = "model"
_MINUTES = (1, 2, 3, 5, 10, 15, 20, 30, 45, 60)
_EXCHANGES = (8, 16, 32, 64, 128, 256, 512)

ByItem = dict[str, Scores | None]


@dataclass(frozen=True)
class ScoringPoints:
    """The points in a session at which predictions are scored. The whole session comes after them."""

    unit: str
    values: tuple[int, ...]
    exchanges: Indices  # (sessions, values + 1); 0 where too few have been heard for an estimate


@dataclass(frozen=True)
class Results:
    """The scores of a model and of its baselines, for the report."""

    sessions: int
    participants: int
    whole: dict[str, ByItem]
    """For the model and each baseline."""
    unit: str
    heard: dict[int, dict[str, ByItem]]
    """The same, after each number of `unit`."""
    groups: dict[str, dict[str, ByItem]]
    """By sex, module and examiner, then by each one's values."""
    turn_lengths: dict[str, dict[str, tuple[float, float]]]
    """By item and predicted group: the adult's and the child's mean words a turn."""
    raters: dict[str, Agreement]
    new_examiner: ByItem | None = None
    examiners_kept: tuple[str, ...] = ()
    """Those who could not be left out, since too few participants would have remained."""

    @property
    def items(self) -> list[str]:
        return list(self.whole[MODEL])

    def unbeaten(self, item: str) -> list[str]:
        """The baselines whose ranked probability score is as good as the model's."""
        found = {name: scores.rps for name, by_item in self.whole.items() if (scores := by_item[item])}
        return [name for name, rps in found.items() if name != MODEL and rps <= found[MODEL]]


def scoring_points(sessions: Sequence[ScoredSession]) -> ScoringPoints:
    """Minutes from the first exchange if every session has times, or else exchanges."""
    ends = [np.array([each.child[-1].end_s for each in session.exchanges], np.float64) for session in sessions]
    if timed := all(np.isfinite(each).any() for each in ends):
        starts = [session.exchanges[0].adult[0].start_s or 0 for session in sessions]
        clocks = [np.fmax.accumulate(np.nan_to_num(end - start)) / 60 for end, start in zip(ends, starts, strict=True)]
    else:
        clocks = [np.arange(1, len(each) + 1, dtype=np.float64) for each in ends]
    typical = np.median([clock[-1] for clock in clocks])
    # Before this point most sessions have no estimate yet, and the few that do are not typical.
    first = np.median([clock[FEWEST_EXCHANGES - 1] for clock in clocks])
    values = tuple(value for value in (_MINUTES if timed else _EXCHANGES) if first <= value < typical)
    counts = np.array([np.searchsorted(clock, [*values, np.inf], "right") for clock in clocks])
    return ScoringPoints("minutes" if timed else "exchanges", values, np.where(counts >= FEWEST_EXCHANGES, counts, 0))


def scores_of(predictions: Predictions, sessions: Sequence[ScoredSession], point: int = -1) -> ByItem:
    return {
        item: score(predictions, item, codes_of(sessions), participants_of(sessions), point)
        for item in predictions.items
    }


def results_of(
    sessions: Sequence[ScoredSession],
    predictions: Predictions,
    points: ScoringPoints,
    splits: Sequence[FoldSplit],
    new_examiner: Predictions | None = None,
) -> Results:
    """The word-count and age baselines are cross-validated over `splits`, if there are any."""
    rivals = {MODEL: predictions, MEAN: predictions.uninformed()}
    if splits:
        for name, examples in baseline_examples(sessions).items():
            rivals[name] = cross_validate(examples, splits, learn_line, points.exchanges, f"The {name} baseline")
    return Results(
        sessions=len(sessions),
        participants=len(set(participants_of(sessions))),
        whole={name: scores_of(each, sessions) for name, each in rivals.items()},
        unit=points.unit,
        heard={
            value: {name: scores_of(each, sessions, point) for name, each in rivals.items()}
            for point, value in enumerate(points.values)
        },
        groups=_by_group(sessions, predictions),
        turn_lengths=_turn_lengths(sessions, predictions),
        raters=agreement_of([session.ratings for session in sessions], predictions.items),
        examiners_kept=_not_predicted(sessions, new_examiner) if new_examiner else (),
        new_examiner=scores_of(new_examiner, sessions) if new_examiner else None,
    )


def withheld_items(model: Mapping[str, Scores | None], mean: Mapping[str, Scores | None]) -> dict[str, str]:
    """The items that cross-validation gave no right to show, with the reason."""
    withheld = {}
    for item in model:
        scores, base = model[item], mean[item]
        if not scores or not base or scores.participants < FEWEST_PARTICIPANTS:
            withheld[item] = f"Fewer than {FEWEST_PARTICIPANTS} participants had a code for it."
        elif (scores.spearman or 0) <= (limit := chance_limit(scores.participants, len(model))):
            found = f"Spearman {scores.spearman or 0:.2f}, where {scores.participants} participants need {limit:.2f}"
            promising = scores.spearman_interval and scores.spearman_interval[0] > 0
            verdict = "Too few participants to confirm it" if promising else "No better than chance in cross-validation"
            withheld[item] = f"{verdict} ({found})."
        elif scores.rps >= base.rps:
            withheld[item] = "Its probabilities were no better than the base rates in cross-validation."
    return withheld


def _not_predicted(sessions: Sequence[ScoredSession], predictions: Predictions) -> tuple[str, ...]:
    """The examiners of the sessions that have no prediction."""
    missing = np.isnan(next(iter(predictions.base_rates.values()))[0, :, 0])
    return tuple(
        sorted({each.facts.examiner or "" for each, lacks in zip(sessions, missing, strict=True) if lacks} - {""})
    )


def _by_group(sessions: Sequence[ScoredSession], predictions: Predictions) -> dict[str, dict[str, ByItem]]:
    columns = {
        "sex": [session.sex for session in sessions],
        "module": [session.facts.module for session in sessions],
        "examiner": [session.facts.examiner for session in sessions],
    }
    groups: dict[str, dict[str, ByItem]] = {}
    for name, column in columns.items():
        for value in sorted({each for each in column if each}):
            codes = np.where(np.array([each == value for each in column])[:, None], codes_of(sessions), np.nan)
            by_item = {item: score(predictions, item, codes, participants_of(sessions)) for item in predictions.items}
            groups.setdefault(name, {})[value] = by_item
    return groups


def _turn_lengths(
    sessions: Sequence[ScoredSession], predictions: Predictions
) -> dict[str, dict[str, tuple[float, float]]]:
    """The paper's Table 3: the lowest quarter, middle half and highest quarter by predicted score."""
    lengths = np.array([mean_turn_lengths(session)[-1] for session in sessions])
    table = {}
    for item in predictions.items:
        shifts = shift_from_base(predictions, item).mean(0)
        if np.ptp(shifts) > 0 and (quarter := len(sessions) // 4):
            parts = np.split(lengths[np.argsort(shifts)], [quarter, -quarter])
            means = [(float(part[:, 0].mean()), float(part[:, 1].mean())) for part in parts]
            table[item] = dict(zip(("lowest", "middle", "highest"), means, strict=True))
    return table
