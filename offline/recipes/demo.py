"""Synthesise the demo from its script, and write each line's times back into the script. Needs `piper-tts`.

python -m asd_stream.offline.recipes.demo app/demo/interview.tsv
"""

import csv
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds

# Both are in the public domain. Played faster, the second has the pitch and formants of a young teenager.
VOICES = {
    "adult": ("en/en_US/john/medium/en_US-john-medium.onnx", 1.0),
    "child": ("en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", 1.2),
}


def load_voice(name: str) -> PiperVoice:
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (name, f"{name}.json")))


def speak(voice: PiperVoice, speed: float, text: str) -> Floats:
    sentences = []
    for sentence in voice.synthesize(text, SynthesisConfig(length_scale=speed)):
        audio = soxr.resample(sentence.audio_float_array, sentence.sample_rate * speed, RATE)
        first, *_, last = np.flatnonzero(np.abs(audio) > 0.02)
        sentences += [audio[first:last] * 0.06 / audio[first:last].std(), np.zeros(to_samples(0.22))]
    return np.concatenate(sentences[:-1], dtype=np.float32)


def main() -> None:
    script, random = Path(sys.argv[1]), np.random.default_rng(0)
    with script.open(encoding="utf-8", newline="") as table:
        lines = list(csv.DictReader(table, delimiter="\t"))
    voices = {role: (load_voice(name), speed) for role, (name, speed) in VOICES.items()}
    parts = [np.zeros(RATE, np.float32)]
    for line in lines:
        start = sum(map(len, parts))
        speech = speak(*voices[line["role"]], line["text"])
        line |= {"start_s": str(to_seconds(start)), "end_s": str(to_seconds(start + len(speech)))}
        parts += [speech, np.zeros(to_samples(random.uniform(0.45, 0.9)), np.float32)]
    audio = np.concatenate(parts)
    room = 0.0006 * random.standard_normal(len(audio))
    soundfile.write(script.with_suffix(".opus"), audio + room, RATE, "OPUS", format="OGG", compression_level=0.91)
    with script.open("w", encoding="utf-8", newline="") as table:
        writer = csv.DictWriter(table, lines[0], delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)


if __name__ == "__main__":
    main()
