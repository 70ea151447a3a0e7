"""Train the bundled score model on a simulated cohort. DATA holds `voices/`.

python -m asd_stream.offline.recipes.score_model DATA OUT
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import norm, spearmanr

from asd_stream.models.acoustics import describe
from asd_stream.models.audio import Floats
from asd_stream.models.checkpoints import converted
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.calibration import ITEMS, Doubles, expected_code
from asd_stream.models.score.card import FeatureSettings, Scope, ScoreCard
from asd_stream.models.score.model import save_score_model
from asd_stream.models.score.predictor import Predictor
from asd_stream.offline.recipes.corpus import read_clips
from asd_stream.offline.training.learning.fitting import TrainingExample, fit
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.scoring.features import streams_of
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.evidence import Evidence

# Chen, Gau and Lee (2020). Table 1: sessions with each code. The 0.5 stands for a code that they never saw.
TABLE_1 = {"OINF": (46, 29, 13), "CONV": (25, 43, 18, 2), "INS": (8, 33, 40, 7), "ARSC": (45, 24, 19, 0.5)}
# Table 3: the adult's and the child's words a turn, in the lowest quarter, middle half and highest quarter.
TABLE_3 = {
    "OINF": ((7.909, 15.341), (12.068, 9.909), (19.273, 4.932)),
    "CONV": ((8.705, 15.409), (12.977, 9.795), (16.659, 5.091)),
    "INS": ((10.409, 15.227), (13.295, 9.318), (14.318, 6.227)),
    "ARSC": ((9.250, 15.795), (11.432, 9.818), (19.205, 4.659)),
}
QUARTER = norm.pdf(norm.ppf(0.75)) / 0.25  # The mean of a standard normal's highest quarter.
HIGHEST_CORRELATION = 0.45
LEAST_SPREAD = 0.89  # What that correlation leaves of the base rates' standard deviation.
AIMED_CORRELATION = 0.38  # Leaves room for the chance of a finite cohort.
LENGTHS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 34, 45, 60])  # Few, so that BERT's vectors are reused.
TOPICS = 8
SPEAKERS, CLIPS = 60, 8

BASIS = "From published group statistics; not validated on clinical sessions."
SCOPE = Scope(youngest=9, fluent_only=True)


@dataclass(frozen=True)
class Material:
    """Real text and speech, drawn without regard to the codes."""

    topics: list[list[str]]
    voices: list[Floats]  # Each (frames, descriptors).


def read_material(folder: Path, rng: np.random.Generator) -> Material:
    clips = defaultdict(list)
    for clip in read_clips(folder):
        clips[clip.speaker].append(clip)
    speakers = [clips[name] for name in rng.permutation(sorted(clips))[:SPEAKERS]]
    topics = [[word for clip in each for word in word_forms(clip.text)] for each in speakers[:TOPICS]]
    return Material(topics, [describe(np.concatenate([clip.audio for clip in each[:CLIPS]])) for each in speakers])


def turn_lengths(severity: float) -> Doubles:
    """The adult's and the child's mean. A session has one balance, so the four items' columns are averaged."""
    lowest, middle, highest = np.log(np.mean(list(TABLE_3.values()), axis=0))
    return np.asarray(np.exp(middle + abs(severity) / QUARTER * ((highest if severity > 0 else lowest) - middle)))


def draw_codes(severities: Doubles, correlation: float, rng: np.random.Generator) -> Doubles:
    """(sessions, items), at Table 1's rates. Noise is added until the severities predict no better than asked."""
    columns = []
    for counts in TABLE_1.values():
        noise = rng.normal(size=len(severities))
        for share in np.arange(1, 0, -0.005):
            noisy = share * severities + np.sqrt(1 - share**2) * noise
            codes = np.digitize(noisy, np.quantile(noisy, np.cumsum(counts)[:-1] / sum(counts)))
            if spearmanr(severities, codes).statistic <= correlation:
                break
        columns.append(codes)
    return np.stack(columns, 1).astype(np.float64)


