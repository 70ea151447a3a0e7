"""A session as the exports see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Utterance

Timed = tuple[int, int, Utterance]
"""With its start and end in milliseconds."""


@dataclass(frozen=True)
class Document:
    """What every format's writer is given."""

    name: str
    utterances: list[Utterance]
    facts: Facts
    language: str | None
    provenance: str
    """A sentence that says who or what made the words."""
    media: Path | None = None
    """The recording on whose clock the times are."""

    def timed(self, kind: str) -> list[Timed]:
        """For a format in which every line must have times."""
        spans = [(*span, each) for each in self.utterances if (span := milliseconds(each))]
        if untimed := len(self.utterances) - len(spans):
            raise InputError(
                f"{self.name}: {kind} needs times, which {untimed} utterances lack. Use chat, salt or csv."
            )
        return spans

    def tiers(self, kind: str) -> Iterator[tuple[str, list[Timed]]]:
        """A tier for each role, and one more wherever a role overlaps itself."""
        timed = sorted(self.timed(kind), key=lambda span: span[0])
        for role in ("child", "adult", "other"):
            lanes: list[list[Timed]] = [] if role == "other" else [[]]
            for span in (each for each in timed if each[2].role == role):
                if (free := next((lane for lane in lanes if not lane or lane[-1][1] <= span[0]), None)) is None:
                    lanes.append([span])
                else:
                    free.append(span)
            for number, lane in enumerate(lanes, 1):
                yield role if number == 1 else f"{role} {number}", lane


def milliseconds(utterance: Utterance) -> tuple[int, int] | None:
    """At least one apart, which ELAN and Praat insist on."""
    if utterance.start_s is None or utterance.end_s is None:
        return None
    start = round(utterance.start_s * 1000)
    return start, max(start + 1, round(utterance.end_s * 1000))
