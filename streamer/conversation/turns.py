"""Gather utterances into turns, and turns into exchanges."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from asd_stream.streamer.events.transcript import Utterance

SILENCE_S = 10.0

Turn = tuple[Utterance, ...]


@dataclass(frozen=True)
class Exchange:
    """An adult's turn and the child's turn after it."""

    adult: Turn
    child: Turn

    @property
    def texts(self) -> tuple[str, str]:
        return text_of(self.adult), text_of(self.child)

    @property
    def content(self) -> tuple[object, ...]:
        """Equal for two exchanges that differ at most in how sure their roles are."""
        return tuple((each.id, each.role, each.start_s, each.end_s, each.text) for each in self.adult + self.child)


def text_of(turn: Turn) -> str:
    return " ".join(utterance.text for utterance in turn if utterance.text)


class Turns:
    """Takes utterances in the order spoken. An exchange needs words from both; `other` stays out."""

    def __init__(self) -> None:
        self._adult: list[Utterance] = []
        self._child: list[Utterance] = []

    def step(self, utterance: Utterance) -> list[Exchange]:
        if utterance.role == "other" or not utterance.text:
            return []
        closed = [] if utterance.start_s is None else self.advance(utterance.start_s)
        if utterance.role == "adult":
            if self._child:
                closed += self.close()
            self._adult.append(utterance)
        elif self._adult:
            self._child.append(utterance)
        return closed

    def advance(self, clock_s: float) -> list[Exchange]:
        """Every utterance that starts before `clock_s` has been stepped. Infinity is the end of the session."""
        end_s = (self._child or self._adult)[-1].end_s if self._adult else None
        return self.close() if clock_s == math.inf or (end_s is not None and clock_s - end_s >= SILENCE_S) else []

    def close(self) -> list[Exchange]:
        closed = [Exchange(tuple(self._adult), tuple(self._child))] if self._child else []
        self._adult, self._child = [], []
        return closed


def exchanges_of(utterances: Iterable[Utterance]) -> list[Exchange]:
    """The exchanges of a whole session."""
    turns = Turns()
    return [exchange for utterance in utterances for exchange in turns.step(utterance)] + turns.close()
