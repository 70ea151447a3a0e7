"""asd-stream, with every stage, beside stock faster-whisper transcribing alone, in one run.

python benchmarks/speed.py DATA/dyads/dyad03.opus DATA/dyads/dyad10.opus [--only live|batch] [--ways default parakeet]

Each recording has its reference beside it: a .tsv with start_s, end_s and text. The live part plays them in real
time. Our live CPU includes start-up and the stock model's does not; neither throughput does. A way is a preset, or
`parakeet`. The stock model is the default's Whisper.
"""

import argparse
import cProfile
import csv
import json
import os
import pstats
import resource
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
from asd_stream.streamer.events.transcript import DOUBTFUL_WORD
from asd_stream.streamer.settings import load_settings

STAGES = {
    "decoding the file": ("sources.py", "read"),
    "speech detection": ("vad.py", "push"),
    "speaker changes, x-vectors and pyannote": ("cutting.py", "push"),
    "judging age": ("age.py", "years"),
    "prototypes and roles": ("labelling.py", "relabel"),
    "openSMILE": ("acoustics.py", "describe"),
    "BERT and the fusion model": ("estimator.py", "follow"),
    "waiting for the recogniser": ("scheduling.py", "_take"),
}


def reference(recording):
    with recording.with_suffix(".tsv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def word_error_rate(recordings, transcripts):
    tidy = EnglishTextNormalizer({})
    truth = [" ".join(tidy(row["text"]) for row in reference(each)) for each in recordings]
    return 100 * jiwer.wer(truth, [" ".join(map(tidy, texts)) for texts in transcripts])


def live_figures(recordings, runs, cpu_s, audio_s):
    """Each run is rows of start, end, text, the time at which that was ready, and last of all the final text."""
    delays = []
    for recording, rows in zip(recordings, runs, strict=True):
        for end_s in (float(row["end_s"]) for row in reference(recording)):
            ready = [at for start, end, text, at, *_ in rows if text.strip() and start + 0.1 < end_s < end + 0.5]
            delays += [min(ready) - end_s] if ready else []
    p50, p95 = np.percentile(delays, [50, 95])
    first, final = (word_error_rate(recordings, [[row[at] for row in rows] for rows in runs]) for at in (2, -1))
    figures = {"delay p50, s": p50, "delay p95, s": p95, "CPU s for each s": cpu_s / audio_s}
    return figures | {"first WER, %": first, "final WER, %": final}


def stock_live(model, recording):
    """Cut at pauses of 0.4 s and transcribe each piece. The clock is worked out, not waited for."""
    audio, free_at, rows = decode_audio(str(recording)), 0, []
    cuts = VadOptions(min_silence_duration_ms=400, speech_pad_ms=100, max_speech_duration_s=28)
    for piece in get_speech_timestamps(audio, cuts):
        start, end, began = piece["start"], piece["end"], time.perf_counter()
        text = " ".join(each.text for each in model.transcribe(audio[start:end], language="en")[0])
        free_at = max(free_at, end / RATE + 0.3) + time.perf_counter() - began
        rows.append((start / RATE, end / RATE, text, free_at, text))
    return rows


def options_of(way):
    return {"asr_model": way} if way == "parakeet" else {"config": way}


def our_live(recording, way, work):
    options = ["--file", recording, "--speed", "1", "--language", "en", "--json"]
    options += [f"--{name.replace('_', '-')}={value}" for name, value in options_of(way).items()]
    command = [sys.executable, "-P", "-m", "asd_stream", *options, "--out", work / f"{way}-{recording.stem}"]
    rows = {}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        for event in map(json.loads, run.stdout):
            if event["type"] == "session_started":
                began = time.perf_counter()
            elif event["type"] == "utterance":
                row = (event["start_s"], event["end_s"], event["text"], time.perf_counter() - began, event["role"])
                rows[event["id"]] = (*rows.get(event["id"], row)[:5], event["text"])
    return list(rows.values())


def split_f1(recording, rows):
    spans = roles.reference(recording)
    sent = [(role, slice(to_samples(start), to_samples(end))) for start, end, _, _, role, _ in rows]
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
    print("Shares of the engine's thread, on the first recording. The recogniser runs beside it.")
    for stage, function in STAGES.items():
        print(f"  {stage:42}{spent[function] / spent['api.py', 'analyse']:4.0%}")


def show_doubt(recordings, results):
    """Fillers are left out, as they are from the word error rate."""
    tidy, marks = EnglishTextNormalizer({}), []
    for recording, utterances in zip(recordings, results, strict=True):
        heard = [(form, word) for each in utterances for word in each.words for form in tidy(word.text).split()]
        said = [form for row in reference(recording) for word in row["text"].split() for form in tidy(word).split()]
        for part in jiwer.process_words(" ".join(said), " ".join(form for form, _ in heard)).alignments[0]:
            words = heard[part.hyp_start_idx : part.hyp_end_idx]
            marks += [(word.probability < DOUBTFUL_WORD, part.type != "equal") for _, word in words]
    marked, wrong = np.transpose(marks)
    foreign = sum(each.language not in (None, "en") for utterances in results for each in utterances)
    print(f"  Marked: {marked.mean():.0%} of all words, {marked[wrong].mean():.0%} of the wrong ones.")
    print(f"  Utterances taken for another language: {foreign}", flush=True)


def on_files(recordings, ways, model, audio_s, work):
    def stock_batch(recording):
        return [each.text for each in BatchedInferencePipeline(model).transcribe(str(recording), language="en")[0]]

    def our_batch(recording):
        results.append(asd_stream.analyse(recording, out=tempfile.mkdtemp(dir=work), **options).utterances)
        return [each.text for each in results[-1]]

    stock = batch_figures(recordings, stock_batch, audio_s)
    for way in ways:
        results, options = [], {"language": "en", **options_of(way)}
        asd_stream.Stream(**options).finish()  # Loads the models.
        show(f"Files, {way}", batch_figures(recordings, our_batch, audio_s), stock)
        show_doubt(recordings, results)
        if len(recordings) > 1:
            with cProfile.Profile() as profile:
                our_batch(recordings[0])
            show_stages(profile)


def live(recordings, ways, model, audio_s, work):
    before = time.process_time()
    runs = [stock_live(model, each) for each in recordings]
    stock = live_figures(recordings, runs, time.process_time() - before, audio_s)
    for way in ways:
        before = sum(os.times()[2:4])
        runs = [our_live(each, way, work) for each in recordings]
        show(f"Live, {way}", live_figures(recordings, runs, sum(os.times()[2:4]) - before, audio_s), stock)
        print(f"  Split F1 of the roles as first sent: {np.mean(list(map(split_f1, recordings, runs))):.3f}")
        print(f"  Peak memory so far: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--only", choices=("live", "batch"))
    parser.add_argument("--ways", nargs="+", default=["default"])
    options = parser.parse_args()
    recordings = options.recordings
    audio_s = sum(len(decode_audio(str(each))) for each in recordings) / RATE
    folder = whisper_checkpoint(load_settings().asr.model).folder
    model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=os.cpu_count())
    list(model.transcribe(decode_audio(str(recordings[0]))[: 6 * RATE], language="en")[0])
    with tempfile.TemporaryDirectory() as work:
        for name, part in (("live", live), ("batch", on_files)):
            if options.only in (None, name):
                part(recordings, options.ways, model, audio_s, Path(work))


if __name__ == "__main__":
    main()
