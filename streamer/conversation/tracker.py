"""The one fold over utterances: turns, exchanges and measures. It runs again from the point of any revision."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from asd_stream.streamer.conversation.tally import Tally
from asd_stream.streamer.conversation.timeline import Timeline
from asd_stream.streamer.conversation.turns import Exchange, Turns
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import Utterance

_SAVE_EVERY = 100  # Utterances.


@dataclass
class _State:
    turns: Turns = field(default_factory=Turns)
    tallies: dict[str | None, Tally] = field(default_factory=lambda: {None: Tally()})
    activity: str | None = None
    breaks: int = 0


class ConversationTracker:
    def __init__(self, language: str | None = None) -> None:
        self.exchanges: list[Exchange] = []
        self.language = language
        self._state = _State()
        self._stepped: list[tuple[object, ...]] = []
        self._saved: list[tuple[bytes, int]] = []  # A copy of the state, and how many exchanges there were.

    def step(self, utterance: Utterance, timeline: Timeline) -> None:
        state = self._state
        if len(self._stepped) == len(self._saved) * _SAVE_EVERY:
            self._saved.append((pickle.dumps(state), len(self.exchanges)))
        self._stepped.append(_content(utterance, timeline))
        if (breaks := timeline.breaks_before(utterance)) != state.breaks:
            state.breaks = breaks
            for tally in state.tallies.values():
                tally.interrupt()
        if not timeline.counts(utterance):
            self.exchanges += state.turns.close()
            return
        self.exchanges += state.turns.step(utterance)
        whole = state.tallies[None]
        whole.step(utterance, self.language)
        if activity := timeline.activity_of(utterance):
            tally = state.tallies.get(activity) or state.tallies.setdefault(activity, Tally())
            if activity != state.activity:
                tally.interrupt()
            tally.step(utterance, self.language, within=whole)
        state.activity = activity

    def advance(self, clock_s: float) -> bool:
        """Whether silence up to this time closed an exchange."""
        closed = self._state.turns.advance(clock_s)
        self.exchanges += closed
        return bool(closed)

    def revise(self, utterances: list[Utterance], timeline: Timeline, clock_s: float) -> None:
        """Take the whole session anew, from the last state saved before the first difference."""
        if self._saved:
            pairs = enumerate(zip(self._stepped, utterances, strict=False))
            same = next((at for at, (old, new) in pairs if old != _content(new, timeline)), len(utterances))
            del self._saved[same // _SAVE_EVERY + 1 :]
            state, exchanges = self._saved[-1]
            self._state = pickle.loads(state)
            del self.exchanges[exchanges:], self._stepped[(len(self._saved) - 1) * _SAVE_EVERY :]
        for utterance in utterances[len(self._stepped) :]:
            self.step(utterance, timeline)
        self.advance(clock_s)

    def latest_measures(self) -> Iterator[Measures]:
        """Those that the last step can have changed."""
        return self.measures({None: None, self._state.activity: None})

    def measures(self, activities: Iterable[str | None]) -> Iterator[Measures]:
        return ((self._state.tallies.get(each) or Tally()).read(each) for each in activities)


def _content(each: Utterance, timeline: Timeline) -> tuple[object, ...]:
    """All that the fold reads, or that changes only with it."""
    return (
        each.id,
        each.role,
        each.text,
        timeline.counts(each),
        timeline.activity_of(each),
        timeline.breaks_before(each),
    )
