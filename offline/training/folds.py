"""Split sessions so that no participant is on both sides."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asd_stream.models.calibration import Doubles

Indices = NDArray[np.intp]


def deal(participants: Sequence[str], codes: Doubles, folds: int, rng: np.random.Generator) -> Indices:
    """Each session's fold. Participants are dealt out in order of severity, so the folds' base rates agree."""
    names, who = np.unique(participants, return_inverse=True)
    known = np.isfinite(codes)
    centred = np.where(known, codes - np.nansum(codes, 0) / np.maximum(1, known.sum(0)), 0)
    severity = np.bincount(who, centred.sum(1)) / np.bincount(who)
    order = np.argsort(severity + rng.normal(0, 0.5, len(names)))
    hands = np.concatenate([rng.permutation(folds) for _ in range(0, len(names), folds)])
    fold_of = np.empty(len(names), np.intp)
    fold_of[order] = hands[: len(names)]
    return fold_of[who]
