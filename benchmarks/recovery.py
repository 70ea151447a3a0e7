"""Does training find a planted signal, and only a signal? On simulated cohorts of 88 sessions.

python benchmarks/recovery.py DATA [--repeats 5]

DATA holds `voices/`. None of these figures is an accuracy on real sessions.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from cohorts import Voices, simulate

from asd_stream.models.checkpoints import converted
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.calibration import ITEMS
from asd_stream.models.score.card import FeatureSettings
from asd_stream.offline.training.learning.fitting import TrainingExample
from asd_stream.offline.training.learning.folds import repeated_folds
from asd_stream.offline.training.learning.validation import cross_validate, network_learner
from asd_stream.offline.training.levels import acoustic_rows, units_of
from asd_stream.offline.training.report.metrics import score
from asd_stream.offline.training.report.results import withheld_items
from asd_stream.streamer.conversation.turns import exchanges_of, text_of
from asd_stream.streamer.loading import thread_count
from asd_stream.streamer.scoring.features import streams_of
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.evidence import Evidence

EXCHANGES = 40
# Each signal, with the correlation between severity and code: the most that any model could reach.
COHORTS = [("words", 0.9), ("acoustics", 0.9), ("relation", 0.9), ("length", 0.55)]


def validate(name, examples, settings):
    who, codes = [each.participant for each in examples], np.stack([each.codes for each in examples])
    points = np.array([[len(each) // 5, len(each)] for each in examples])
    predictions = cross_validate(examples, repeated_folds(who, codes, settings), network_learner(settings), points)
    early, whole, base = (
        {item: score(of, item, codes, who, point) for item in ITEMS}
        for of, point in ((predictions, 0), (predictions, 1), (predictions.uninformed(), 1))
    )

    def mean(scores, measure):
        return np.mean([getattr(each, measure) for each in scores.values()])

    cells = [
        name,
        ", ".join(f"{each.spearman or 0:.2f}" for each in whole.values()),
        f"{mean(early, 'coverage'):.0%}, {mean(whole, 'coverage'):.0%}",
        f"{min(each.coverage for each in [*early.values(), *whole.values()]):.0%}",
        f"{mean(early, 'rps'):.3f}, {mean(whole, 'rps'):.3f}",
        f"{mean(base, 'rps'):.3f}",
        str(len(withheld_items(whole, base))),
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    settings = load_settings().training.model_copy(update={"repeats": options.repeats})
    streams = "lexical", "acoustic", "interaction"
    features = FeatureSettings(streams=streams, bert=settings.bert, order=settings.order, z_scores="running")
    bert = Bert(converted(settings.bert), threads=thread_count(load_settings()))
    evidence, voices = Evidence(), Voices(options.data / "voices")
    print("| Signal | Spearman | Coverage: early, whole | Least | RPS: early, whole | Base rates' RPS | Withheld |")
    for seed, (signal, correlation) in enumerate(COHORTS):
        examples, by_turn = [], []
        cohort = simulate(signal, voices, seed=seed, exchanges=EXCHANGES, correlation=correlation)
        for index, session in enumerate(cohort):
            for utterance, frames in zip(session.utterances, session.descriptors, strict=True):
                evidence.put_descriptors(utterance.id, frames)
            exchanges = exchanges_of(session.utterances)
            examples.append(
                TrainingExample(str(index), streams_of(exchanges, features, bert, evidence)[0], session.codes)
            )
            if signal == "relation":
                turns = units_of(exchanges, "turn", settings.order)
                lexical = evidence.lexical(bert, [*map(text_of, turns)])
                streams = {"lexical": lexical, "acoustic": acoustic_rows(turns, evidence, "running")}
                by_turn.append(replace(examples[-1], streams=streams))
        validate(signal, examples, settings)
        if by_turn:
            validate(f"{signal}, by turn", by_turn, settings)
        shuffled = np.random.default_rng(seed).permutation([each.codes for each in examples])
        examples = [replace(each, codes=codes) for each, codes in zip(examples, shuffled, strict=True)]
        validate(f"{signal}, labels shuffled", examples, settings)


if __name__ == "__main__":
    main()
