"""The one fold over utterances: turns, exchanges and estimates. It runs again from the point of any revision."""

from collections.abc import Iterable

from asd_stream.streamer.estimates import Estimator
from asd_stream.streamer.events import Utterance
from asd_stream.streamer.turns import Exchange, Turns


class Fold:
    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self._turns = Turns()
        self._exchanges: list[Exchange] = []

    def step(self, utterance: Utterance) -> None:
        self._extend(self._turns.step(utterance))

    def advance(self, clock_s: float) -> bool:
        """Whether silence up to this time closed an exchange."""
        return self._extend(self._turns.advance(clock_s))

    def revise(self, utterances: Iterable[Utterance], clock_s: float) -> None:
        """Take the whole session anew. The estimator keeps its work up to the first exchange that differs."""
        self._turns = Turns()
        exchanges = [closed for utterance in utterances for closed in self._turns.step(utterance)]
        exchanges += self._turns.advance(clock_s)
        same = [old.content == new.content for old, new in zip(self._exchanges, exchanges, strict=False)]
        kept = [*same, False].index(False)
        del self._exchanges[kept:]
        self.estimator.rewind(kept)
        self._extend(exchanges[kept:])

    def _extend(self, exchanges: list[Exchange]) -> bool:
        if exchanges:
            self._exchanges += exchanges
            self.estimator.step(exchanges)
        return bool(exchanges)
