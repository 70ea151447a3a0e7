"""Train the bundled act tagger on written exchanges, and the bundled score model on interviews simulated from them.

python -m asd_stream.offline.recipes.score_model offline/recipes/exchanges OUT
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.torch import save_file
from scipy.special import expit
from scipy.stats import spearmanr

from asd_stream.models.audio import Floats
from asd_stream.models.score.acts import ACTS, TAGGER, load_encoder
from asd_stream.models.score.calibration import COVERAGE, ITEMS, Calibration, Doubles, expected_code
from asd_stream.models.score.card import FeatureSettings, Scope, ScoreCard
from asd_stream.models.score.model import save_score_model
from asd_stream.models.score.predictor import Predictor
from asd_stream.offline.recipes.act_tagger import Tagged, read_exchanges, train_tagger
from asd_stream.offline.training.learning.fitting import TrainingExample, fit
from asd_stream.streamer.scoring.features import acts_stream
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.evidence import Evidence

# Chen, Gau and Lee (2020). Table 1: sessions with each code. The 0.5 stands for a code that they never saw.
TABLE_1 = {"OINF": (46, 29, 13), "CONV": (25, 43, 18, 2), "INS": (8, 33, 40, 7), "ARSC": (45, 24, 19, 0.5)}
HIGHEST_CORRELATION = 0.45
LEAST_SPREAD = 0.89  # What that correlation leaves of the base rates' standard deviation.
AIMED_CORRELATION = 0.40  # Leaves room for the chance of a finite cohort.

# A participant has three difficulties: in offering, in give and take, and in insight. These are what each item weighs.
ITEM_WEIGHTS = {"OINF": (1, 0.3, 0), "CONV": (0.4, 1, 0), "INS": (0, 0.2, 1), "ARSC": (0.7, 0.7, 0.2)}
SHARED_VARIANCE = 0.6

BASIS = (
    "From what the child's turns do, learnt on simulated interviews at published base rates; not validated on clinical "
    "sessions. It assumes an autistic participant, and cannot screen."
)
SCOPE = Scope(youngest=9, fluent_only=True)


class Interviews:
    """Draws a session's exchanges from the tagged ones, by their true acts. The model gets the acts that were found."""

    def __init__(self, tagged: Tagged) -> None:
        self._found, self._has = tagged.found, dict(zip(ACTS, tagged.labels.T > 0, strict=True))
        has = self._has
        failing = {"minimal": has["minimal"], "echo": has["echo"], "own_topic": has["own_topic"]}
        failing["unrelated"] = ~(has["relevant"] | has["minimal"] | has["echo"] | has["own_topic"])
        self._kinds = np.select(list(failing.values()), range(len(failing)), len(failing))
        self._settings = 2 * has["prompt"] + has["relationships"]

    def acts(self, difficulties: Doubles, rng: np.random.Generator) -> Floats:
        offering, give_and_take, insight = difficulties
        has, count = self._has, int(np.exp(rng.uniform(np.log(12), np.log(100))))
        # Any of four ways of not taking up a turn may be this participant's, and all count alike.
        failing = expit(1.3 * (0.3 * offering + 0.8 * give_and_take) - 0.5)
        kinds = np.append(failing * rng.dirichlet([1, 0.3, 0.4, 0.3]), 1 - failing)
        leaning = offering * (has["adds"] + 0.5 * has["experience"]) + 0.7 * give_and_take * has["asks_back"]
        weights = np.exp(-0.8 * leaning - 1.2 * insight * has["insight"])
        # The examiner's share of questions, and of talk about relationships, says nothing of the participant.
        settings = np.outer(rng.dirichlet([2, 4]), rng.dirichlet([6, 2])).ravel()
        cells = len(kinds) * self._settings + self._kinds
        weights *= np.outer(settings, kinds).ravel()[cells] / np.bincount(cells, weights)[cells]
        return self._found[rng.choice(len(weights), count, p=weights / weights.sum())]


def draw_codes(difficulties: Doubles, correlation: float, rng: np.random.Generator) -> Doubles:
    """(sessions, items), at Table 1's rates. Noise is added until the difficulties predict no better than asked."""
    columns = []
    for item, counts in TABLE_1.items():
        severities, noise = difficulties @ ITEM_WEIGHTS[item], rng.normal(size=len(difficulties))
        for share in np.arange(1, 0, -0.005):
            noisy = share * severities / severities.std() + np.sqrt(1 - share**2) * noise
            codes = np.digitize(noisy, np.quantile(noisy, np.cumsum(counts)[:-1] / sum(counts)))
            if spearmanr(severities, codes).statistic <= correlation:
                break
        columns.append(codes)
    return np.stack(columns, 1).astype(np.float64)


def cohort(interviews: Interviews, size: int, rng: np.random.Generator) -> list[TrainingExample]:
    shared, own = rng.normal(size=(size, 1)), rng.normal(size=(size, 3))
    difficulties = np.sqrt(SHARED_VARIANCE) * shared + np.sqrt(1 - SHARED_VARIANCE) * own
    sessions = enumerate(zip(difficulties, draw_codes(difficulties, AIMED_CORRELATION, rng), strict=True))
    return [
        TrainingExample(str(index), {"acts": acts_stream(interviews.acts(each, rng))}, codes)
        for index, (each, codes) in sessions
    ]


def never_one_code(calibration: Calibration) -> Calibration:
    """Narrow the outputs that count until no code can be likely enough to be the whole interval."""
    outputs = np.linspace(*calibration.limits, 1000)
    modest = outputs[calibration.probabilities(outputs, 1e9).max(1) < COVERAGE - 0.01]
    return replace(calibration, limits=(float(modest.min()), float(modest.max())))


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
    parser.add_argument("exchanges", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sessions", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a file that keeps the sentences' vectors from run to run")
    options = parser.parse_args()
    encode = partial(Evidence(options.cache).lexical, load_encoder(threads=2))
    network, tagged = train_tagger(list(read_exchanges(options.exchanges)), encode, options.seed)
    interviews, rng = Interviews(tagged), np.random.default_rng(options.seed)
    changes = {"components": 0, "sparsity": 0, "dropout": 0.1, "learning_rate": 0.005, "steps": 600, "patience": 200}
    settings = load_settings().training.model_copy(update=changes)
    predictor = fit(cohort(interviews, options.sessions, rng), settings, options.seed)
    calibrations = {item: never_one_code(each) for item, each in predictor.calibrations.items()}
    check(replace(predictor, calibrations=calibrations), cohort(interviews, options.sessions // 4, rng))
    card = ScoreCard(
        basis=BASIS,
        rests_on="acts",
        features=FeatureSettings(streams=("acts",), bert=settings.bert, order="adult-first", z_scores="running"),
        scope=SCOPE,
        needs_relationships=("INS",),
        calibrations=calibrations,
    )
    options.out.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), options.out / TAGGER)
    save_score_model(options.out, card, predictor, None)


if __name__ == "__main__":
    main()
