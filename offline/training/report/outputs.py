"""The folder that `train` or `evaluate` writes: pages, tables and results."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from asd_stream.models.errors import InputError
from asd_stream.models.score.calibration import expected_code, interval_of
from asd_stream.offline.training.data.cohort import ScoredSession
from asd_stream.offline.training.learning.folds import FoldSplit
from asd_stream.offline.training.learning.validation import Predictions
from asd_stream.streamer.events.estimates import NOTICE
from asd_stream.streamer.storage.files import write_csv

_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    keep_trailing_newline=True,
)
_PAGES.globals |= {"notice": NOTICE, "adaptation": None}
_PAGES.filters |= {
    "number": lambda value, digits=2: "–" if value is None else f"{value:z.{digits}f}",
    "percent": "{:.0%}".format,
}


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder for its owner alone, which gets its name only once it is finished."""
    path = path.resolve()
    unfinished = Path(f"{path}.partial")
    unfinished.mkdir(0o700, parents=True)
    try:
        yield unfinished
    except BaseException:
        shutil.rmtree(unfinished)
        raise
    if path.is_dir():
        path.rmdir()
    unfinished.rename(path)


def check_free(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path} is in use, and results are never overwritten. Give another --out.")
    if (unfinished := Path(f"{path.resolve()}.partial")).exists():
        raise InputError(
            f"Another run is writing {unfinished}, or was killed doing so. Delete it or give another --out."
        )


def write_page(path: Path, template: str, **values: object) -> None:
    path.write_text(_PAGES.get_template(template).render(values), encoding="utf-8")


def write_results(folder: Path, basis: str, **results: object) -> None:
    values = {"format_version": 1, "basis": basis, "notice": NOTICE, **results}
    (folder / "results.json").write_text(json.dumps(values, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_folds(folder: Path, sessions: Sequence[ScoredSession], schemes: Mapping[str, Sequence[FoldSplit]]) -> None:
    rows = [
        (scheme, split.repeat + 1, split.fold, sessions[index].name, sessions[index].participant)
        for scheme, splits in schemes.items()
        for split in splits
        for index in split.test
    ]
    write_csv(folder / "folds.csv", ("scheme", "repeat", "fold", "session", "participant"), rows)


def write_predictions(
    folder: Path, sessions: Sequence[ScoredSession], schemes: Mapping[str, Predictions], basis: str
) -> None:
    """For whole sessions: a row for each scheme, repeat, session and item."""
    items = list(sessions[0].items)
    most = max(codes.stop for codes in sessions[0].items.values())
    header = ["scheme", "repeat", "session", "participant", "visit", "item", "code", "expected", "low", "high"]
    rows: list[list[object]] = []
    for scheme, predictions in schemes.items():
        for repeat, index, column in np.ndindex(len(predictions.base_rates[items[0]]), len(sessions), len(items)):
            session, given = sessions[index], predictions.probabilities[items[column]][repeat, index, -1]
            if np.isfinite(given).all():
                code = int(session.codes[column]) if np.isfinite(session.codes[column]) else None
                who = [scheme, repeat + 1, session.name, session.participant, session.facts.visit]
                found = [round(float(expected_code(given)), 3), *interval_of(given), *given.round(4).tolist()]
                rows.append([*who, items[column], code, *found, *[None] * (most - len(given)), basis, NOTICE])
    write_csv(folder / "predictions.csv", [*header, *(f"p{code}" for code in range(most)), "basis", "notice"], rows)
