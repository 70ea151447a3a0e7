"""Time review in Chromium on a simulated session of 60 minutes and 1,500 utterances.

python benchmarks/review_speed.py FOLDER    makes the session in FOLDER, unless it is there, and times a copy
python benchmarks/review_speed.py FOLDER RECORDING    also times how soon the end of that recording can be heard
"""

import csv
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from asd_stream.live import DEMO

UTTERANCES, EACH_S = 1_500, 2.4

# Press a key, and give the milliseconds until a frame shows both the new text and new measures.
CORRECT = """async (key) => {
  const seen = () => ["[aria-current]", "#measures"].map((each) => document.querySelector(each)?.textContent);
  const [before, began] = [seen(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  while (seen().some((now, at) => now === before[at])) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}"""


def simulate(path: Path) -> None:
    """As a live session logs it: levels twice a second, and measures and estimates as they change."""
    from asd_stream.models.acoustics import describe
    from asd_stream.streamer.analysis import Analysis
    from asd_stream.streamer.events.capture import Level, SessionEnded, SessionStarted
    from asd_stream.streamer.events.commands import Marked
    from asd_stream.streamer.events.facts import Facts
    from asd_stream.streamer.events.transcript import Utterance, Word
    from asd_stream.streamer.loading import load_score
    from asd_stream.streamer.speakers.voice_print import VoicePrint
    from asd_stream.streamer.storage.folder import SessionFolder
    from asd_stream.streamer.storage.store import SessionStore

    with DEMO.with_suffix(".tsv").open(encoding="utf-8") as table:
        vocabulary = [word for row in csv.DictReader(table, delimiter="\t") for word in row["text"].split()]
    audio = soundfile.read(DEMO, dtype="float32", start=16_000, frames=32_000)[0]
    frames, random = describe(audio), np.random.default_rng(0)
    voices, folder, costs = random.normal(size=(2, 160)), SessionFolder.create(path), []
    with SessionStore(folder) as store:
        log, evidence = store.log, store.evidence
        log.append(SessionStarted(source="microphone", name="Simulated", facts=Facts(age=13, first_speaker="adult")))
        analysis = Analysis(log, evidence)
        analysis.use_models(load_score("bundled", 1))
        for at in range(UTTERANCES):
            start_s = round(at * EACH_S, 1)
            for tick in range(int(2 * start_s), int(2 * (start_s + EACH_S))):
                log.append(Level(at_s=tick / 2, peak_db=-20, lag_s=0.5))
            if at % 150 == 0:
                analysis.correct(Marked(kind="activity", text=f"Activity {at // 150 + 1}", start_s=start_s))
            first, count = random.integers(len(vocabulary) - 12), random.integers(2, 12)
            edges = np.linspace(start_s, start_s + 2, count + 1).round(2)
            words = [
                Word(text=f" {text}", start_s=edges[k], end_s=edges[k + 1], probability=round(random.beta(4, 1), 2))
                for k, text in enumerate(vocabulary[first : first + count])
            ]
            heard = {"start_s": start_s, "end_s": start_s + 2, "text": "".join(word.text for word in words).strip()}
            embedding = (voices[at % 2] + 0.5 * random.normal(size=160)).astype(np.float32)
            voice = VoicePrint(embedding / np.linalg.norm(embedding), 2, True, 20 - 9 * (at % 2))
            evidence.put_descriptors(at + 1, frames)
            began = time.process_time()
            analysis.hear(Utterance(id=at + 1, role="other", role_confidence=0, words=words, **heard), voice)
            costs.append(1000 * (time.process_time() - began))
        analysis.finish()
        log.append(SessionEnded(duration_s=UTTERANCES * EACH_S))
        store.write_views()
    print(f"roles, measures and estimate, CPU ms an utterance: first 100 {np.mean(costs[:100]):.1f}, ", end="")
    print(f"last 100 {np.mean(costs[-100:]):.1f}; log {folder.events.stat().st_size / 1e6:.1f} MB")


def review(path: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        command = [sys.executable, "-P", "-m", "asd_stream", "review", str(path)]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
        try:
            url = process.stderr.readline().split()[-1]
            print(f"command to address: {time.perf_counter() - began:.2f} s")
            began = time.perf_counter()
            page.goto(url, wait_until="commit")
            page.wait_for_function(f"() => document.querySelectorAll('.utterance').length === {UTTERANCES}")
            page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
            print(f"address to the whole page: {time.perf_counter() - began:.2f} s")
            for stage in ("while the score model loads", "afterwards"):
                delays = []
                for key in ["o", "m", "Delete"] * 4:  # At the session's start, where a correction costs most.
                    page.keyboard.press("ArrowDown")
                    page.wait_for_timeout(400)
                    delays.append(page.evaluate(CORRECT, key) / 1000)
                began = time.perf_counter()
                page.locator("#estimate-status", has_text="Final").wait_for(timeout=300_000)
                print(f"correction, {stage}: median {median(delays):.2f} s, most {max(delays):.2f} s; ", end="")
                print(f"estimates stale for {time.perf_counter() - began:.1f} s more")
        finally:
            process.kill()
            process.wait()


def hear_end(recording: Path, scratch: Path) -> None:
    from asd_stream.streamer.audio.sources import Span
    from asd_stream.streamer.storage.folder import SessionFolder
    from asd_stream.streamer.storage.info import RecordingPart
    from asd_stream.streamer.storage.session_audio import SessionAudio

    folder = SessionFolder.create(scratch / "audio")
    folder.update_info(audio=[RecordingPart.of(Span(recording))])
    began = time.perf_counter()
    with closing(SessionAudio(folder, folder.read())) as audio:
        audio.read(audio.size - 2, audio.size)
        print(f"the end of {recording.name} can be heard after {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    if not (made := Path(sys.argv[1])).exists():
        simulate(made)
    with tempfile.TemporaryDirectory() as scratch:
        review(shutil.copytree(made, Path(scratch, "session")))
        if sys.argv[2:]:
            hear_end(Path(sys.argv[2]), Path(scratch))
