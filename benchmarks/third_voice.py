"""Add a minute of a third voice to ten dyads, and see how much of it is labelled `other`.

python benchmarks/third_voice.py DATA/dyads WORK

The third voice is the adult of another dyad, and so was never trained on. From 30 s on, it says two sentences in
each pause until it has had a minute. It brings its own recording's room and noise, which makes it easier
to tell apart than a parent in the same room. WORK gets the simulated recordings and their sessions.
"""

import csv
import sys
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
import soundfile

import asd_stream
from asd_stream.models.audio import RATE, to_samples


def read(recording):
    with recording.with_suffix(".tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    spans = [(to_samples(float(row["start_s"])), to_samples(float(row["end_s"])), row["role"]) for row in rows]
    return soundfile.read(recording, dtype="float32")[0], spans


def with_third_voice(recording, donor):
    """The new audio, and the spans of the third voice in seconds."""
    (audio, spans), (other, other_spans) = read(recording), read(donor)
    clear = zip(other_spans, other_spans[1:], other_spans[2:], strict=False)
    lines = cycle(
        [
            other[at:to]
            for before, (at, to, role), after in clear
            if role == "adult" and before[1] < at and to < after[0]
        ]
    )
    pauses = [(one[1] + two[0]) // 2 for one, two in pairwise(spans) if one[1] > 30 * RATE and two[0] > one[1]]
    parts, added, done = [], [], 0
    for at in pauses:
        if sum(end - start for start, end in added) < 60:
            parts.append(audio[done:at])
            start, done = sum(map(len, parts)) / RATE, at
            parts += [next(lines) * audio.std() / other.std() for _ in range(2)]
            added.append((start, sum(map(len, parts)) / RATE))
    return np.concatenate([*parts, audio[done:]]), added


def share_of_other(utterances, spans):
    """Of the speech found inside these spans."""
    seconds = {True: 0.0, False: 0.0}
    for each in utterances:
        seconds[each.role == "other"] += sum(
            max(0, min(end, each.end_s) - max(start, each.start_s)) for start, end in spans
        )
    return seconds[True] / sum(seconds.values())


def main():
    recordings, work = sorted(Path(sys.argv[1]).glob("*.opus")), Path(sys.argv[2])
    work.mkdir(parents=True)
    shares = []
    for recording, donor in zip(recordings[::2], recordings[1::2][::-1], strict=True):
        audio, added = with_third_voice(recording, donor)
        soundfile.write(path := work / f"{recording.stem}.wav", audio, RATE, "FLOAT")
        result = asd_stream.analyse(path, out=work / recording.stem, language="en", asr_model="tiny")
        shares.append(share_of_other(result.utterances, added))
        print(f"{recording.stem} with the adult of {donor.stem}: {shares[-1]:.0%} other", flush=True)
    print(f"mean {np.mean(shares):.1%}")


if __name__ == "__main__":
    main()
