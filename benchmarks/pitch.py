"""Hold each sentence's pitch level and range against Praat's. Needs `pip install praat-parselmouth`.

python benchmarks/pitch.py DATA/voices
"""

import csv
import sys
from pathlib import Path

import numpy as np
import parselmouth
import soundfile

from asd_stream.models.acoustics import PITCH, describe
from asd_stream.models.audio import RATE, to_samples


def level_and_range(track):
    low, median, high = np.percentile(12 * np.log2(track[track > 0]), [10, 50, 90])
    return median, high - low


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with (folder / "utterances.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))[7::20]  # One sentence of each speaker.
    spans = [(row["file"], to_samples(float(row["start_s"])), to_samples(float(row["end_s"]))) for row in rows]
    clips = [soundfile.read(folder / name, start=start, stop=stop, dtype="float32")[0] for name, start, stop in spans]
    praat = [parselmouth.Sound(clip, RATE).to_pitch(0.01, 75, 600).selected_array["frequency"] for clip in clips]
    ours = [describe(clip)[:, PITCH] for clip in clips]
    errors = np.abs(np.subtract(*([level_and_range(track) for track in tracks] for tracks in (ours, praat))))
    level, span = np.percentile(errors, [50, 90], axis=0).T.round(1)
    print(f"{len(clips)} sentences; semitones from Praat, median and 90th percentile: level {level}, range {span}")
