"""Split sessions so that no participant is on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asd_stream.models.errors import InputError
from asd_stream.models.score.calibration import Doubles
from asd_stream.streamer.settings import TrainingSettings

FEWEST_PARTICIPANTS = 15

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class FoldSplit:
    """One fold of cross-validation: the sessions to learn from, and those to predict."""

    repeat: int
    fold: str
    train: Indices
    test: Indices
    seed: int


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


def repeated_folds(participants: Sequence[str], codes: Doubles, settings: TrainingSettings) -> list[FoldSplit]:
    rng = np.random.default_rng(settings.seed)
    splits = []
    for repeat in range(settings.repeats):
        dealt = deal(participants, codes, settings.folds, rng)
        for fold in np.unique(dealt):
            train, test = np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)
            splits.append(FoldSplit(repeat, str(fold + 1), train, test, int(rng.integers(2**31))))
    return splits


def examiner_folds(participants: Sequence[str], examiners: Sequence[str | None], seed: int) -> list[FoldSplit]:
    """Leave out each examiner, with every session of anyone they saw, unless too few participants would remain."""
    who, by = np.array(participants), np.array([each or "" for each in examiners])
    splits = []
    for examiner in sorted(set(by) - {""}):
        test = np.flatnonzero(by == examiner)
        train = np.flatnonzero(~np.isin(who, who[test]) & (by != ""))
        if len(set(who[train])) >= FEWEST_PARTICIPANTS:
            splits.append(FoldSplit(0, str(examiner), train, test, seed))
    return splits


def check_enough(participants: Sequence[str]) -> None:
    if (count := len(set(participants))) < FEWEST_PARTICIPANTS:
        raise InputError(
            f"Cross-validation needs {FEWEST_PARTICIPANTS} participants with a session and codes; there are {count}."
        )
