"""How well raters agree with each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from asd_stream.models.score.calibration import Doubles
from asd_stream.offline.training.report.metrics import weighted_kappa


@dataclass(frozen=True)
class Agreement:
    """For one item, over every two raters who coded one session. The consensus is no rater."""

    sessions: int
    exact: float
    kappa: float | None
    """None if every code was the same. Each pair counts both ways round, so it does not matter who is first."""


def agreement_of(ratings: Sequence[Mapping[str | None, Doubles]], items: Iterable[str]) -> dict[str, Agreement]:
    """`ratings` has each session's. An item that no two raters coded is left out."""
    found = {}
    for column, item in enumerate(items):
        given = [
            [codes[column] for rater, codes in session.items() if rater is not None and np.isfinite(codes[column])]
            for session in ratings
        ]
        if pairs := [pair for codes in given for pair in permutations(codes, 2)]:
            first, second = np.transpose(pairs)
            kappa = weighted_kappa(first, second) if np.ptp(first) else None
            found[item] = Agreement(sum(len(codes) > 1 for codes in given), float((first == second).mean()), kappa)
    return found
