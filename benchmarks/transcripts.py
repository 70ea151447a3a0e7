"""How fast does batch take text-only transcripts? On simulated CHAT files, whose words are drawn at random.

python benchmarks/transcripts.py [--transcripts 200] [--scored 10]
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from asd_stream.live import DEMO
from asd_stream.models.score.bert import Bert
from asd_stream.offline.batch.planning import plan
from asd_stream.offline.batch.running import run_jobs
from asd_stream.offline.formats.reading import ReadOptions
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.settings import load_settings

UTTERANCES = 500
HEAD = """@UTF8
@Begin
@Languages:\teng
@Participants:\tCHI Target_Child, INV Investigator
@ID:\teng|simulated|CHI|13;00.||||Target_Child|||
@ID:\teng|simulated|INV|||||Investigator|||
"""


def simulated(seed: int, vocabulary: list[str]) -> str:
    """The two take turns, which gives the most exchanges and so the most work for BERT."""
    chance, lines = random.Random(seed), []
    for number in range(UTTERANCES):
        words = chance.choices(vocabulary, k=chance.randint(2, 12))
        disfluency = chance.choices(["", "&-um ", f"{words[0]} [/] "], [8, 1, 1])[0]
        speaker, end = ("CHI", ".") if number % 2 else ("INV", chance.choice(".?"))
        bullet = f"\x15{4000 * number}_{4000 * number + 3000}\x15"
        lines.append(f"*{speaker}:\t{disfluency}{' '.join(words)} {end} {bullet}\n")
    return f"{HEAD}{''.join(lines)}@End\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=200)
    parser.add_argument("--scored", type=int, default=10, help="how many of them also get estimates")
    options = parser.parse_args()
    with DEMO.with_suffix(".tsv").open(encoding="utf-8") as table:
        vocabulary = [word for row in csv.DictReader(table, delimiter="\t") for word in word_forms(row["text"])]
    with tempfile.TemporaryDirectory() as scratch:
        paths, study = [Path(scratch, f"{seed:03}.cha") for seed in range(options.transcripts)], Path(scratch, "study")
        for seed, path in enumerate(paths):
            path.write_text(simulated(seed, vocabulary), encoding="utf-8")
        command = [sys.executable, "-P", "-m", "asd_stream", "batch", scratch, "--out", study, "--measures-only"]
        for what in ("Measures, from start to exit", "The same command again"):
            began = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            print(f"{what}: {time.perf_counter() - began:.1f} s for {len(paths)} transcripts")

        in_bert, encode = [], Bert.encode

        def timed(bert, passages):
            began, vectors = time.perf_counter(), encode(bert, passages)
            in_bert.append(time.perf_counter() - began)
            return vectors

        Bert.encode = timed
        for chosen in (paths[-1:], paths[: options.scored]):  # The first loads the model.
            in_bert.clear()
            began = time.perf_counter()
            run_jobs(plan(chosen, Facts(), ReadOptions()), study, load_settings())
        spent = time.perf_counter() - began
        print(f"Estimates: {spent / options.scored:.2f} s a transcript")
        print(f"In BERT: {sum(in_bert) / spent:.0%} of that, in {len(in_bert)} calls")


if __name__ == "__main__":
    main()
