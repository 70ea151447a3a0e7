"""Which activity an utterance falls in, whether it is left out, and whether it follows on from the one before."""

import math
from bisect import bisect_right
from collections.abc import Iterable

from asd_stream.streamer.events.commands import Marked
from asd_stream.streamer.events.transcript import Utterance


class Timeline:
    """A session's activities, the spans that a person left out, and the breaks in which nothing was heard.

    An utterance belongs where its midpoint lies. One without times is in no activity and is never left out.
    """

    def __init__(self, marks: Iterable[Marked] = (), unheard_s: Iterable[float] = ()) -> None:
        """`unheard_s` is when each pause, gap and redacted span began."""
        timed = sorted(((mark.start_s, mark) for mark in marks if mark.start_s is not None), key=lambda each: each[0])
        self.activities = [(start_s, mark.text) for start_s, mark in timed if mark.kind == "activity"]
        """Each lasts until the next. One with no name only ends the one before."""
        self.excluded = [
            (start_s, math.inf if mark.end_s is None else mark.end_s)
            for start_s, mark in timed
            if mark.kind == "excluded"
        ]
        self._breaks_s = sorted([*unheard_s, *(start_s for start_s, _ in self.excluded)])

    def breaks_before(self, utterance: Utterance) -> int:
        """How many breaks began before it. Nobody knows what was said in one, so no turn or measure crosses it."""
        return bisect_right(self._breaks_s, _middle_s(utterance))

    def activity_of(self, utterance: Utterance) -> str | None:
        begun = bisect_right(self.activities, _middle_s(utterance), key=lambda each: each[0])
        return (self.activities[begun - 1][1] or None) if begun else None

    def counts(self, utterance: Utterance) -> bool:
        return not self.excluded or not any(start <= _middle_s(utterance) < end for start, end in self.excluded)


def _middle_s(utterance: Utterance) -> float:
    return -1 if utterance.start_s is None or utterance.end_s is None else (utterance.start_s + utterance.end_s) / 2
