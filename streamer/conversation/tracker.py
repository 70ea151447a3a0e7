"""Follow a conversation one utterance at a time, and go back over it from wherever a correction changes it."""

import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from asd_stream.streamer.conversation.tally import Tally
from asd_stream.streamer.conversation.timeline import Timeline
from asd_stream.streamer.conversation.turns import Exchange, Turns
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import Utterance

_SAVE_EVERY = 100  # Utterances.


@dataclass
class _Counts:
    """All that the tracker carries from one utterance to the next."""

    turns: Turns
    tallies: dict[str | None, Tally] = field(default_factory=lambda: {None: Tally()})
    """By activity. The whole session's is at None."""
    activity: str | None = None
    breaks: int = 0


class ConversationTracker:
    """A session's exchanges and measures. Live sessions, corrections and training all get theirs from it.

    It saves a copy of its counts every 100 utterances, so a revision costs only the part of the session after it.
    """

    def __init__(self, language: str | None = None) -> None:
        self.exchanges: list[Exchange] = []
        self.language = language
        self._counts = _Counts(Turns(language))
        self._stepped: list[tuple[object, ...]] = []  # The `_signature` of each utterance so far.
        self._saved: list[tuple[bytes, int]] = []  # Pickled counts, and how many exchanges there were then.

    def step(self, utterance: Utterance, timeline: Timeline) -> None:
        """Take the next utterance."""
        counts = self._counts
        if len(self._stepped) == len(self._saved) * _SAVE_EVERY:
            self._saved.append((pickle.dumps(counts), len(self.exchanges)))
        self._stepped.append(_signature(utterance, timeline))
        if (breaks := timeline.breaks_before(utterance)) != counts.breaks:
            counts.breaks = breaks
            self.exchanges += counts.turns.close()
            for tally in counts.tallies.values():
                tally.interrupt()
        if not timeline.counts(utterance):
            return
        turn = counts.turns.step(utterance)
        self.exchanges += turn.closed
        whole = counts.tallies[None]
        whole.step(utterance, turn, self.language)
        if activity := timeline.activity_of(utterance):
            tally = counts.tallies.get(activity) or counts.tallies.setdefault(activity, Tally())
            if activity != counts.activity:
                tally.interrupt()
            tally.step(utterance, turn, self.language, within=whole)
        counts.activity = activity

    def advance(self, clock_s: float) -> bool:
        """Note that no utterance still to come starts before this time. Returns whether that closed an exchange."""
        closed = self._counts.turns.advance(clock_s)
        self.exchanges += closed
        return bool(closed)

    def revise(self, utterances: Sequence[Utterance], timeline: Timeline, clock_s: float = math.inf) -> None:
        """Take the whole session anew, from the last counts that were saved before the first difference."""
        if self._saved:
            pairs = enumerate(zip(self._stepped, utterances, strict=False))
            same = next((at for at, (old, new) in pairs if old != _signature(new, timeline)), len(utterances))
            del self._saved[same // _SAVE_EVERY + 1 :]
            counts, exchanges = self._saved[-1]
            self._counts = pickle.loads(counts)
            del self.exchanges[exchanges:], self._stepped[(len(self._saved) - 1) * _SAVE_EVERY :]
        for utterance in utterances[len(self._stepped) :]:
            self.step(utterance, timeline)
        self.advance(clock_s)

    def latest_measures(self) -> Iterator[Measures]:
        """The measures that the last step can have changed: the whole session's and the current activity's."""
        return self.measures(dict.fromkeys([None, self._counts.activity]))

    def measures(self, activities: Iterable[str | None]) -> Iterator[Measures]:
        """None stands for the whole session."""
        return ((self._counts.tallies.get(each) or Tally()).read(each) for each in activities)


def measures_of(utterances: Sequence[Utterance], language: str | None = None) -> Measures:
    """The measures of a whole transcript that has no marks."""
    tracker = ConversationTracker(language)
    tracker.revise(utterances, Timeline())
    return next(tracker.measures([None]))


def _signature(each: Utterance, timeline: Timeline) -> tuple[object, ...]:
    """What `revise` compares to find the first changed utterance.

    Times, pitch and a transcriber's tokens are left out, since they change only with the id or the text.
    """
    return (
        each.id,
        each.role,
        each.text,
        each.language,
        each.engine,
        timeline.counts(each),
        timeline.activity_of(each),
        timeline.breaks_before(each),
    )
