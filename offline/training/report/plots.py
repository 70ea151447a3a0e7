"""The report's plots, as SVG. Each has a panel for each item, and holds no text of the user's."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from asd_stream.models.score.calibration import Doubles, expected_code
from asd_stream.offline.training.baselines import AGE, MEAN, WORD_COUNT
from asd_stream.offline.training.learning.validation import Predictions
from asd_stream.offline.training.report.results import MODEL, Results

_COLOURS = {MODEL: "#0072b2", MEAN: "#767676", WORD_COUNT: "#d55e00", AGE: "#009e73"}
_LINES = {MODEL: "o-", MEAN: "--", WORD_COUNT: "s-", AGE: "^:"}
_STYLE: dict[Any, object] = {
    "font.size": 9,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_BINS = np.linspace(0, 1, 6)
_FEWEST_IN_BIN = 5  # For each repeat.


def plots_of(results: Results, predictions: Predictions, codes: Doubles) -> dict[str, str]:
    with rc_context(_STYLE):
        return {
            "agreement": _svg(_agreement(predictions, codes)),
            "reliability": _svg(_reliability(predictions, codes)),
            "spearman": _svg(_by_time(results, "spearman", "Spearman")),
            "rps": _svg(_by_time(results, "rps", "Ranked probability score")),
        }


def _agreement(predictions: Predictions, codes: Doubles) -> Figure:
    figure = _figure(predictions.items, "Examiner's code", "Expected code")
    jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(codes))
    for item, axes, truth in zip(predictions.items, figure.axes, codes.T, strict=True):
        top = predictions.probabilities[item].shape[-1] - 1
        expected = expected_code(predictions.probabilities[item][:, :, -1]).mean(0)
        axes.plot([0, top], [0, top], _LINES[MEAN], color=_COLOURS[MEAN], linewidth=1)
        axes.scatter(truth + jitter, expected, s=12, alpha=0.6, color=_COLOURS[MODEL], linewidths=0)
        axes.set_xticks(range(0, top + 1, 1 + top // 6))
    return figure


def _reliability(predictions: Predictions, codes: Doubles) -> Figure:
    figure = _figure(predictions.items, "Probability given to a code", "Share that had it")
    for item, axes, truth in zip(predictions.items, figure.axes, codes.T, strict=True):
        known = np.isfinite(truth)
        given = predictions.probabilities[item][:, known, -1]
        had = np.broadcast_to(truth[known, None] == np.arange(given.shape[-1]), given.shape)
        bins = np.digitize(given, _BINS[1:-1])
        filled = np.flatnonzero(np.bincount(bins.ravel()) >= _FEWEST_IN_BIN * len(given))
        points = [(given[bins == each].mean(), had[bins == each].mean()) for each in filled]
        axes.plot([0, 1], [0, 1], _LINES[MEAN], color=_COLOURS[MEAN], linewidth=1)
        axes.plot(*np.reshape(points, (-1, 2)).T, _LINES[MODEL], color=_COLOURS[MODEL], markersize=4)
    return figure


def _by_time(results: Results, measure: str, label: str) -> Figure:
    figure = _figure(results.items, f"{results.unit.capitalize()} heard", label)
    stages = {str(value): rivals for value, rivals in results.heard.items()} | {"all": results.whole}
    for item, axes in zip(results.items, figure.axes, strict=True):
        for name in results.whole:
            values = np.array([getattr(rivals[name][item], measure, None) for rivals in stages.values()], np.float64)
            if np.isfinite(values).any():
                axes.plot(values, _LINES[name], color=_COLOURS[name], label=name, markersize=3.5, linewidth=1.2)
        axes.set_xlim(-0.4, len(stages) - 0.6)
        axes.set_xticks(range(len(stages)), list(stages), fontsize=8)
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines.keys(), loc="outside right center", frameon=False)
    return figure


def _figure(items: Sequence[str], across: str, up: str) -> Figure:
    """Four panels to a row. Items and totals differ in scale, so they share none."""
    rows = math.ceil(len(items) / 4)
    figure = Figure(figsize=(10, 2.6 * rows), layout="constrained")
    for at, item in enumerate(items):
        figure.add_subplot(rows, 4, at + 1, title=item, xlabel=across, ylabel="" if at % 4 else up)
    return figure


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]
