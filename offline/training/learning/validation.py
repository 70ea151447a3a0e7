"""Predict each session with a model that never saw its participant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from asd_stream.models.score.calibration import Doubles
from asd_stream.models.score.predictor import Predictor
from asd_stream.offline.training.learning.calibrating import base_rates
from asd_stream.offline.training.learning.fitting import TrainingExample, fit
from asd_stream.offline.training.learning.folds import FoldSplit, Indices
from asd_stream.offline.training.progress import tracked
from asd_stream.streamer.settings import TrainingSettings

Forecast = Callable[[TrainingExample], dict[str, Doubles]]
"""For each item, the probabilities after each of a session's exchanges: (exchanges, codes)."""
Learner = Callable[[Sequence[TrainingExample], int], Forecast]
"""From training sessions and a seed."""


@dataclass(frozen=True)
class Predictions:
    """By item. NaN stands where a session was not predicted."""

    probabilities: dict[str, Doubles]  # (repeats, sessions, points, codes); the last point is the whole session
    base_rates: dict[str, Doubles]  # (repeats, sessions, codes): those of the sessions that the model learned from

    @property
    def items(self) -> list[str]:
        """In the order of the codes' columns."""
        return list(self.probabilities)

    def uninformed(self) -> "Predictions":
        """What the base rates alone would have said."""
        probabilities = {
            item: rates[:, :, None] + 0 * self.probabilities[item] for item, rates in self.base_rates.items()
        }
        return Predictions(probabilities, self.base_rates)


def forecast_of(predictor: Predictor) -> Forecast:
    return lambda each: predictor.probabilities(predictor.run(each.streams).outputs[:, 0], np.arange(len(each)) + 1)


def network_learner(settings: TrainingSettings) -> Learner:
    return lambda examples, seed: forecast_of(fit(examples, settings, seed))


def cross_validate(
    examples: Sequence[TrainingExample],
    splits: Sequence[FoldSplit],
    learn: Learner,
    points: Indices | None = None,
    label: str | None = None,
) -> Predictions:
    """`points` is (sessions, points): the counts of exchanges at which to predict, 0 for none. By default, the end."""
    points = np.array([[len(each)] for each in examples]) if points is None else points
    repeats, items = 1 + max(split.repeat for split in splits), examples[0].items.items()
    predictions = Predictions(
        {item: np.full((repeats, *points.shape, allowed.stop), np.nan) for item, allowed in items},
        {item: np.full((repeats, len(examples), allowed.stop), np.nan) for item, allowed in items},
    )
    codes = np.stack([each.codes for each in examples])
    for split in tracked(splits, label):
        forecast = learn([examples[index] for index in split.train], split.seed)
        for index in split.test:
            for item, probabilities in forecast(examples[index]).items():
                predictions.probabilities[item][split.repeat, index] = _at(probabilities, points[index])
        for column, (item, allowed) in enumerate(items):
            predictions.base_rates[item][split.repeat, split.test] = base_rates(codes[split.train, column], allowed)
    return predictions


def predict(examples: Sequence[TrainingExample], predictor: Predictor, points: Indices) -> Predictions:
    """A finished model's predictions for new sessions."""
    forecasts = [*map(forecast_of(predictor), examples)]
    return Predictions(
        {
            item: np.array([[_at(each[item], row) for each, row in zip(forecasts, points, strict=True)]])
            for item in predictor.calibrations
        },
        {item: np.tile(each.base_rates, (1, len(examples), 1)) for item, each in predictor.calibrations.items()},
    )


def _at(probabilities: Doubles, points: Indices) -> Doubles:
    return np.where(points[:, None] > 0, probabilities[points - 1], np.nan)
