"""Cross-validate a score model on a site's sessions, then fit it to all of them."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from asd_stream.models.checkpoints import converted
from asd_stream.models.errors import SettingsError
from asd_stream.models.score.acts import TAGGER
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.card import FeatureSettings, Scope, ScoreCard
from asd_stream.models.score.model import OWN_BERT, read_tagger, save_score_model
from asd_stream.offline.training.baselines import MEAN
from asd_stream.offline.training.data.cohort import Cohort, ScoredSession, codes_of, examples_of, participants_of
from asd_stream.offline.training.learning.fitting import fit
from asd_stream.offline.training.learning.folds import check_enough, examiner_folds, repeated_folds
from asd_stream.offline.training.learning.validation import cross_validate, network_learner
from asd_stream.offline.training.report.outputs import (
    whole_folder,
    write_folds,
    write_page,
    write_predictions,
    write_results,
)
from asd_stream.offline.training.report.plots import plots_of
from asd_stream.offline.training.report.results import MODEL, Results, results_of, scoring_points, withheld_items
from asd_stream.streamer.loading import thread_count
from asd_stream.streamer.settings import Settings, TrainingSettings

if TYPE_CHECKING:
    from asd_stream.offline.training.adaptation import Adaptation


def train(cohort: Cohort, settings: Settings, out: Path, *, adapt_epochs: int = 0) -> tuple[ScoreCard, Results]:
    sessions, training = cohort.sessions, settings.training
    check_enough(participants_of(sessions))
    features = _features(sessions, training, adapted=adapt_epochs > 0)
    participants, codes, points = participants_of(sessions), codes_of(sessions), scoring_points(sessions)
    splits = {
        "participants": repeated_folds(participants, codes, training),
        "examiners": examiner_folds(participants, [session.facts.examiner for session in sessions], training.seed),
    }
    with whole_folder(out) as folder:
        bert, adaptation = (
            site_bert(sessions, settings, folder, adapt_epochs) if "lexical" in features.streams else (None, None)
        )
        tagger = read_tagger(threads=thread_count(settings)) if "acts" in features.streams else None
        if tagger:
            shutil.copyfile(tagger.weights, folder / TAGGER)
        examples = examples_of(sessions, features, bert, tagger)
        predictions = {
            scheme: cross_validate(examples, each, network_learner(training), points.exchanges, f"Leaving out {scheme}")
            for scheme, each in splits.items()
            if each
        }
        results = results_of(
            sessions, predictions["participants"], points, splits["participants"], predictions.get("examiners")
        )
        predictor = fit(examples, training, training.seed)
        card = ScoreCard(
            basis=basis_of(sessions),
            rests_on="exchanges",
            features=features,
            scope=_scope(sessions, features),
            withheld_items=withheld_items(results.whole[MODEL], results.whole[MEAN]),
            needs_relationships=("INS",) if "INS" in predictor.calibrations else (),
            participants=tuple(sorted(set(participants))),
            calibrations=dict(predictor.calibrations),
            results={item: scores and asdict(scores) for item, scores in results.whole[MODEL].items()},
        )
        shared = {"results": results, "method": method_of(training, sessions), "adaptation": adaptation}
        write_page(folder / "README.md", "card.txt", card=card, **shared)
        write_page(
            folder / "report.html",
            "report.html",
            title="Cross-validation of a score model",
            basis=card.basis,
            withheld=card.withheld_items,
            left_out=cohort.left_out,
            plots=plots_of(results, predictions["participants"], codes),
            **shared,
        )
        write_folds(folder, sessions, splits)
        write_predictions(folder, sessions, predictions, card.basis)
        write_results(folder, card.basis, settings=training.model_dump(), **asdict(results))
        save_score_model(folder, card, predictor, bert)
    return card, results


def site_bert(
    sessions: Sequence[ScoredSession], settings: Settings, folder: Path, adapt_epochs: int
) -> tuple[Bert, "Adaptation | None"]:
    """The settings' BERT, or one adapted from it and kept inside `folder`."""
    name, adaptation = settings.training.bert, None
    if adapt_epochs:
        from asd_stream.offline.training.adaptation import adapt_bert

        texts, seed = [session.texts for session in sessions], settings.training.seed
        adaptation = adapt_bert(name, texts, folder / OWN_BERT, epochs=adapt_epochs, seed=seed, device=settings.device)
        name = str(folder / OWN_BERT)
    return Bert(converted(name), threads=thread_count(settings)), adaptation


def basis_of(sessions: Sequence[ScoredSession]) -> str:
    return f"Internally cross-validated on {described(sessions)}; not validated at another site."


def described(sessions: Sequence[ScoredSession]) -> str:
    human = sum(session.human_transcript for session in sessions)
    kinds = {0: "machine", len(sessions): "human"}.get(human, f"{human} human and {len(sessions) - human} machine")
    return f"{len(sessions)} sessions of {len(set(participants_of(sessions)))} participants, with {kinds} transcripts"


def method_of(training: TrainingSettings, sessions: Sequence[ScoredSession]) -> str:
    drawn = f" and drawn {training.repeats} times; each figure is the mean of the draws" * (training.repeats > 1)
    return (
        f"{training.folds} folds, grouped by participant{drawn}. "
        f"Scaling, early stopping and calibration are fitted inside each fold.{caution_of(sessions)}"
    )


def caution_of(sessions: Sequence[ScoredSession]) -> str:
    shown = sum(session.shown_live for session in sessions)
    return f" In {shown} of the sessions an estimate was shown live, and may have swayed the codes." if shown else ""


def _features(sessions: Sequence[ScoredSession], training: TrainingSettings, *, adapted: bool) -> FeatureSettings:
    audio = all(session.has_audio for session in sessions)
    streams = tuple(stream for stream in dict.fromkeys(training.streams) if audio or stream != "acoustic")
    if not streams:
        raise SettingsError("training.streams has only acoustic, and not every session has audio. Add another stream.")
    if adapted and "lexical" not in streams:
        raise SettingsError("--adapt-bert needs lexical among training.streams.")
    local = Path(training.bert).expanduser()
    bert = OWN_BERT if adapted else str(local.resolve()) if local.is_dir() else training.bert
    return FeatureSettings(streams=streams, bert=bert, order=training.order, z_scores=training.z_scores)


def _scope(sessions: Sequence[ScoredSession], features: FeatureSettings) -> Scope:
    ages = [session.facts.age for session in sessions if session.facts.age]
    return Scope(
        youngest=math.floor(min(ages)) if ages else None,
        under=math.floor(max(ages)) + 1 if ages else None,
        languages=tuple(sorted({session.language for session in sessions if session.language})),
        needs_audio="acoustic" in features.streams,
    )
