"""Hold sessions against human references: word errors by role, diarization error, and each measure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
import regex

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.reading import Imported, ReadOptions, read_transcripts
from asd_stream.streamer.conversation.measures import MEASURES
from asd_stream.streamer.conversation.tracker import measures_of
from asd_stream.streamer.conversation.words import without_fillers, word_forms
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.storage.folder import SessionFolder

WHOSE = ("child", "adult", "all")
_FEWEST_PAIRS = 5  # The fewest sessions that give an intraclass correlation.
_MARGIN_S = 1
_TIME_ERRORS = ("missed detection", "false alarm", "confusion", "total")


@dataclass(frozen=True)
class Comparison:
    """One session beside its human reference."""

    name: str
    imported: bool
    """The session's own words are a transcriber's."""
    words: dict[str, Counter[str]]
    """By `WHOSE`: the reference's words, and the substitutions, deletions and insertions. Empty if it has no words."""
    seconds: dict[str, float]
    """Empty without times."""
    measured: Measures
    reference: Measures


def compare(folder: SessionFolder, paths: Sequence[Path], reading: ReadOptions, collar_s: float) -> Comparison:
    """Only the time that both cover is compared, since labs often transcribe a part of a session."""
    state, spans = folder.read(), folder.info().audio
    reference = read_transcripts(paths, reading, state.language)
    if len(spans) == 1 and reference.timed:
        reference = reference.within(spans[0].start_s, spans[0].end_s)
    wanted, heard = [each for each in reference.utterances if state.timeline.counts(each)], state.counted
    if not wanted:
        raise InputError(f"{paths[0]} has no utterances in the time that {folder.path.name} covers.")
    seconds, language = {}, reference.language
    if reference.timed and any(each.end_s for each in heard):
        first_s = max(0, min(each.start_s for each in wanted if each.start_s is not None) - _MARGIN_S)
        last_s = max(each.end_s or 0 for each in wanted) + _MARGIN_S
        heard = Imported(heard, {}, True).within(first_s, last_s, first_s).utterances
        seconds = _time_errors(wanted, heard, (first_s, last_s), collar_s)
    words = (
        {whose: _word_errors(*(_units(each, whose, language) for each in (wanted, heard))) for whose in WHOSE}
        if reference.worded
        else {}
    )
    imported = bool(state.started and state.started.source == "transcript")
    return Comparison(
        folder.path.name, imported, words, seconds, measures_of(heard, language), measures_of(wanted, language)
    )


def _units(utterances: Sequence[Utterance], whose: str, language: str | None) -> list[str]:
    """Words without fillers, which Whisper drops. Mandarin goes by character, so that its cuts do not matter."""
    words = (word for each in utterances if whose in ("all", each.role) for word in word_forms(each.text))
    return [unit for word in without_fillers(words, language) for unit in regex.findall(r"\p{Han}|[^\p{Han}-]+", word)]


def _word_errors(reference: list[str], hypothesis: list[str]) -> Counter[str]:
    found = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    return Counter(
        words=len(reference), substitutions=found.substitutions, deletions=found.deletions, insertions=found.insertions
    )


def _time_errors(
    wanted: Sequence[Utterance], heard: Sequence[Utterance], span_s: tuple[float, float], collar_s: float
) -> dict[str, float]:
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate
    from pyannote.metrics.identification import IdentificationErrorRate

    pair = Annotation(), Annotation()
    for annotation, utterances in zip(pair, (wanted, heard), strict=True):
        for each in utterances:
            if each.start_s is not None:
                annotation[Segment(each.start_s, each.end_s), each.id] = each.role
    # pyannote's collar is the whole width, and it would count a role twice where that overlaps itself.
    diarization, identification = (
        metric(collar=2 * collar_s)(*(each.support() for each in pair), uem=Timeline([Segment(*span_s)]), detailed=True)
        for metric in (DiarizationErrorRate, IdentificationErrorRate)
    )
    return {name: diarization[name] for name in _TIME_ERRORS} | {"wrong role": identification["confusion"]}


def results_of(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """The pooled figures, and each session's own."""
    return _errors(comparisons) | {
        "measures": list(_agreements(comparisons)),
        "sessions": {each.name: _errors([each]) | {"measures": list(_agreements([each]))} for each in comparisons},
    }


def _errors(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    words = {}
    for whose in WHOSE:
        counts = sum((each.words[whose] for each in comparisons if each.words), Counter[str]())
        errors = {name: counts[name] for name in ("substitutions", "deletions", "insertions")}
        words[whose] = {"wer": _rate(sum(errors.values()), counts["words"]), "words": counts["words"], **errors}
    missed, false, confused, total, wrong = (
        sum(each.seconds.get(name, 0) for each in comparisons) for name in (*_TIME_ERRORS, "wrong role")
    )
    return {
        "words": words,
        "diarization": {
            "der": _rate(missed + false + confused, total),
            "missed": _rate(missed, total),
            "false_alarm": _rate(false, total),
            "confusion": _rate(confused, total),
            "wrong_role": _rate(wrong, total),
            "speech_s": round(total, 1),
        },
    }


def _agreements(comparisons: Sequence[Comparison]) -> Iterator[dict[str, Any]]:
    for measure in MEASURES:
        for side in measure.sides:
            values = [
                [getattr(which, side)[measure.name]["value"] for which in (each.measured, each.reference)]
                for each in comparisons
            ]
            if len(pairs := np.array([pair for pair in values if None not in pair], float)):
                differences = pairs[:, 0] - pairs[:, 1]
                figures = {
                    "session": pairs[:, 0].mean(),
                    "reference": pairs[:, 1].mean(),
                    "difference": differences.mean(),
                    "absolute_difference": np.abs(differences).mean(),
                }
                rounded = {name: round(float(value), 3) for name, value in figures.items()}
                yield {
                    "measure": measure.name,
                    "side": side,
                    "n": len(pairs),
                    **rounded,
                    "icc": absolute_agreement(pairs),
                }


def absolute_agreement(pairs: Any) -> float | None:
    """ICC(A,1), two-way, of an array of (sessions, 2)."""
    if (n := len(pairs)) < _FEWEST_PAIRS or not np.ptp(pairs):
        return None
    sessions, raters = 2 * pairs.mean(1).var(ddof=1), n * pairs.mean(0).var(ddof=1)
    residual = np.diff(pairs).var(ddof=1) / 2
    return round(float((sessions - residual) / (sessions + residual + 2 * (raters - residual) / n)), 3)


def _rate(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
