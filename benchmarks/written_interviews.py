"""Do the bundled estimates follow what the child does? On simulated interviews that no model was trained on.

python benchmarks/written_interviews.py

A language model wrote `interviews/`, without sight of the training exchanges. Each file has one examiner's turns, a
wordier version of them, and the replies of five children. None of these figures is an accuracy.
"""

import csv
from itertools import product
from pathlib import Path

import numpy as np

from asd_stream.offline.recipes.garbling import garbled, words_in
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.loading import load_score
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.storage.evidence import Evidence

ITEMS = ("OINF", "CONV", "INS", "ARSC")
CHILDREN = ("good", "monologue", "echoing", "minimal", "unrelated")
model, evidence, widths = load_score("bundled", 2), Evidence(), []


def expected(adult, child):
    turns = [turn for pair in zip(adult, child, strict=True) for turn in zip(("adult", "child"), pair, strict=True)]
    untimed = {"start_s": None, "end_s": None, "role_confidence": 1}
    estimator = Estimator(model, evidence)
    estimator.follow(
        exchanges_of([Utterance(id=at, role=role, text=text, **untimed) for at, (role, text) in enumerate(turns)])
    )
    items = estimator.estimate(Facts(age=12), None, final=True).items
    widths.extend(np.ptp(each.interval) + 1 for each in items.values())
    return np.array([items[name].expected if name in items else np.nan for name in ITEMS])


def show(name, values):
    print(f"{name:44}", *(f"{item} {value:5.2f} " for item, value in zip(ITEMS, values, strict=True)))


found, random = {}, np.random.default_rng(0)
files = sorted(Path(__file__).with_name("interviews").glob("*.tsv"))
for path, count, child in product(files, (20, 60), CHILDREN):
    with path.open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    vocabulary = [word for row in rows for word in words_in(" ".join(row.values()))]
    adult, wordier, replies = ([row[name] for row in rows[:count]] for name in ("examiner", "wordier", child))
    misheard = ([garbled(turn, 0.2, vocabulary, random) for turn in side] for side in (adult, replies))
    found[path.stem, count, child] = np.array(
        [expected(adult, replies), expected(wordier, replies), expected(*misheard)]
    )
    show(f"{path.stem}, {count}, {child}", found[path.stem, count, child][0])
for child in CHILDREN[1:]:
    rises = [each[0] - found[name, count, "good"][0] for (name, count, who), each in found.items() if who == child]
    show(f"The least rise over the good child: {child}", np.nanmin(rises, 0))
for row, change in ((1, "a wordier examiner"), (2, "20% word errors")):
    show(f"The greatest move: {change}", np.nanmax([abs(each[row] - each[0]) for each in found.values()], 0))
by_topic = [abs(found["en-home", *key][0] - found["en-outings", *key][0]) for key in product((20, 60), CHILDREN)]
show("The greatest move: another topic", np.nanmax(by_topic, 0))
print(f"The narrowest interval holds {min(widths)} codes.")
