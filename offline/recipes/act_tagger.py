"""Train the act tagger on the exchanges in `exchanges/`. `score_model` calls it."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch.nn import functional

from asd_stream.models.audio import Floats
from asd_stream.models.score.act_signs import Encode, Signs, Turns, signs_of
from asd_stream.models.score.acts import ACTS, ADULT_ACTS, CHILD_ACTS, ActNetwork
from asd_stream.offline.recipes.garbling import garbled, unpunctuated, words_in

_FOLDS, _STEPS, _BATCH = 3, 1500, 256
_OF_THE_REPLY_ALONE = ("experience", "question", "asks_back", "minimal")


@dataclass(frozen=True)
class Written:
    """One conversation of the files."""

    language: str
    exchanges: list[Turns]
    labels: Floats  # (exchanges, ACTS), NaN where not known


@dataclass(frozen=True)
class Tagged:
    """Every exchange in several versions: its true acts, and those found by a tagger that did not learn from it."""

    labels: Floats
    found: Floats


def read_exchanges(folder: Path) -> Iterator[Written]:
    for path in sorted(folder.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for filled, group in groupby(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE), bool):
                if filled and (rows := list(group)):
                    labels = [
                        [*(tag in adult for tag in ADULT_ACTS.values()), *(tag in child for tag in CHILD_ACTS.values())]
                        for adult, _, child, _ in rows
                    ]
                    yield Written(path.name[:2], [(row[1], row[3]) for row in rows], np.array(labels, np.float32))


def versions_of(talk: Written, others: Sequence[Written], random: np.random.Generator) -> Iterator[Written]:
    """As written; misheard; misheard with no punctuation; with a wordier adult; and with replies from elsewhere."""
    vocabulary = [word for each in others[:40] for turns in each.exchanges for word in words_in(" ".join(turns))]
    yield talk
    for style, error_rate in ((str, random.uniform(0.1, 0.3)), (unpunctuated, random.uniform(0, 0.15))):
        heard = [[style(garbled(turn, error_rate, vocabulary, random)) for turn in turns] for turns in talk.exchanges]
        yield Written(talk.language, [(adult, child) for adult, child in heard], talk.labels)
    lines = [(turns, labels) for each in others for turns, labels in zip(each.exchanges, each.labels, strict=True)]
    asides = [
        adult for (adult, _), labels in lines if not labels[: len(ADULT_ACTS)].any() and len(words_in(adult)) < 12
    ]
    wordier = [(f"{asides[random.integers(len(asides))]} {adult}", child) for adult, child in talk.exchanges]
    yield Written(talk.language, wordier, talk.labels)
    # A minimal reply fits anywhere, so only fuller ones are moved.
    fuller = [line for line in lines if line[1][ACTS.index("relevant")] > line[1][ACTS.index("minimal")]]
    exchanges, labels = list(talk.exchanges), talk.labels.copy()
    for at in range(len(exchanges)):
        if random.random() < 0.5:
            (_, reply), theirs = fuller[random.integers(len(fuller))]
            exchanges[at] = exchanges[at][0], reply
            labels[at, len(ADULT_ACTS) :] = [
                theirs[ACTS.index(act)] * (act in _OF_THE_REPLY_ALONE) for act in CHILD_ACTS
            ]
        else:
            labels[at] = np.nan
    yield Written(talk.language, exchanges, labels)


def train_tagger(talks: Sequence[Written], encode: Encode, seed: int) -> tuple[ActNetwork, Tagged]:
    """Prints how well each act is found in conversations that are left out in turn."""
    random, parts, kinds = np.random.default_rng(seed), [], []
    for index, talk in enumerate(talks):
        fold = index % _FOLDS
        # Borrowed sentences come from the same fold, or the left-out conversations would not be new.
        others = [each for each in talks[fold::_FOLDS] if each.language == talk.language and each is not talk]
        for version, each in enumerate(
            versions_of(talk, [others[at] for at in random.permutation(len(others))], random)
        ):
            known = np.isfinite(each.labels[:, 0])
            parts.append([column[known] for column in (*signs_of(each.exchanges, encode), each.labels)])
            kinds += [(fold, version, talk.language == "zh")] * known.sum()
    *columns, labels = map(np.concatenate, zip(*parts, strict=True))
    (folds, versions, mandarin), found = np.transpose(kinds), np.zeros_like(labels)
    for fold in range(_FOLDS):
        network = _fitted(Signs(*columns), labels, np.flatnonzero(folds != fold), seed)
        found[folds == fold] = network.probabilities(Signs(*(column[folds == fold] for column in columns)))
    groups = {"English": (versions == 0) & (mandarin == 0), "Mandarin": (versions == 0) & (mandarin == 1)}
    for name, rows in (groups | {"misheard": versions == 1, "unpunctuated": versions == 2}).items():
        scores = f1_score(labels[rows], found[rows] > 0.5, average=None)
        print(f"F1, {name}:", ", ".join(f"{act} {score:.2f}" for act, score in zip(ACTS, scores, strict=True)))
    return _fitted(Signs(*columns), labels, np.arange(len(labels)), seed), Tagged(labels, found)


def _fitted(signs: Signs, labels: Floats, rows: np.ndarray, seed: int) -> ActNetwork:
    torch.manual_seed(seed)
    network, columns = ActNetwork(dropout=0.4), [torch.from_numpy(each) for each in (*signs, labels)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for _ in range(_STEPS):
        batch = torch.from_numpy(rows)[torch.randint(len(rows), [_BATCH])]
        *read, truth = (column[batch] for column in columns)
        optimiser.zero_grad()
        # The labels are a model's, and not always right.
        functional.binary_cross_entropy_with_logits(network(read), 0.01 + 0.98 * truth).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return network
