"""Train and cross-validate a score model on your own scored sessions.

Writes the model, with report.html, its folds and its out-of-fold predictions. Use it with --score-model.
"""

from argparse import ArgumentParser, Namespace

from asd_stream.options.analysis import settings_from
from asd_stream.options.training import add_scored, cohort_from, print_results


def add_arguments(parser: ArgumentParser) -> None:
    add_scored(parser, "MODEL")


def run(options: Namespace) -> None:
    from asd_stream.offline.training.learning.folds import check_enough
    from asd_stream.streamer.events.estimates import NOTICE

    settings = settings_from(options)
    if cohort := cohort_from(options, settings, check_enough):
        from asd_stream.offline.training.train import train

        card, results = train(cohort, settings, options.out, adapt_epochs=options.adapt_bert)
        if "acoustic" in settings.training.streams and "acoustic" not in card.features.streams:
            print("Not every session has audio, so the model has no acoustic stream.")
        print_results(results, card.withheld_items)
        print(f"{card.basis} {NOTICE}\nSee {options.out / 'report.html'}")
