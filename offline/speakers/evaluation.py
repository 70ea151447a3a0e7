"""The two tables of Koluguri et al. (2020), on participants whom the networks were not trained on."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn
from torch.nn import functional

from asd_stream.models.voice.protonet import prototype_logits
from asd_stream.offline.speakers.training import (
    SHOTS,
    STEPS,
    LabelledSession,
    classes_of,
    project,
    train_classifier,
    train_protonet,
    train_siamese,
)

DRAWS = 200
FOLDS = 5

ScoreTable = dict[str, dict[str, float]]


def evaluate(sessions: Sequence[LabelledSession], *, draws: int = DRAWS, steps: int = STEPS) -> ScoreTable:
    """Percentages by measure and method, averaged over sessions."""
    groups = [session.participant for session in sessions]
    scores = defaultdict(list)
    for trained, held_out in GroupKFold(min(FOLDS, len(set(groups)))).split(groups, groups=groups):
        known = [sessions[index] for index in trained]
        protonet, classifier, siamese = (
            train(known, steps) for train in (train_protonet, train_classifier, train_siamese)
        )
        for session in (sessions[index] for index in held_out):
            for method, score in _few_shot(session, protonet, classifier, draws).items():
                scores["5-shot macro-F1", method].append(score)
            xvectors, classes = (
                torch.cat([session.child, session.adult]),
                classes_of(len(session.child), len(session.adult)),
            )
            for method, network in {"x-vectors": nn.Identity(), "Siamese": siamese, "ProtoNet": protonet}.items():
                for measure, score in _purities(project(network, xvectors).detach(), classes).items():
                    scores[measure, method].append(score)
    table: ScoreTable = defaultdict(dict)
    for (measure, method), values in scores.items():
        table[measure][method] = round(100 * float(np.mean(values)), 2)
    return dict(table)


def macro_f1(guesses: Tensor, classes: Tensor) -> float:
    wrong = int((guesses != classes).sum())
    hits = [int(((guesses == each) & (classes == each)).sum()) for each in (0, 1)]
    return sum(2 * hit / max(1, 2 * hit + wrong) for hit in hits) / 2


def _few_shot(session: LabelledSession, protonet: nn.Module, classifier: nn.Module, draws: int) -> dict[str, float]:
    scores = defaultdict(list)
    for _ in range(draws):
        support, queries, classes = session.draw()
        adapted = _adapted(classifier, support)
        with torch.no_grad():
            embedded = project(protonet, support.flatten(0, 1)).reshape(2, SHOTS, -1)
            logits = {
                "baseline": classifier(queries),
                "baseline with test-time back-propagation": adapted(queries),
                "ProtoNet": prototype_logits(embedded, project(protonet, queries)),
                "x-vectors, untrained": prototype_logits(support, queries),
            }
        for method, each in logits.items():
            scores[method].append(macro_f1(each.argmax(1), classes))
    return {method: float(np.mean(values)) for method, values in scores.items()}


def _adapted(classifier: nn.Module, support: Tensor) -> nn.Module:
    """A copy after a few steps on the session's labelled utterances."""
    adapted = copy.deepcopy(classifier)
    optimiser = torch.optim.Adam(adapted.parameters(), lr=2e-3, fused=True)
    for _ in range(5):
        optimiser.zero_grad()
        functional.cross_entropy(adapted(support.flatten(0, 1)), classes_of(SHOTS, SHOTS)).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    return adapted


def _purities(embeddings: Tensor, classes: Tensor) -> dict[str, float]:
    affinity = ((1 + embeddings @ embeddings.T) / 2).clamp(min=0).numpy()
    with warnings.catch_warnings(action="ignore"):  # Well-parted voices make a graph that is not connected.
        clusters = {
            "k-means purity": KMeans(2, n_init=10, random_state=0).fit_predict(embeddings.numpy()),
            "spectral purity": SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(affinity),
        }
    return {name: contingency_matrix(classes, found).max(0).sum() / len(found) for name, found in clusters.items()}
