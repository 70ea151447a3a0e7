"""What counts as a turn and as an exchange. The measures and the estimates both ask here.

A turn is one person's consecutive utterances. It ends when the other speaks, or after 10 s in which neither does.
An exchange is an adult's turn and the child's turn that answers it. Vocalisations and third speakers have no part.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from asd_stream.streamer.conversation.words import wording_of
from asd_stream.streamer.events.transcript import Utterance

SILENCE_S = 10.0

Turn = tuple[Utterance, ...]


@dataclass(frozen=True)
class Exchange:
    """An adult's turn and the child's turn after it."""

    adult: Turn
    child: Turn
    language: str | None = None

    @property
    def texts(self) -> tuple[str, str]:
        return text_of(self.adult), text_of(self.child)

    @property
    def word_counts(self) -> tuple[int, int]:
        """The adult's and the child's."""
        adult, child = (
            sum(len(wording_of(each, self.language).words) for each in turn) for turn in (self.adult, self.child)
        )
        return adult, child

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for two exchanges that differ at most in how sure their roles are."""
        lines = ((each.id, each.role, each.start_s, each.end_s, each.text) for each in self.adult + self.child)
        return self.language, self.word_counts, *lines


def text_of(turn: Turn) -> str:
    return " ".join(utterance.text for utterance in turn if utterance.text)


@dataclass(frozen=True)
class TurnStep:
    """What one utterance did to the turns."""

    closed: tuple[Exchange, ...] = ()
    begins_turn: bool = False
    begins_reply: bool = False
    """It is the child's first answer to an adult's turn, so there is now one exchange more."""


class Turns:
    """Gathers utterances, given in the order spoken, into turns and exchanges."""

    def __init__(self, language: str | None = None) -> None:
        self._language = language
        self._adult: list[Utterance] = []
        self._child: list[Utterance] = []
        self._last: Utterance | None = None  # Of the turn in progress.

    def step(self, utterance: Utterance) -> TurnStep:
        if utterance.role == "other" or not utterance.text:
            return TurnStep()
        closed = () if utterance.start_s is None else self.advance(utterance.start_s)
        begins_turn = self._last is None or self._last.role != utterance.role
        if utterance.role == "adult":
            if begins_turn:
                closed += self.close()
            self._adult.append(utterance)
        elif self._adult:
            self._child.append(utterance)
        self._last = utterance
        return TurnStep(closed, begins_turn, begins_reply=begins_turn and bool(self._child))

    def advance(self, clock_s: float) -> tuple[Exchange, ...]:
        """Note that no utterance still to come starts before `clock_s`. Infinity is the end of the session."""
        end_s = self._last.end_s if self._last else None
        return self.close() if clock_s == math.inf or (end_s is not None and clock_s - end_s >= SILENCE_S) else ()

    def close(self) -> tuple[Exchange, ...]:
        """End the turn in progress. Returns the exchange that this completes, if there is one."""
        closed = (Exchange(tuple(self._adult), tuple(self._child), self._language),) if self._child else ()
        self._adult, self._child, self._last = [], [], None
        return closed


def exchanges_of(utterances: Iterable[Utterance]) -> list[Exchange]:
    """The exchanges of a whole transcript that has no marks."""
    turns = Turns()
    return [*(exchange for utterance in utterances for exchange in turns.step(utterance).closed), *turns.close()]
