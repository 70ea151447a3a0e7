"""Kill a batch at random moments. Does the same command then finish it, with the results of an unbroken run?

python benchmarks/batch_kills.py [--kills 20]
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from asd_stream.live import DEMO
from asd_stream.streamer.storage.folder import SessionFolder


def results(study: Path) -> dict[str, bytes]:
    return {str(path.relative_to(study)): path.read_bytes() for path in sorted(study.rglob("*.csv"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, chance, good = parser.parse_args().kills, random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        manifest, study, older = Path(scratch, "manifest.csv"), Path(scratch, "study"), Path(scratch, "older")
        command = [sys.executable, "-P", "-m", "asd_stream", "batch", manifest, "--out", study]
        command += ["--asr-model", "tiny", "--language", "en", "--age", "13"]
        transcript = DEMO.with_suffix(".tsv")
        manifest.write_text(f"file,transcript,start,end\n{DEMO},,0,6\n,{transcript},0,60\n", encoding="utf-8")
        subprocess.run(command, check=True, capture_output=True)
        shutil.copytree(study, older)
        # Two sessions are now made again in place of old ones, and two are new.
        rows = f"{DEMO},,0,20\n,{transcript},0,160\n{DEMO},,30,50\n{DEMO},{transcript},50,90\n"
        manifest.write_text(f"file,transcript,start,end\n{rows}", encoding="utf-8")
        began = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        length_s, unbroken, made = time.monotonic() - began, results(study), 0
        while made < kills:
            shutil.rmtree(study)
            shutil.copytree(older, study)
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            try:
                process.wait(at_s := chance.uniform(0, length_s))
                continue  # It ended before the kill.
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            whole = [SessionFolder.open(path.parent).read().ended for path in study.glob("*/session.json")]
            same = not subprocess.run(command, capture_output=True).returncode and results(study) == unbroken
            made, good = made + 1, good + (same and all(whole))
            print(f"Killed at {at_s:4.1f} s: {len(whole)} folders open; then {'the same' if same else 'DIFFERENT'}")
    print(f"{good} of {kills} finished with the results of an unbroken run.")


if __name__ == "__main__":
    main()
