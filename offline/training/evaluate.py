"""Score a finished model on new sessions, or compare ways of building one."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from asd_stream.models.errors import InputError
from asd_stream.models.score.calibration import Doubles, Items
from asd_stream.models.score.card import ScoreCard
from asd_stream.models.score.model import OWN_BERT, ScoreModel
from asd_stream.offline.training.comparison import Compared, compare
from asd_stream.offline.training.data.cohort import Cohort, ScoredSession, codes_of, examples_of, participants_of
from asd_stream.offline.training.learning.folds import FEWEST_PARTICIPANTS, check_enough, repeated_folds
from asd_stream.offline.training.learning.validation import predict
from asd_stream.offline.training.quick_thought import QuickThought
from asd_stream.offline.training.report.outputs import (
    whole_folder,
    write_folds,
    write_page,
    write_predictions,
    write_results,
)
from asd_stream.offline.training.report.plots import plots_of
from asd_stream.offline.training.report.results import Results, results_of, scoring_points
from asd_stream.offline.training.train import basis_of, caution_of, described, method_of, site_bert
from asd_stream.streamer.participants import participant_key
from asd_stream.streamer.scoring.scope import OVERRIDDEN, outside_scope, unknown_age
from asd_stream.streamer.settings import Settings


def check_unseen(card: ScoreCard, participants: Iterable[str]) -> None:
    trained = set(map(participant_key, card.participants))
    if seen := sorted({each for each in participants if participant_key(each) in trained}):
        named = ", ".join(seen[:10]) + (f" and {len(seen) - 10} more" if len(seen) > 10 else "")
        raise InputError(f"The model was trained on {named}, so its score on them would be too good. Leave them out.")


def evaluate(
    model: ScoreModel, cohort: Cohort, settings: Settings, out: Path, *, ignore_scope: bool
) -> tuple[str, Results]:
    """Returns the basis with the results. A session that the model would withhold for is left out."""
    card = model.card
    check_unseen(card, participants_of(cohort.sessions))
    sessions, left_out, basis = [], list(cohort.left_out), card.basis
    for session in (_for_items(each, card.items) for each in cohort.sessions):
        outside = _outside(card, session)
        if card.scope.needs_audio and not session.has_audio:
            left_out.append(f"{session.name}: The model was trained with audio, and the session has none.")
        elif outside and not ignore_scope:
            left_out.append(f"{session.name}: {outside}")
        else:
            sessions.append(session)
            basis = f"{OVERRIDDEN} {card.basis}" if outside else basis
    if not sessions:
        raise InputError(f"No session can be scored. {left_out[-1] if left_out else 'The table has no codes.'}")
    participants, codes, points = participants_of(sessions), codes_of(sessions), scoring_points(sessions)
    splits = (
        repeated_folds(participants, codes, settings.training) if len(set(participants)) >= FEWEST_PARTICIPANTS else []
    )
    with whole_folder(out) as folder:
        predictions = predict(
            examples_of(sessions, card.features, model.bert, model.tagger), model.predictor, points.exchanges
        )
        results = results_of(sessions, predictions, points, splits)
        method = f"Scored on {described(sessions)}. It was trained on none of them.{caution_of(sessions)}"
        if splits:
            method += " The word-count and age baselines are cross-validated on these same sessions."
        write_page(
            folder / "report.html",
            "report.html",
            title="A score model on new sessions",
            basis=basis,
            method=method,
            results=results,
            withheld=card.withheld_items,
            left_out=left_out,
            plots=plots_of(results, predictions, codes),
        )
        write_predictions(folder, sessions, {"new sessions": predictions}, basis)
        models = {job: identity.model_dump(exclude_none=True) for job, identity in model.identities.items()}
        write_results(folder, basis, models=models, left_out=left_out, **asdict(results))
    return basis, results


def compare_levels(
    cohort: Cohort, settings: Settings, out: Path, *, quick_thought: bool, adapt_epochs: int
) -> tuple[str, list[Compared]]:
    """Returns the basis with the rows."""
    sessions, training = cohort.sessions, settings.training
    check_enough(participants_of(sessions))
    splits, basis = repeated_folds(participants_of(sessions), codes_of(sessions), training), basis_of(sessions)
    with whole_folder(out) as folder:
        bert, adaptation = site_bert(sessions, settings, folder, adapt_epochs)
        encoder = QuickThought([session.texts for session in sessions], training.seed) if quick_thought else None
        rows = list(compare(sessions, splits, training, bert, encoder))
        if adaptation:
            shutil.rmtree(folder / OWN_BERT)
        write_page(
            folder / "report.html",
            "comparison.html",
            title="Levels and streams compared",
            basis=basis,
            method=method_of(training, sessions),
            rows=rows,
            items=list(sessions[0].items),
            left_out=cohort.left_out,
            quick_thought=quick_thought,
            adaptation=adaptation,
        )
        write_folds(folder, sessions, {"participants": splits})
        write_results(folder, basis, settings=training.model_dump(), rows=[*map(asdict, rows)])
    return basis, rows


def _for_items(session: ScoredSession, items: Items) -> ScoredSession:
    """The session with its codes in the order of a model's items."""

    def ordered(codes: Doubles) -> Doubles:
        by_item = dict(zip(session.items, codes, strict=True))
        return np.array([by_item.get(item, np.nan) for item in items])

    ratings = {rater: ordered(codes) for rater, codes in session.ratings.items()}
    return replace(session, items=items, codes=ordered(session.codes), ratings=ratings)


def _outside(card: ScoreCard, session: ScoredSession) -> str | None:
    return outside_scope(card.scope, session.facts, session.language) or unknown_age(card.scope, session.facts)
