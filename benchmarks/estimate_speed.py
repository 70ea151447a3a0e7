"""Time one live update, and `train` on a large simulated cohort whose features are cached.

python benchmarks/estimate_speed.py prepare DATA WORK    88 session folders of 300 exchanges (2 GB); DATA has voices/
python benchmarks/estimate_speed.py train WORK
python benchmarks/estimate_speed.py live WORK
"""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from cohorts import Voices, simulate

from asd_stream.models.checkpoints import converted
from asd_stream.models.score.bert import Bert
from asd_stream.models.score.calibration import ITEMS
from asd_stream.models.score.model import read_tagger
from asd_stream.streamer.conversation.turns import Exchange, exchanges_of
from asd_stream.streamer.events.capture import SessionEnded, SessionStarted
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Language
from asd_stream.streamer.loading import load_score
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.scoring.features import acts_of
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.files import write_csv
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.store import SessionStore

EXCHANGES, DISTINCT = 300, 30  # A session's exchanges recur, which spares BERT here and saves nothing in training.
TIMED = 20


def prepare(data, work):
    bert, tagger = Bert(converted(load_settings().training.bert), threads=2), read_tagger(threads=2)
    rng, labels = np.random.default_rng(0), []
    for index, session in enumerate(
        simulate("words", Voices(data / "voices"), seed=0, exchanges=DISTINCT, correlation=0.7)
    ):
        folder, facts = SessionFolder.create(work / "sessions" / f"P{index}"), Facts(age=rng.integers(10, 20))
        with SessionStore(folder) as store:
            log, evidence = store.log, store.evidence
            log.append(SessionStarted(source="samples", name="simulated", facts=facts))
            log.append(Language(code="en"))
            for id_ in range(2 * EXCHANGES):
                place, times = id_ % (2 * DISTINCT), {"start_s": 5 * id_ + rng.random(), "end_s": 5 * id_ + 4}
                log.append(session.utterances[place].model_copy(update={"id": id_, **times}))
                evidence.put_descriptors(id_, session.descriptors[place])
            log.append(SessionEnded(duration_s=10 * EXCHANGES))
            evidence.lexical(bert, [exchange.texts for exchange in exchanges_of(session.utterances)])
            acts_of(exchanges_of(session.utterances), tagger, evidence)
        labels.append([f"P{index}", rng.choice(["f", "m"]), *session.codes.astype(int).tolist()])
    write_csv(work / "scores.csv", ["participant", "sex", *ITEMS], labels)


def train(work):
    shutil.rmtree(work / "model", ignore_errors=True)
    began = time.perf_counter()
    arguments = ["train", work / "sessions", "--labels", work / "scores.csv", "--out", work / "model"]
    subprocess.run([sys.executable, "-P", "-m", "asd_stream", *arguments], check=True)
    print(f"The whole command, with its 26 fits and its report: {time.perf_counter() - began:.0f} s")


def live(work):
    """From an exchange's close to its estimate. BERT has never met a timed exchange."""
    folder = SessionFolder.open(work / "sessions" / "P0")
    exchanges = exchanges_of(folder.read().utterances)
    for name in ("bundled", str(work / "model")):
        with closing(folder.open_evidence()) as evidence:
            estimator = Estimator(load_score(name, 2), evidence)
            for count in (10, 1000):
                estimator.follow(earlier := (exchanges * 4)[: count - 1])
                spent = []
                for each in exchanges[:TIMED]:
                    reply = each.child[0].model_copy(update={"text": f"{each.child[0].text} {time.time_ns()}"})
                    began = time.perf_counter()
                    estimator.follow([*earlier, Exchange(each.adult, (reply,))])
                    estimate = estimator.estimate(Facts(age=13), None, final=False)
                    spent.append(1000 * (time.perf_counter() - began))
                    assert estimate.items, estimate.reason
                print(f"{name}, exchange {count}: median {np.median(spent):.0f} ms, longest {max(spent):.0f} ms")


if __name__ == "__main__":
    {"prepare": prepare, "train": train, "live": live}[sys.argv[1]](*map(Path, sys.argv[2:]))