def simulate(severity: float, material: Material, evidence: Evidence, rng: np.random.Generator) -> list[Utterance]:
    """One session, whose descriptors replace the last one's in `evidence`."""
    means = turn_lengths(severity) * rng.lognormal(-0.2, 0.4)  # Languages and pairs differ in words for both alike.
    scatter, latency_s = rng.uniform(0.4, 0.9), rng.uniform(0.2, 2)
    topic = material.topics[rng.integers(len(material.topics))]
    voices = [material.voices[index] for index in rng.choice(len(material.voices), 2, replace=False)]
    utterances: list[Utterance] = []
    clock_s = 0.0
    roles: tuple[Role, ...] = ("adult", "child")
    for id_ in range(2 * int(np.exp(rng.uniform(np.log(12), np.log(100))))):
        side = id_ % 2
        wanted = means[side] * rng.lognormal(-(scatter**2) / 2, scatter)
        count = LENGTHS[np.abs(np.log(LENGTHS / wanted)).argmin()]
        text = " ".join(np.roll(topic, -(count + side * len(topic) // 2))[:count])
        frames = voices[side].take(rng.integers(len(voices[side])) + np.arange(30 * count), axis=0, mode="wrap")
        evidence.put_descriptors(id_, frames)
        start_s = clock_s + rng.exponential(latency_s) % 5
        clock_s = start_s + len(frames) / 100
        utterances.append(
            Utterance(id=id_, start_s=start_s, end_s=clock_s, role=roles[side], role_confidence=1, text=text)
        )
    return utterances


def check(predictor: Predictor, examples: Sequence[TrainingExample]) -> None:
    """On new simulated sessions, the model must claim no more than it was meant to. None of this is accuracy."""
    ends = [predictor.probabilities(predictor.run(each.streams).outputs[:, 0, -1], len(each)) for each in examples]
    for index, item in enumerate(ITEMS):
        probabilities = np.stack([end[item] for end in ends])
        correlation = spearmanr(expected_code(probabilities), [each.codes[index] for each in examples]).statistic
        spread = spread_of(probabilities).mean() / spread_of(np.array(TABLE_1[item]) / sum(TABLE_1[item]))
        print(f"{item}: simulated correlation {correlation:.3f}, spread {spread:.3f} of the base rates'")
        if correlation > HIGHEST_CORRELATION or spread < LEAST_SPREAD:
            raise SystemExit("That is surer than the published evidence allows. Nothing was saved.")


def spread_of(probabilities: Doubles) -> Doubles:
    """The standard deviation of the code."""
    return np.sqrt(probabilities @ np.arange(probabilities.shape[-1]) ** 2 - expected_code(probabilities) ** 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    changes = {"components": 8, "emphasis": 0, "sparsity": 0.03, "learning_rate": 0.01, "steps": 400, "patience": 100}
    settings = load_settings().training.model_copy(update=changes)
    features = FeatureSettings(streams=settings.streams, bert=settings.bert, order="adult-first", z_scores="running")
    bert, evidence = Bert(converted(settings.bert), threads=1), Evidence()
    material = read_material(options.data / "voices", rng)
    cohorts = []
    for size in (options.sessions, options.sessions // 4):
        severities = rng.normal(size=size)
        drawn = draw_codes(severities, AIMED_CORRELATION, rng)  # Table 3 groups by predicted score, not by code.
        examples = []
        for index, (severity, codes) in enumerate(zip(severities, drawn, strict=True)):
            streams, _ = streams_of(exchanges_of(simulate(severity, material, evidence, rng)), features, bert, evidence)
            if index % 4 == 0:  # As an imported transcript: no audio and no times.
                streams["acoustic"][:] = streams["interaction"][:, -1] = np.nan
            examples.append(TrainingExample(str(index), streams, codes))
        cohorts.append(examples)
    predictor = fit(cohorts[0], settings, options.seed)
    check(predictor, cohorts[1])
    card = ScoreCard(
        basis=BASIS, rests_on="balance", features=features, scope=SCOPE, calibrations=dict(predictor.calibrations)
    )
    options.out.mkdir(parents=True, exist_ok=True)
    save_score_model(options.out, card, predictor, bert)


if __name__ == "__main__":
    main()
