"""Fit and write the few numbers that say what the voice models' outputs mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.optimize import minimize

from asd_stream.models.voice.calibration import Array, Signs, Weights

_RIDGE = 0.05  # Keeps a weight finite where a sign happens never to be wrong in the tuning set.


@dataclass(frozen=True)
class Choice:
    """A decision to take one of some candidates, or none: where to cut, or, with one candidate, yes or no."""

    signs: Signs
    right: NDArray[np.bool_]
    """For each candidate. If none is right, the right decision is to take none."""


def fit_weights(choices: Sequence[Choice], *, rising: bool = False) -> Weights:
    """By the likelihood of the right decisions. Taking none has log-odds of 0.

    With `rising`, no sign but `enough` may count against: a fit to simulated voices can turn one round by accident.
    """
    names = ["bias", *choices[0].signs]
    rows = np.vstack([np.column_stack(np.broadcast_arrays(np.ones(len(c.right)), *c.signs.values())) for c in choices])
    right = np.concatenate([each.right for each in choices])
    owner = np.repeat(np.arange(len(choices)), [len(each.right) for each in choices])
    none_is_right = np.bincount(owner, right) == 0

    def loss(weights: Array) -> tuple[float, Array]:
        odds = np.exp(np.clip(rows @ weights, -60, 60))
        whole, wanted = 1 + np.bincount(owner, odds), none_is_right + np.bincount(owner, odds * right)
        slope = (odds / whole[owner] - odds * right / wanted[owner]) @ rows
        return np.log(whole / wanted).sum() + _RIDGE * weights @ weights / 2, slope + _RIDGE * weights

    bounds = [(0 if rising and name not in ("bias", "enough") else None, None) for name in names]
    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds)
    count, taken = len(choices), np.mean(~none_is_right)
    print(f"{', '.join(names[1:])}: {count} decisions, {taken:.0%} yes, loss {best.fun / count:.3f}")
    return Weights(dict(zip(names, best.x.tolist(), strict=True)))


def write_calibration(folder: Path, part: str, calibration: BaseModel) -> None:
    def lines(values: dict[str, object], prefix: str = "") -> list[str]:
        return [
            line
            for name, value in values.items()
            for line in (lines(value, f"{name}.") if isinstance(value, dict) else [f"{prefix}{name} = {value:.3g}"])
        ]

    heading = (
        f"# Fitted by a recipe. {type(calibration).__name__}, in models/voice/calibration.py, says what each means."
    )
    (folder / "calibration").mkdir(parents=True, exist_ok=True)
    text = "\n".join([heading, *lines(calibration.model_dump()), ""])
    (folder / "calibration" / f"{part}.toml").write_text(text, encoding="utf-8")
