"""Fit the age judge's head, and how far its years tell a child from an adult.

python -m asd_stream.offline.recipes.age_judge DATA OUT

OUT gets the head, `calibration/age.toml`, and in `checking/` a head that has not heard the checking speakers.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
import torch
from safetensors.torch import save_file
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from asd_stream.models.audio import RATE, Floats, to_samples
from asd_stream.models.voice.age import HEAD, AgeFeatures
from asd_stream.models.voice.calibration import AgeCalibration, Array
from asd_stream.offline.recipes import rooms
from asd_stream.offline.recipes.conversations import ADULT_YEARS, trimmed
from asd_stream.offline.recipes.corpus import FOLDS, read_clips
from asd_stream.offline.recipes.fitting import write_calibration

OLDEST = 20  # Voices change too slowly after this age to be worth telling apart.
_ROOMS, _CLIPS = 2, 8  # Each speaker is heard in this many rooms, and says this many things in each.
# How often a participant is taken to be under 9, under 13, under 18 or an adult. `voices/` has few teenagers.
_AGE_BANDS, _BAND_SHARES = (9, 13, ADULT_YEARS), (0.35, 0.3, 0.25, 0.1)
_SMALLER = 1.15  # A child's voice, played this much faster, stands in for one three years younger.


@dataclass(frozen=True)
class Hearing:
    """One speaker in one simulated room."""

    speaker: str
    fold: str
    age: float
    features: Array
    seconds: Array
    paired: bool
    """An unaltered speaker of known age, on whom confidence can be measured."""


def hearings(data: Path, features: AgeFeatures) -> Iterator[Hearing]:
    random = np.random.default_rng(0)

    def heard(speaker: str, fold: str, age: float, clips: list[Floats], *, paired: bool = False) -> Hearing:
        sounds = list(_in_one_room(clips, random))
        rows = torch.stack(list(map(features, sounds))).numpy()
        return Hearing(speaker, fold, age, rows, np.array(list(map(len, sounds))) / RATE, paired)

    for fold in FOLDS:
        speakers = defaultdict(list)
        for clip in read_clips(data / "voices", [fold]):
            speakers[clip.speaker, clip.age or 0].append(trimmed(clip.audio))
        for (speaker, age), clips in speakers.items():
            for room in range(_ROOMS):
                yield heard(speaker, fold, age, clips[room * _CLIPS :][:_CLIPS], paired=True)
            if age < 10:
                smaller = [soxr.resample(clip, RATE * _SMALLER, RATE) for clip in clips[-_CLIPS // 2 :]]
                yield heard(speaker, fold, age - 3, smaller)
        # The book readers are fluent adults, whom `voices/` lacks.
        for clip in read_clips(data / "more-voices", [fold]):
            if len(clip.audio) > to_samples(6):
                yield heard(clip.speaker, fold, OLDEST, np.array_split(clip.audio, 2))


def _in_one_room(clips: list[Floats], random: np.random.Generator) -> Iterator[Floats]:
    """Pitch is moved up more than down, since adults raise theirs for a child."""
    decay_s, direct_db, noise_db = random.uniform(0.15, 0.7), random.uniform(-3, 20), random.uniform(-40, -10)
    response, phone_band = rooms.random_response_db(3, random), random.random() < 0.15
    for clip in clips:
        sound = rooms.with_pitch_moved(clip, 2 ** random.normal(0.05, 0.15)) if random.random() < 0.6 else clip
        sound = rooms.whispered(sound, random) if random.random() < 0.04 else sound
        sound = sound[: to_samples(random.uniform(0.6, 5))]
        sound = rooms.reverberated(sound, decay_s, direct_db, random)[: len(sound)]
        noise = rooms.equalised(random.standard_normal(len(sound), np.float32), rooms.random_response_db(8, random))
        sound = rooms.equalised(sound / sound.std() + noise / noise.std() * 10 ** (noise_db / 20), response)
        yield rooms.in_phone_band(sound) if phone_band else sound


def fit_head(heard: list[Hearing]) -> dict[str, torch.Tensor]:
    rows = np.concatenate([each.features for each in heard])
    ages = np.concatenate([np.full(len(each.features), min(each.age, OLDEST)) for each in heard])
    mean, spread = rows.mean(0), rows.std(0)
    ridge = Ridge(300).fit((rows - mean) / spread, ages, np.concatenate([each.seconds for each in heard]) / 2)
    weight = ridge.coef_ / spread
    return {
        "weight": torch.tensor(weight).float()[None],
        "bias": torch.tensor([ridge.intercept_ - weight @ mean]).float(),
    }


def unseen_years(heard: list[Hearing]) -> list[Array]:
    """Each hearing's years by a head that was fitted without its speaker."""
    years: dict[int, Array] = {}
    for fitted, left_out in GroupKFold(8).split(heard, groups=[each.speaker for each in heard]):
        head = fit_head([heard[at] for at in fitted])
        years |= {at: heard[at].features @ head["weight"][0].numpy() + head["bias"].item() for at in left_out}
    return [years[at] for at in range(len(heard))]


def fit_confidence(heard: list[Hearing]) -> AgeCalibration:
    """By the likelihood over every pair of a participant and an adult, after one, three and all of their utterances."""
    paired = [(each, years) for each, years in zip(heard, unseen_years(heard), strict=True) if each.paired]
    ages = np.array([each.age for each, _ in paired])
    counts = (1, 3, _CLIPS)
    seconds = np.array([[each.seconds[:count].sum() for each, _ in paired] for count in counts])
    sounds = np.array([[np.average(years[:n], weights=each.seconds[:n]) for each, years in paired] for n in counts])
    child = ages < ADULT_YEARS

    def calibration(values: Array) -> AgeCalibration:
        return AgeCalibration(**dict(zip(AgeCalibration.model_fields, np.abs(values), strict=True)))

    def leads(values: Array) -> Array:
        """(counts, participants, examiners)."""
        log_odds = calibration(values).child_log_odds(sounds, seconds)
        return np.asarray(log_odds[:, :, None] - log_odds[:, None, ~child])

    bands = np.digitize(ages, _AGE_BANDS)
    shares = np.array(_BAND_SHARES)[bands] / np.bincount(bands)[bands]
    start = np.array([13.0, 1, 0.2, 1])
    best = minimize(lambda values: -log_expit(leads(values)).mean((0, 2)) @ shares, start, method="Powell").x
    right = expit(leads(best)[-1, child])
    error, oldest = np.std(sounds[-1] - np.minimum(ages, OLDEST)), sounds[-1, ages < 9].max()
    print(f"years: error {error:.1f}; oldest under 9: {oldest:.1f}")
    for low, high in ((0.5, 0.8), (0.8, 0.9), (0.9, 0.95), (0.95, 1.01)):
        stated = right[(low <= np.maximum(right, 1 - right)) & (np.maximum(right, 1 - right) < high)]
        print(
            f"confidence from {low}: {stated.size / right.size:.0%} of pairs, {np.mean(stated > 0.5):.1%} of them right"
        )
    return calibration(best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds voices/ and more-voices/")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    heard = list(hearings(options.data, AgeFeatures()))
    unchecked = [each for each in heard if each.fold != "checking"]
    (options.out / "checking").mkdir(parents=True, exist_ok=True)
    save_file(fit_head(heard), options.out / HEAD)
    save_file(fit_head(unchecked), options.out / "checking" / HEAD)
    write_calibration(options.out, "age", fit_confidence(unchecked))


if __name__ == "__main__":
    main()
