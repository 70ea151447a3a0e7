"""Hold the act tagger against the dialogue acts that linguists gave to real phone conversations between adults.

python benchmarks/dialogue_acts.py DATA/acts

Each turn is tagged as the reply to the one before. It is a question if any of its utterances is one, and minimal if all
are. For the AUC, each reply of five words or more is set against one such from another conversation.
"""

import csv
import sys
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from asd_stream.models.score.acts import ACTS
from asd_stream.models.score.model import read_tagger
from asd_stream.offline.recipes.garbling import unpunctuated, words_in
from asd_stream.streamer.storage.evidence import Evidence

QUESTIONS, MINIMAL = {"qy", "qw", "qo", "qy^d"}, {"b", "bk", "ny", "nn", "aa"}
tagger = read_tagger(threads=2)
tag = partial(tagger, encode=partial(Evidence().lexical, tagger.encoder))


def turns_of(path):
    with path.open(encoding="utf-8") as table:
        for _, group in groupby(csv.DictReader(table, delimiter="\t"), lambda row: row["speaker"]):
            rows = list(group)
            yield " ".join(row["text"] for row in rows), {row["act"] for row in rows}


def tagged(talks, act):
    """Each speaker takes the child's place in turn."""
    found = []
    for exchanges in talks:
        found.append(np.zeros(len(exchanges)))
        for side in (0, 1):
            found[-1][side::2] = tag(exchanges[side::2])[:, ACTS.index(act)]
    return np.concatenate(found)


talks = [list(turns_of(path)) for path in sorted(Path(sys.argv[1]).glob("*.tsv"))]
acts = [acts for turns in talks for _, acts in turns[1:]]
truths = {"question": [bool(each & QUESTIONS) for each in acts], "minimal": [each <= MINIMAL for each in acts]}
print(f"{len(acts)} turns:", {name: sum(truth) for name, truth in truths.items()})
for name, style in (("With punctuation", str), ("Without", unpunctuated)):
    real = [list(pairwise(style(text) for text, _ in turns)) for turns in talks]
    scores = [f"{act} F1 {f1_score(truth, tagged(real, act) > 0.5):.2f}" for act, truth in truths.items()]
    random, moved = np.random.default_rng(0), []
    for at, exchanges in enumerate(real):
        elsewhere = [reply for _, reply in real[at - 1] if len(words_in(reply)) >= 5]
        moved.append(
            [(turn, random.choice(elsewhere) if len(words_in(reply)) >= 5 else reply) for turn, reply in exchanges]
        )
    lengths = np.array([[len(words_in(turn)) for turn in pair] for exchanges in real for pair in exchanges])
    relevant = np.array([tagged(real, "relevant"), tagged(moved, "relevant")])
    for which, kept in (("", lengths[:, 1] >= 5), (" after a turn of five words or more", lengths.min(1) >= 5)):
        auc = roc_auc_score(np.repeat([1, 0], kept.sum()), relevant[:, kept].ravel())
        scores.append(f"AUC{which} {auc:.2f} (n {kept.sum()})")
    print(f"{name}:", ", ".join(scores))
