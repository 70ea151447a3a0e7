"""Read the speech and noise that the bundled models are trained on."""

import csv
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import cycle, groupby
from pathlib import Path

import numpy as np
import soundfile

from asd_stream.models.audio import Floats, to_samples

TRAINING_SHARE = 0.6  # Of each noise recording. The rest is kept for measuring.
FOLDS = ("tuning", "checking", "rest")


@dataclass(frozen=True)
class CorpusClip:
    speaker: str
    age: float | None
    sex: str
    text: str
    audio: Floats


def read_clips(folder: Path, folds: Collection[str] = FOLDS) -> Iterator[CorpusClip]:
    """The clips that `utterances.tsv` lists, in 16 kHz mono files beside it.

    The speakers are dealt into the folds in order of age and sex, so that each fold has a third of every kind.
    """
    with (folder / "utterances.tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    speakers = sorted({(float(row["age"] or 0), row["sex"], row["speaker"]) for row in rows})
    wanted = {speaker for (*_, speaker), fold in zip(speakers, cycle(FOLDS)) if fold in folds}
    rows = [row for row in rows if row["speaker"] in wanted]
    for name, group in groupby(rows, key=lambda row: row["file"]):
        audio, _ = soundfile.read(folder / name, dtype="float32")
        for row in group:
            samples = audio[to_samples(float(row["start_s"])) : to_samples(float(row["end_s"]))]
            age = float(row["age"]) if row["age"] else None
            yield CorpusClip(row["speaker"], age, row["sex"], row["text"], samples)


def read_sounds(data: Path) -> dict[str, Floats]:
    """The training part of each recording in `noise/` and `sounds/`, by name."""
    sounds = {}
    for path in sorted([*data.glob("noise/*.opus"), *data.glob("sounds/*.opus")]):
        audio, _ = soundfile.read(path, dtype="float32")
        sounds[path.stem] = audio[: int(len(audio) * TRAINING_SHARE)]
    return sounds


def without_pauses(audio: Floats) -> Floats:
    """The loud parts of a clip, with 60 ms around each, at unit power."""
    frames = audio[: len(audio) // 320 * 320].reshape(-1, 320)
    power = np.square(frames).mean(1)
    loud = power >= np.percentile(power, 95) / 200
    kept = frames[np.convolve(loud, np.ones(7))[3:-3] > 0].ravel()
    return np.asarray(kept / (kept.std() + 1e-9), np.float32)
