"""asd-stream, with every stage, beside stock faster-whisper transcribing alone, with the same model.

python benchmarks/speed.py DATA/dyads/dyad03.opus DATA/dyads/dyad10.opus [--only live|batch] [--config PRESET]

Each recording has its reference beside it: a .tsv with start_s, end_s and text. The live part plays them in real
time. Our live CPU includes start-up and the stock model's does not; neither throughput does.
"""

import argparse
import cProfile
import csv
import json
import os
import pstats
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command line does.

import jiwer
import numpy as np
import roles
from faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio
from faster_whisper.vad import VadOptions, get_speech_timestamps
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

import asd_stream
from asd_stream.models.asr.whisper_checkpoint import whisper_checkpoint
from asd_stream.models.audio import RATE, to_samples
from asd_stream.streamer.settings import load_settings

STAGES = {
    "decoding the file": ("sources.py", "read"),
    "speech detection": ("vad.py", "push"),
    "speaker changes and x-vectors": ("cutting.py", "push"),
    "prototypes and roles": ("labelling.py", "relabel"),
    "openSMILE": ("acoustics.py", "describe"),
    "BERT and the fusion model": ("estimator.py", "follow"),
    "waiting for Whisper": ("scheduling.py", "_wait"),
}


def reference(recording):
    with recording.with_suffix(".tsv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def word_error_rate(recordings, transcripts):
    tidy = EnglishTextNormalizer({})
    truth = [" ".join(tidy(row["text"]) for row in reference(each)) for each in recordings]
    return 100 * jiwer.wer(truth, [" ".join(map(tidy, texts)) for texts in transcripts])


def live_figures(recordings, runs, cpu_s, audio_s):
    """Each run is rows of start, end, text and the time at which the text was ready."""
    delays = []
    for recording, rows in zip(recordings, runs, strict=True):
        for end_s in (float(row["end_s"]) for row in reference(recording)):
            ready = [at for start, end, text, at, *_ in rows if text.strip() and start + 0.1 < end_s < end + 0.5]
            delays += [min(ready) - end_s] if ready else []
    p50, p95 = np.percentile(delays, [50, 95])
    wer = word_error_rate(recordings, [[row[2] for row in rows] for rows in runs])
    return {"delay p50, s": p50, "delay p95, s": p95, "CPU s for each s": cpu_s / audio_s, "WER, %": wer}


def stock_live(model, recording):
    """Cut at pauses of 0.4 s and transcribe each piece. The clock is worked out, not waited for."""
    audio, free_at, rows = decode_audio(str(recording)), 0, []
    cuts = VadOptions(min_silence_duration_ms=400, speech_pad_ms=100, max_speech_duration_s=28)
    for piece in get_speech_timestamps(audio, cuts):
        start, end, began = piece["start"], piece["end"], time.perf_counter()
        text = " ".join(each.text for each in model.transcribe(audio[start:end], language="en")[0])
        free_at = max(free_at, end / RATE + 0.3) + time.perf_counter() - began
        rows.append((start / RATE, end / RATE, text, free_at))
    return rows


def our_live(recording, config, work):
    options = ["--file", recording, "--speed", "1", "--language", "en", "--json", "--config", config]
    command = [sys.executable, "-P", "-m", "asd_stream", *options, "--out", work / f"live-{recording.stem}"]
    rows = {}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        for event in map(json.loads, run.stdout):
            if event["type"] == "session_started":
                began = time.perf_counter()
            elif event["type"] == "utterance":
                row = (event["start_s"], event["end_s"], event["text"], time.perf_counter() - began, event["role"])
                rows.setdefault(event["id"], row)
    return list(rows.values())


def split_f1(recording, rows):
    spans = roles.reference(recording)
    sent = [(role, slice(to_samples(start), to_samples(end))) for start, end, _, _, role in rows]
    return max(roles.f1_both_ways(roles.covered(sent, max(span.stop for _, span in spans)), spans))


def batch_figures(recordings, transcribe, audio_s):
    began = time.perf_counter()
    transcripts = list(map(transcribe, recordings))
    speed = audio_s / (time.perf_counter() - began)
    return {"times real time": speed, "WER, %": word_error_rate(recordings, transcripts)}


def show(title, ours, stock):
    print(f"{title:24}{'ours':>8}{'stock':>8}{'ratio':>8}")
    for name in ours:
        print(f"  {name:22}{ours[name]:8.2f}{stock[name]:8.2f}{ours[name] / stock[name]:8.2f}", flush=True)


def show_stages(profile):
    spent = {(Path(file).name, name): row[3] for (file, _, name), row in pstats.Stats(profile).stats.items()}
    print("Shares of the engine's thread, on the first recording. Whisper runs beside it.")
    for stage, function in STAGES.items():
        print(f"  {stage:32}{spent[function] / spent['api.py', 'analyse']:4.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--only", choices=("live", "batch"))
    parser.add_argument("--config", default="default")
    options = parser.parse_args()
    recordings = options.recordings
    audio_s = sum(len(decode_audio(str(each))) for each in recordings) / RATE
    folder = whisper_checkpoint(load_settings(options.config).asr.model).folder
    model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=os.cpu_count())
    list(model.transcribe(decode_audio(str(recordings[0]))[: 6 * RATE], language="en")[0])

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)

        def our_batch(recording):
            result = asd_stream.analyse(recording, out=tempfile.mkdtemp(dir=work), language="en", config=options.config)
            return [each.text for each in result.utterances]

        def stock_batch(recording):
            return [each.text for each in BatchedInferencePipeline(model).transcribe(str(recording), language="en")[0]]

        if options.only != "live":
            asd_stream.Stream(language="en", config=options.config).finish()  # Loads the models.
            show("Batch", *(batch_figures(recordings, each, audio_s) for each in (our_batch, stock_batch)))
            with cProfile.Profile() as profile:
                our_batch(recordings[0])
            show_stages(profile)
        if options.only != "batch":
            before = time.process_time()
            runs = [stock_live(model, each) for each in recordings]
            stock = live_figures(recordings, runs, time.process_time() - before, audio_s)
            before = sum(os.times()[2:4])
            runs = [our_live(each, options.config, work) for each in recordings]
            show("Live", live_figures(recordings, runs, sum(os.times()[2:4]) - before, audio_s), stock)
            print(f"Split F1 of the roles as first sent: {np.mean(list(map(split_f1, recordings, runs))):.3f}")


if __name__ == "__main__":
    main()
