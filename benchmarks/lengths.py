"""Time each command, and the Python API, on recordings of several lengths.

python benchmarks/lengths.py DATA/dyads/dyad18.opus 0.083 6 60 [--asr-model tiny] [--only=--file]

The lengths are in minutes. The recording is repeated to fill them, so a long one is simulated. Unix only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

ASD_STREAM = [sys.executable, "-P", "-m", "asd_stream"]
PUSH = """
import sys, asd_stream, soundfile
stream = asd_stream.Stream(language="en", age=13, asr_model=sys.argv[1])
for block in soundfile.blocks("audio.flac", 1600):
    stream.push(block)
stream.finish()
"""


def commands(model):
    options = ["--language", "en", "--age", "13", "--participant", "P1", "--asr-model", model]
    ours = {
        "--file": ["--file", "audio.flac", "--out", "s", *options],
        "export": ["export", "s", "--format", "chat,elan,textgrid,salt,rttm,vtt,csv,xlsx", "--out", "exports"],
        "report": ["report", "s", "--transcript", "--out", "report.html"],
        "compare": ["compare", "s", "exports/s.csv"],
        "rescore": ["rescore", "s", "--score-model", "bundled"],
        "play": ["play", "s", "--speed", "100000"],
        "batch, a transcript": ["batch", "exports/s.cha", "--out", "study"],
        "enroll": ["enroll", "audio.flac", "--out", "voice.json"],
        "forget": ["forget", "P1", ".", "--yes"],
    }
    return {name: [*ASD_STREAM, *each] for name, each in ours.items()} | {"Stream": [sys.executable, "-c", PUSH, model]}


def measured(command, work):
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    figures = f"{time.perf_counter() - began:7.1f} s {used.ru_utime + used.ru_stime:7.1f} CPU s {megabytes:6.0f} MB"
    return figures + "  FAILED" * bool(status)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recording", type=Path)
    parser.add_argument("minutes", nargs="+", type=float)
    parser.add_argument("--asr-model", default="small")
    parser.add_argument("--only", type=lambda names: names.split(";"), help="names, with ; between them")
    options = parser.parse_args()
    audio, rate = soundfile.read(options.recording, dtype="int16")
    for minutes in options.minutes:
        with tempfile.TemporaryDirectory() as work:
            with soundfile.SoundFile(Path(work, "audio.flac"), "w", rate, 1) as file:
                while (left := round(minutes * 60 * rate) - file.frames) > 0:
                    file.write(audio[:left])
            for name, command in commands(options.asr_model).items():
                if name in (options.only or [name]):
                    print(f"{minutes:6g} min  {name:20}{measured(command, work)}", flush=True)


if __name__ == "__main__":
    main()
