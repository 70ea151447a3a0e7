"""Give a transcript's speakers their roles, from what it declares. Where that leaves a doubt, ask."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, cast, get_args

from asd_stream.models.errors import InputError
from asd_stream.offline.formats.transcript import ParsedTranscript, Speaker
from asd_stream.offline.tables.reading import key_of
from asd_stream.streamer.events.base import Role

Assignment = Literal["child", "adult", "other", "ignore"]

# What a declared role or, failing that, a speaker's own name stands for. The first that fits is taken.
_KINDS = {
    "note": r"notes?|comments?|gestures?|gaze|activity|activities|events?|phones?|words?|pos|ref|gloss|translation",
    "target": r"target_?(child|adult)|chi|kchi|key_?child",
    "parent": r"parent|mother|father|mot|fat|mom|mum|dad|caretaker|caregiver|妈妈|爸爸|家长",
    "other": r"other|oth|sibling|sister|brother|sis|bro|och|playmate|friend|visitor|relative|observer|unidentified"
    r"|grand(mother|father)|uncertain|media|environment|audience|group|camera_operator",
    "examiner": r"adult|adu|inv|exa|exp|e|investigator|examiner|experimenter|interviewer|assessor|clinician|doctor"
    r"|psychologist|therapist|researcher|teacher|slp|成人|主试",
    "child": r"child|participant|subject|patient|client|student|teenager|kid|boy|girl|c|儿童|孩子",
}


def to_speakers(text: str) -> dict[str, Assignment]:
    """From `CHI=child, MOT=adult`."""
    pairs = [pair.rpartition("=") for pair in re.split("[,;]", text) if pair.strip()]
    if not pairs or any(not sign or part.strip().lower() not in get_args(Assignment) for _, sign, part in pairs):
        raise ValueError("should be NAME=child, NAME=adult, NAME=other or NAME=ignore, with commas between")
    return {name.strip().casefold(): cast(Assignment, part.strip().lower()) for name, _, part in pairs}


def roles_of(transcript: ParsedTranscript, given: Mapping[str, Assignment], path: Path) -> dict[str, Role]:
    """For each speaker who says anything. Tiers that hold no speech are left out."""
    counts = Counter(line.speaker for line in transcript.lines)
    parts = {name: given[name.casefold()] for name in counts if name.casefold() in given}
    declared = {name: transcript.speakers.get(name, Speaker()) for name in counts if name not in parts}
    kinds = {name: _kind(name, speaker) for name, speaker in declared.items()}
    by_kind = {kind: [name for name in kinds if kinds[name] == kind] for kind in (*_KINDS, None)}

    def ask(question: str) -> InputError:
        listed = ", ".join(f"{name!r} ({counts[name]})" for name in list(counts)[:12])
        return InputError(
            f"{path}: {question} The speakers or tiers, with their lines, are {listed}. "
            'Say with --speakers "NAME=child,NAME=adult", which also takes other and ignore.'
        )

    if unknown := by_kind[None]:
        raise ask(f"who is {' and who is '.join(map(repr, unknown[:3]))}?")
    if counts and len(by_kind["note"]) == len(counts):
        raise ask("which tier holds speech?")
    targets = [name for name in by_kind["target"] if _named(declared[name].role) == "target"] or by_kind["target"]
    children = [] if "child" in parts.values() else targets or by_kind["child"]
    if len({_person(name) for name in children}) > 1:
        raise ask(f"which of {' and '.join(children)} is the participant?")
    examiners, parents = by_kind["examiner"], by_kind["parent"]
    adults = parents if parents and (transcript.play or not examiners) else examiners
    if "adult" in parts.values():
        adults = []
    elif adults is examiners and sum(counts[name] for name in parents) > sum(counts[name] for name in examiners):
        raise ask(f"a parent says more than {examiners[0]}, so who is the child's partner?")
    for name, kind in kinds.items():
        parts[name] = (
            "ignore" if kind == "note" else "child" if name in children else "adult" if name in adults else "other"
        )
    return {name: part for name, part in parts.items() if part != "ignore"}


def _person(name: str) -> str:
    """An export names a role's second tier `child 2`."""
    return re.sub(r"^child \d+$", "child", name.lower())


def _kind(name: str, speaker: Speaker) -> str | None:
    if speaker.dependent:
        return "note"
    named, declared = _named(name), _named(speaker.role)
    if named == "note" or (named == "target" and declared == "child"):
        return named
    return declared or named


def _named(name: str) -> str | None:
    key = key_of(name)
    forms = [key, *(word.rstrip("0123456789") for word in key.split("_") if len(word) > 1)]
    return next((kind for kind, pattern in _KINDS.items() if any(re.fullmatch(pattern, form) for form in forms)), None)
