"""Read a transcript in any of the formats into utterances with roles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.formats import chat, elan, rttm, salt, tabular, textgrid
from asd_stream.offline.formats.speakers import Assignment, roles_of
from asd_stream.offline.formats.transcript import Line, ParsedTranscript
from asd_stream.offline.tables import reading as tables
from asd_stream.streamer.audio.decoding import MOST_HOURS
from asd_stream.streamer.conversation.words import without_fillers
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.transcript import Utterance

_READERS: dict[str, Callable[[Path, str | None], ParsedTranscript]] = {
    ".cha": chat.read,
    ".eaf": elan.read,
    ".textgrid": textgrid.read,
    ".slt": salt.read,
    ".rttm": rttm.read,
}
SUFFIXES = (*_READERS, *tables.SUFFIXES)
MOST_CHARACTERS = 10_000
_FEWEST_TIMED = 0.9  # With a smaller share timed, silences would be found where there was speech.


@dataclass(frozen=True)
class ReadOptions:
    """What a person says of how to read their files."""

    speakers: Mapping[str, Assignment] = field(default_factory=dict)
    encoding: str | None = None
    sheet: str | None = None
    with_transcripts: bool = False
    """In a folder, a transcript goes with the recording of the same name."""


@dataclass(frozen=True)
class Imported:
    """A human transcript whose speakers have their roles."""

    utterances: list[Utterance]
    roles: dict[str, Role]
    """By speaker."""
    worded: bool
    """False if it says only who spoke when."""
    age: float | None = None
    language: str | None = None
    participant: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def timed(self) -> bool:
        return any(each.start_s is not None for each in self.utterances)

    def within(self, start_s: float, end_s: float | None, offset_s: float = 0) -> "Imported":
        """The utterances whose middle is in this span, on a clock that reads `offset_s` at its start."""
        last_s, kept, inside = end_s or float("inf"), [], not start_s
        for each in self.utterances:
            if each.start_s is not None and each.end_s is not None:  # One with no times goes with the one before.
                inside = start_s <= (each.start_s + each.end_s) / 2 < last_s
                times = {"start_s": max(each.start_s, start_s), "end_s": min(each.end_s, last_s)}
                each = each.model_copy(update={name: round(at - start_s + offset_s, 3) for name, at in times.items()})
            kept += [each] if inside else []
        return replace(self, utterances=kept)


def read_transcripts(paths: Sequence[Path], reading: ReadOptions, language: str | None = None) -> Imported:
    """Several files are on one clock, as when each speaker has their own."""
    transcript = _merged([_checked(path, _read(path, reading)) for path in paths], paths)
    roles = roles_of(transcript, reading.speakers, paths[0])
    lines = [line for line in transcript.lines if line.speaker in roles]
    worded = any(line.speech.text for line in lines)
    lines = [line for line in lines if line.speech.text or line.speech.unintelligible or line.speech.vocal]
    if not lines:
        raise InputError(
            f"{paths[0]} has no utterances{' in the tiers that are not ignored' if transcript.lines else ''}."
        )
    lines, warnings = _in_order(lines)
    language = language or transcript.language
    utterances = [
        Utterance(
            id=id_,
            start_s=line.start_s and round(line.start_s, 3),
            end_s=line.end_s and round(line.end_s, 3),
            role=roles[line.speaker],
            role_confidence=1,
            text=line.speech.text,
            kind="speech" if line.speech.text or line.speech.unintelligible or not worded else "vocalisation",
            tokens=tuple(without_fillers(line.speech.tokens, language)) if worded else None,
            unintelligible=line.speech.unintelligible,
        )
        for id_, line in enumerate(lines, 1)
    ]
    ages = (each.age for name, each in transcript.speakers.items() if roles.get(name) == "child" and each.age)
    return Imported(utterances, roles, worded, next(ages, None), language, transcript.participant, warnings)


def _read(path: Path, reading: ReadOptions) -> ParsedTranscript:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is not a transcript. Its name should end in {', '.join(SUFFIXES)}.")
    return _READERS.get(suffix, partial(tabular.read, sheet=reading.sheet))(path, reading.encoding)


def _checked(path: Path, transcript: ParsedTranscript) -> ParsedTranscript:
    for number, line in enumerate(transcript.lines, 1):
        if len(line.speech.text) > MOST_CHARACTERS:
            raise InputError(f"{path}: utterance {number} has over {MOST_CHARACTERS:,} characters, the limit.")
        if not 0 <= (line.start_s or 0) <= (line.end_s or 0) <= MOST_HOURS * 3600:
            raise InputError(
                f"{path}: utterance {number}, by {line.speaker}, runs from {line.start_s:g} s to {line.end_s:g} s. "
                f"It should end after it starts, and within {MOST_HOURS} hours."
            )
    return transcript


def _merged(transcripts: list[ParsedTranscript], paths: Sequence[Path]) -> ParsedTranscript:
    lines = [line for each in transcripts for line in each.lines]
    if len(transcripts) > 1 and any(line.start_s is None for line in lines):
        raise InputError(f"{' and '.join(map(str, paths))} can be merged only if every line has times.")
    speakers = {name: speaker for each in transcripts for name, speaker in each.speakers.items()}
    return replace(transcripts[0], lines=lines, speakers=speakers)


def _in_order(lines: list[Line]) -> tuple[list[Line], tuple[str, ...]]:
    """By time, where there are times. A line with none stays behind the one before it."""
    untimed, start_s, keyed = 0, 0.0, []
    for line in lines:
        untimed += line.start_s is None
        start_s = start_s if line.start_s is None else line.start_s
        keyed.append((start_s, line))
    if untimed == len(lines):
        return lines, ()
    lacking = f"{untimed} of {len(lines)} utterances have no times"
    if untimed > (1 - _FEWEST_TIMED) * len(lines):
        return [Line(line.speaker, line.speech) for line in lines], (f"{lacking}, so no times were used.",)
    ordered = [line for _, line in sorted(keyed, key=lambda pair: pair[0])]
    return ordered, (f"{lacking}, and are left out of the timing measures.",) if untimed else ()
