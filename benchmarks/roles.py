"""Who spoke? Analyse recordings, and hold the roles against their references.

python benchmarks/roles.py DATA/dyads [--enrolled | --one-voice | --weak] [--asr-model tiny]

Each recording has a .tsv beside it with start_s, end_s and role. A reference utterance takes the role that covers most
of it, and is wrong if that covers under 30%. `split F1` is macro-F1 with child and adult swapped where that scores
better. `first F1` is the same of the roles as they were first sent. A recording with no .tsv is taken for noise, of
which only the part not trained on is used.

--enrolled   enrols the adult's first five utterances, and analyses only what follows them
--one-voice  silences the other role, once for each role, and counts the voices found
--weak       makes the child quiet, narrow-band or whispering, and gives their words as a share of those heard unaltered
"""

import argparse
import csv
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from sklearn.metrics import f1_score

import asd_stream
from asd_stream.cli import main as command
from asd_stream.models.audio import RATE, to_samples
from asd_stream.offline.recipes import rooms
from asd_stream.offline.recipes.corpus import TRAINING_SHARE

ROLES = ("child", "adult", "other")
WEAKENINGS = {
    "20 dB down": lambda audio: audio / 10,
    "phone band, 10 dB down": lambda audio: rooms.in_phone_band(audio) / 10**0.5,
    "whispered": lambda audio: (
        (sound := rooms.whispered(audio, np.random.default_rng(0))) * audio.std() / sound.std() / 2
    ),
}


def reference(recording):
    with recording.with_suffix(".tsv").open(encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [(row["role"], slice(*(to_samples(float(row[at])) for at in ("start_s", "end_s")))) for row in rows]


def analysed(audio, **options):
    with tempfile.TemporaryDirectory() as work:
        soundfile.write(Path(work, "audio.wav"), audio, RATE, "FLOAT")
        return asd_stream.analyse(Path(work, "audio.wav"), out=Path(work, "session"), language="en", **options)


def covered(spans, samples):
    """(roles, samples): where each role speaks."""
    masks = np.zeros((len(ROLES), samples), bool)
    for role, span in spans:
        masks[ROLES.index(role), span] = True
    return masks


def found_in(utterances, samples):
    spans = [(each.role, slice(to_samples(each.start_s), to_samples(each.end_s))) for each in utterances]
    return covered(spans, samples)


def f1_both_ways(found, spans):
    """With the roles as found, and swapped."""
    truth, shares = [ROLES.index(role) for role, _ in spans], [found[:2, span].mean(1) for _, span in spans]
    guesses = np.array([share.argmax() if share.max() >= 0.3 else -1 for share in shares])
    return [f1_score(truth, each, labels=[0, 1], average="macro") for each in (guesses, 1 - guesses)]


def scores(audio, spans, analyse=analysed, **options):
    events = []
    result = analyse(audio, on_event=events.append, **options)
    first_sent = {each.id: each for each in reversed(events) if each.type == "utterance"}
    found, spoken = found_in(result.utterances, len(audio)), covered(spans, len(audio)).any(0)
    named, swapped = f1_both_ways(found, spans)
    return {
        "split F1": max(named, swapped),
        "first F1": max(f1_both_ways(found_in(first_sent.values(), len(audio)), spans)),
        "swapped": swapped > named,
        "in doubt": (in_doubt := result.summary["roles"]["in_doubt"]),
        "swapped and sure": swapped > named and not in_doubt,
        "one voice": result.summary["roles"]["voices"] == 1,
        "extra": (found.any(0) & ~spoken).sum() / spoken.sum(),
        "other": found[2].sum() / found.any(0).sum(),
        "voice age": result.summary["roles"]["voice_age"] or np.nan,
    }


def with_enrolment(audio, spans, **options):
    first = [span for role, span in spans if role == "adult"][:5]
    start = first[-1].stop
    later = [(role, slice(span.start - start, span.stop - start)) for role, span in spans if span.start >= start]
    with tempfile.TemporaryDirectory() as work:
        soundfile.write(Path(work, "adult.wav"), np.concatenate([audio[span] for span in first]), RATE)
        command(["enroll", f"{work}/adult.wav", "--out", f"{work}/adult.json"])
        return scores(audio[start:], later, voices=[f"{work}/adult.json"], **options)


def with_weak_child(audio, spans, **options):
    """The first speaker is named, so that a swap does not count as words lost."""

    def child_words(sound):
        result = analysed(sound, first_speaker=spans[0][0], **options)
        return sum(len(each.words) for each in result.utterances if each.role == "child")

    child, adult, _ = covered(spans, len(audio))
    plain = child_words(audio)
    return {name: child_words(np.where(child & ~adult, how(audio), audio)) / plain for name, how in WEAKENINGS.items()}


def rows_of(recording, options):
    audio, models = soundfile.read(recording, dtype="float32")[0], {"asr_model": options.asr_model}
    if not recording.with_suffix(".tsv").exists():
        result = analysed(audio := audio[int(len(audio) * TRAINING_SHARE) :], **models)
        words = sum(len(each.words) for each in result.utterances)
        yield {"words": words, "taken for a voice": found_in(result.utterances, len(audio)).any(0).mean()}
    elif options.one_voice:
        masks = covered(reference(recording), len(audio))
        for own, other in (masks[:2], masks[1::-1]):
            yield {"split in two": analysed(audio * (own & ~other), **models).summary["roles"]["voices"] > 1}
    elif options.enrolled:
        yield with_enrolment(audio, reference(recording), **models)
    elif options.weak:
        yield with_weak_child(audio, reference(recording), **models)
    else:
        yield scores(audio, reference(recording), **models)


def show(named_rows):
    rows = []
    for name, row in named_rows:
        rows.append(row)
        print(f"{name:18}", *(f"{name} {value:.3f} " for name, value in row.items()), flush=True)
    print(f"mean of {len(rows):<10}", *(f"{name} {np.nanmean([row[name] for row in rows]):.3f} " for name in rows[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--enrolled", action="store_true")
    parser.add_argument("--one-voice", action="store_true")
    parser.add_argument("--weak", action="store_true")
    parser.add_argument("--asr-model")
    options = parser.parse_args()
    show((each.stem, row) for each in sorted(options.folder.glob("*.opus")) for row in rows_of(each, options))


if __name__ == "__main__":
    main()
