"""Fit a stream's scaling: standardise its columns, and keep the few directions that tens of sessions can teach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.stats import norm
from torch import Tensor

from asd_stream.models.audio import Floats
from asd_stream.models.score.calibration import Doubles
from asd_stream.models.score.predictor import Scaling
from asd_stream.streamer.settings import TrainingSettings

_ROWS = 4000
_VARIANCE = 4.0  # The same for every stream, so that a wide one does not drown a narrow one.
_ALPHA = 0.05


def fit_scaling(
    sessions: Sequence[Floats],
    codes: Doubles,
    participants: Sequence[str],
    settings: TrainingSettings,
    rng: np.random.Generator,
) -> Scaling:
    each = -(-_ROWS // len(sessions))
    rows = torch.from_numpy(np.concatenate([rows[rng.permutation(len(rows))[:each]] for rows in sessions]))
    mean = rows.nanmean(0).nan_to_num()
    spread = (rows - mean).square().nanmean(0).sqrt()
    scaling = Scaling(mean, torch.where(spread > 1e-5, spread, torch.inf), torch.tensor(1.0))
    if 0 < settings.components < rows.shape[1]:
        # Codes belong to sessions, so the directions worth keeping are those in which whole sessions differ.
        means = torch.stack([scaling(torch.from_numpy(session)).mean(0) for session in sessions])
        weights = 1 + settings.emphasis * _beyond_chance(means, codes, np.array(participants))
        axes = torch.linalg.svd((means - means.mean(0)) * weights, full_matrices=False).Vh[: settings.components]
        scaling = replace(scaling, axes=(axes * weights).T)
    variance = scaling(rows).square().sum(1).mean().clamp(min=1)
    return replace(scaling, gain=(_VARIANCE / variance).sqrt())


def _beyond_chance(means: Tensor, codes: Doubles, participants: np.ndarray) -> Tensor:
    """For each column, how far its best correlation with an item exceeds what the luckiest of them all would reach.

    Without this, a sign in a few columns is lost among the hundreds in which voices differ. The bar is high because
    the sessions that stop and calibrate the network are among these.
    """
    excess = torch.zeros(means.shape[1])
    luckiest = norm.isf(_ALPHA / (2 * means.shape[1] * codes.shape[1]))
    for column in codes.T:
        known = np.isfinite(column)
        if (count := len(set(participants[known]))) > 3:
            values, truth = means[torch.from_numpy(known)], torch.from_numpy(column[known]).float()[:, None]
            correlations = torch.cosine_similarity(values - values.mean(0), truth - truth.mean(), 0)
            excess = excess.maximum(correlations.abs() - np.tanh(luckiest / np.sqrt(count - 3)))
    return excess
