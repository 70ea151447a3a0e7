"""Write the simulated recordings on which ways of transcribing are compared. Needs `piper-tts`.

python benchmarks/tuning_set.py DATA OUT

`OUT/read/` has conversations of training speakers, whose sentences are unrelated. `OUT/told/` has `tuning_script.tsv`
in synthetic voices and noisy rooms: stories with pauses at each `|`, echoes and repetitions, where context matters.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import soundfile

from asd_stream.models.audio import RATE, to_samples
from asd_stream.offline.recipes import demo, rooms
from asd_stream.offline.recipes.conversations import Scene, Simulator

CHILDREN = ("en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", demo.VOICES["adult"][0])


def save(path, audio, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path.with_suffix(".opus"), audio / np.abs(audio).max() / 2, RATE, "OPUS", format="OGG")
    lines = [f"{start / RATE:.3f}\t{end / RATE:.3f}\t{role}\t{text}\n" for start, end, role, text in rows]
    path.with_suffix(".tsv").write_text("start_s\tend_s\trole\ttext\n" + "".join(lines), encoding="utf-8")


def told(seed):
    random, parts, rows = np.random.default_rng(seed), [np.zeros(RATE, np.float32)], []
    child = demo.load_voice(CHILDREN[seed % 2]), (1.35, 1.6)[seed % 2]
    voices = {"adult": (demo.load_voice(CHILDREN[1 - seed % 2]), 1), "child": child}
    with Path(__file__).with_name("tuning_script.tsv").open(encoding="utf-8") as script:
        for line in csv.DictReader(script, delimiter="\t"):
            start = sum(map(len, parts))
            for phrase in line["text"].split(" | "):
                pause = np.zeros(to_samples(random.uniform(0.1, 1)), np.float32)
                parts += [demo.speak(*voices[line["role"]], phrase), pause]
            rows.append((start, sum(map(len, parts[:-1])), line["role"], line["text"].replace(" | ", " ")))
            parts.append(np.zeros(to_samples(random.exponential(0.6)), np.float32))
    audio = rooms.reverberated(np.concatenate(parts), 0.5, random.uniform(3, 8), random)
    noise = rooms.equalised(random.standard_normal(len(audio), np.float32), np.linspace(0, -25, 257))
    return audio + noise / noise.std() * 0.06 * 10 ** (-random.uniform(12, 20) / 20), rows


def main():
    data, out = map(Path, sys.argv[1:])
    simulator = Simulator(data, "tuning")
    for seed in range(10):
        scene = Scene(short_replies=0, liveliness=0.3, one_microphone=False, noise_db=-18 - seed)
        talk = simulator.conversation(seed, scene)
        rows = [(line.start, line.end, ("adult", "child")[line.speaker], line.text) for line in talk.lines]
        save(out / "read" / f"read{seed}", talk.audio, rows)
    for seed in range(3):
        save(out / "told" / f"told{seed}", *told(seed))


if __name__ == "__main__":
    main()
