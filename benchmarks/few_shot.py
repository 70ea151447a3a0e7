"""Tell two real voices apart from a few seconds of each: the bundled encoder beside Resemblyzer.

python benchmarks/few_shot.py DATA/calls DATA/meetings

Recordings are cut into 1 s pieces in which one person speaks. For each pair of speakers in a recording, five
pieces each make the prototypes and the rest are labelled. Both encoders get the same 200 draws. The
interval is a bootstrap over pairs. Resemblyzer is needed for this alone:
`pip install librosa` and `pip install --no-deps resemblyzer`.
"""

import csv
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile
from resemblyzer import VoiceEncoder, normalize_volume

from asd_stream.models.audio import RATE, to_samples
from asd_stream.models.voice.model import VoiceModel

SHOTS, DRAWS, FEWEST = 5, 200, 7


def pieces_by_speaker(recording):
    audio, _ = soundfile.read(recording, dtype="float32")
    speaking = defaultdict(lambda: np.zeros(len(audio), bool))
    with recording.with_suffix(".tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            span = slice(to_samples(float(row["start_s"])), to_samples(float(row["end_s"])))
            speaking[row.get("speaker") or row["role"]][span] = True
    alone = sum(speaking.values()) == 1
    for mask in speaking.values():
        edges = np.flatnonzero(np.diff(mask & alone, prepend=False, append=False)).reshape(-1, 2)
        pieces = [audio[at : at + RATE] for start, end in edges for at in range(start, end - RATE + 1, RATE)]
        if len(pieces) >= FEWEST:
            yield pieces


def few_shot_f1(pair, seed):
    random, scores = np.random.default_rng(seed), []
    for _ in range(DRAWS):
        shuffled = [random.permutation(each) for each in pair]
        prototypes = np.stack([each[:SHOTS].mean(0) for each in shuffled])
        guesses = [np.linalg.norm(each[SHOTS:, None] - prototypes, axis=2).argmin(1) for each in shuffled]
        hits = [np.sum(guessed == speaker) for speaker, guessed in enumerate(guesses)]
        wrong = sum(map(len, guesses)) - sum(hits)
        scores.append(np.mean([2 * hit / max(1, 2 * hit + wrong) for hit in hits]))
    return np.mean(scores)


def main():
    ours, theirs = VoiceModel(), VoiceEncoder("cpu", verbose=False)
    encoders = [
        lambda piece: ours.hear([ours.frames(piece).mean(0)]).embeddings[0],
        lambda piece: theirs.embed_utterance(normalize_volume(piece, -30, increase_only=True)),
    ]
    scores = defaultdict(list)
    for folder in map(Path, sys.argv[1:]):
        for recording in sorted(folder.glob("*.opus")):
            speakers = [
                [np.stack(list(map(encode, each))) for encode in encoders] for each in pieces_by_speaker(recording)
            ]
            for first, second in combinations(speakers, 2):
                row = [few_shot_f1(pair, seed=len(scores["all"])) for pair in zip(first, second, strict=True)]
                scores[folder.name].append(row)
                scores["all"].append(row)
    for name, rows in scores.items():
        gains = np.subtract(*np.transpose(rows))
        low, high = np.percentile(np.random.default_rng(0).choice(gains, (5000, len(gains))).mean(1), [2.5, 97.5])
        mine, peer = np.mean(rows, 0)
        print(
            f"{name}: {len(rows)} pairs, ours {mine:.3f}, Resemblyzer {peer:.3f}, gain {low:+.3f} to {high:+.3f} (95%)"
        )


if __name__ == "__main__":
    main()
