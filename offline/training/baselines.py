"""What a model has to beat: a calibrated straight line through word counts, or through age."""

from collections.abc import Sequence

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.score.calibration import Doubles
from asd_stream.offline.training.data.cohort import ScoredSession
from asd_stream.offline.training.learning.calibrating import calibrate, prefix_lengths
from asd_stream.offline.training.learning.fitting import TrainingExample
from asd_stream.offline.training.learning.validation import Forecast

MEAN, WORD_COUNT, AGE = "mean", "word count", "age"
_STREAM = "baseline"


def mean_turn_lengths(session: ScoredSession) -> Doubles:
    """(exchanges, 2): the adult's and the child's words a turn, up to each exchange."""
    counts = np.array([exchange.word_counts for exchange in session.exchanges])
    return np.asarray(counts.cumsum(0) / np.arange(1, len(counts) + 1)[:, None])


def baseline_examples(sessions: Sequence[ScoredSession]) -> dict[str, list[TrainingExample]]:
    """Age is a baseline where at least half of the ages are known; the rest count as the mean."""
    rows = {WORD_COUNT: [np.log1p(mean_turn_lengths(session)) for session in sessions]}
    if 2 * sum(session.facts.age is not None for session in sessions) >= len(sessions):
        rows[AGE] = [np.full((len(each.exchanges), 1), each.facts.age or np.nan) for each in sessions]
    return {
        name: [
            TrainingExample(session.participant, {_STREAM: values.astype(np.float32)}, session.codes, session.items)
            for session, values in zip(sessions, column, strict=True)
        ]
        for name, column in rows.items()
    }


def learn_line(examples: Sequence[TrainingExample], _seed: int) -> Forecast:
    lengths = np.stack([prefix_lengths(len(each)) for each in examples])
    rows = np.stack([each.streams[_STREAM][at - 1] for each, at in zip(examples, lengths, strict=True)])
    mean = np.ma.masked_invalid(rows[:, -1]).mean(0).filled(0)

    def centred(values: Floats) -> Doubles:
        return np.asarray(np.nan_to_num(values - mean), np.float64)

    lines = {}
    columns = np.stack([each.codes for each in examples], 1)
    for (item, allowed), codes in zip(examples[0].items.items(), columns, strict=True):
        known = np.isfinite(codes)
        design = np.column_stack([centred(rows[known, -1]), np.ones(known.sum())])
        slopes = np.linalg.lstsq(design, codes[known])[0][:-1]
        lines[item] = slopes, calibrate(centred(rows) @ slopes, lengths, codes, allowed)
    return lambda each: {
        item: calibration.probabilities(centred(each.streams[_STREAM]) @ slopes, np.arange(len(each)) + 1)
        for item, (slopes, calibration) in lines.items()
    }
