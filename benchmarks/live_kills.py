"""Kill a microphone session at random moments. How much audio is lost, and does `finish` complete it?

python benchmarks/live_kills.py [--kills 20]

It records from the default microphone, so play some speech to it meanwhile. The audio is deleted afterwards.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

from asd_stream.streamer.storage.folder import SessionFolder

ASD_STREAM = [sys.executable, "-P", "-m", "asd_stream"]


def killed_after(seconds, out):
    """Returns how long the session had run."""
    command = [*ASD_STREAM, "--mic", "--json", "--asr-model", "tiny", "--language", "en", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert json.loads(process.stdout.readline())["type"] == "session_started"
        began = time.monotonic()
        time.sleep(seconds)
        process.kill()
        return time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    chance, losses, whole = random.Random(0), [], 0
    for _ in range(parser.parse_args().kills):
        with tempfile.TemporaryDirectory() as work:
            ran_s = killed_after(chance.uniform(0.5, 12), out := Path(work, "s"))
            kept_s, sent = soundfile.info(out / "audio.wav").duration, SessionFolder.open(out).read().utterances
            subprocess.run([*ASD_STREAM, "finish", out], capture_output=True)
            state = SessionFolder.open(out).read()
            same = [each.text for each in state.utterances[: len(sent)]] == [each.text for each in sent]
            whole += bool(same and state.ended and abs(state.ended.duration_s - kept_s) < 0.01)
            losses.append(ran_s - kept_s)
            print(f"At {ran_s:4.1f} s: {losses[-1]:.2f} s lost; {len(sent)} utterances, then {len(state.utterances)}")
    print(f"{whole} of {len(losses)} were finished. The most audio lost was {max(losses):.2f} s.")


if __name__ == "__main__":
    main()
