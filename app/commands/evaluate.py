"""Score a model on new scored sessions, or compare ways of building one.

It scores the model given by --score-model, and refuses participants whom that model was trained on.
With --compare it scores no model, and cross-validates each level and stream of the paper's Table 2 instead.
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING

from asd_stream.models.errors import SettingsError
from asd_stream.options.analysis import settings_from
from asd_stream.options.training import add_scored, cohort_from, print_results

if TYPE_CHECKING:
    from asd_stream.streamer.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add_scored(parser, "DIR")
    parser.add_argument("--compare", action="store_true", help="compare sentence, turn, joint and converse levels")
    parser.add_argument("--quick-thought", action="store_true", help="with --compare: add the Word2Vec baseline")
    parser.add_argument(
        "--ignore-scope", action="store_true", help="for research: score sessions outside the scope too"
    )


def run(options: Namespace) -> None:
    from asd_stream.streamer.events.estimates import NOTICE

    if not options.compare and (options.quick_thought or options.adapt_bert or options.target):
        raise SettingsError("--quick-thought, --adapt-bert and --target go with --compare.")
    if basis := (_compare if options.compare else _score)(options, settings_from(options)):
        print(f"{basis} {NOTICE}\nSee {options.out / 'report.html'}")


def _score(options: Namespace, settings: "Settings") -> str | None:
    from asd_stream.models.score.calibration import ITEMS
    from asd_stream.offline.training.evaluate import check_unseen, evaluate
    from asd_stream.streamer.loading import load_score, thread_count

    model = load_score(settings.score.model, thread_count(settings))
    own = {name: codes for name, codes in model.card.items.items() if name not in ITEMS}
    options.target = [f"{name}={codes[0]}-{codes[-1]}" for name, codes in own.items()]
    if not (cohort := cohort_from(options, settings, partial(check_unseen, model.card))):
        return None
    basis, results = evaluate(model, cohort, settings, options.out, ignore_scope=options.ignore_scope)
    if outside := len(cohort.sessions) - results.sessions:
        print(f"Left out: {outside} sessions outside the model's scope. The report lists them.")
    print_results(results, model.card.withheld_items)
    return basis


def _compare(options: Namespace, settings: "Settings") -> str | None:
    from asd_stream.offline.training.evaluate import compare_levels
    from asd_stream.offline.training.learning.folds import check_enough

    if not (cohort := cohort_from(options, settings, check_enough)):
        return None
    basis, rows = compare_levels(
        cohort, settings, options.out, quick_thought=options.quick_thought, adapt_epochs=options.adapt_bert
    )
    print("Spearman, averaged over the items:")
    for row in rows:
        print(f"{row.average:5.2f}  {row.level}: {row.streams}" + (f", {row.order}" if row.order else ""))
    return basis
