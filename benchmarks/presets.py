"""Compare the presets on files: speed, word errors by age group, and character errors in Mandarin.

python benchmarks/presets.py DATA [--every 2] [--presets light default accurate]

DATA holds dyads/, with the ages in index.txt, and mandarin/. A word belongs to the reference utterance nearest in time.
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import jiwer
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

import asd_stream

tidy = EnglishTextNormalizer({})


def rows_of(path):
    with path.open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def analysed(recording, **options):
    with tempfile.TemporaryDirectory() as work:
        return asd_stream.analyse(recording, out=work, **options).utterances


def by_role(rows, utterances):
    """For each role, what was said and what was heard."""
    heard = defaultdict(str)
    for word in (word for each in utterances for word in each.words):
        at_s = (word.start_s + word.end_s) / 2
        nearest = min(rows, key=lambda row: max(float(row["start_s"]) - at_s, at_s - float(row["end_s"])))
        heard[nearest["role"]] += word.text
    for role in ("child", "adult"):
        yield role, " ".join(tidy(row["text"]) for row in rows if row["role"] == role), tidy(heard[role])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth dyad")
    parser.add_argument("--presets", nargs="+", default=["light", "default", "accurate"])
    options = parser.parse_args()
    dyads, clips = rows_of(options.data / "dyads/index.txt")[:: options.every], options.data / "mandarin"
    for preset in options.presets:
        rows = rows_of(clips / "text.tsv")
        heard = ["".join(each.text for each in analysed(clips / row["file"], config=preset)) for row in rows]
        errors = jiwer.cer([row["text"] for row in rows], ["".join(filter(str.isalnum, text)) for text in heard])
        analysed(clips / rows[0]["file"], config=preset, language="en")  # Loads the models for these settings.
        groups, began = defaultdict(list), time.perf_counter()
        for dyad in dyads:
            recording, age = options.data / f"dyads/{dyad['name']}.opus", int(dyad["child_age"])
            utterances = analysed(recording, config=preset, language="en")
            for role, *pair in by_role(rows_of(recording.with_suffix(".tsv")), utterances):
                band = "6 to 7" if age < 8 else "8 to 11" if age < 12 else "12 to 15"
                groups["adults" if role == "adult" else band].append(pair)
        speed = sum(float(dyad["seconds"]) for dyad in dyads) / (time.perf_counter() - began)
        rates = (f"{name} {jiwer.wer(*map(list, zip(*pairs, strict=True))):.1%}" for name, pairs in groups.items())
        print(f"{preset}: {speed:.1f} times real time; WER {', '.join(rates)}; Mandarin CER {errors:.1%}", flush=True)


if __name__ == "__main__":
    main()
