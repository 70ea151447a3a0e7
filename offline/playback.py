"""Play a stored session's events again at the pace they came. No model is loaded, and nothing is written."""

import time
from collections.abc import Iterable, Iterator

from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.capture import Alarm, Level, SessionEnded
from asd_stream.streamer.events.commands import Blinded, Marked, Paused
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.storage.log import Log

_UNTIMED_S = 2.0  # How long each utterance is given, in a transcript without times.


def timed(events: Iterable[Event]) -> Iterator[tuple[float, Event]]:
    """Each with the time in the session at which it was due. One that names no time follows the one before."""
    clock_s = 0.0
    for event in events:
        match event:
            case Utterance(end_s=None):
                clock_s += _UNTIMED_S
            case Utterance(end_s=at_s) | Level(at_s=at_s) | Alarm(at_s=at_s) | Paused(at_s=at_s):
                clock_s = max(clock_s, at_s or 0)
            case SessionEnded():
                clock_s = max(clock_s, event.duration_s or 0)
        yield clock_s, event


def as_one_run(events: Iterable[Event], *, blind: bool) -> Iterator[Event]:
    """Later corrections and scores come before the end, at which clients stop. `blind` hides the estimates throughout.

    Both shift `seq`, so a mark keeps its old one as its id.
    """
    ends = []
    for event in events:
        if isinstance(event, SessionEnded):
            ends.append(event)
        elif isinstance(event, Marked):
            yield event.model_copy(update={"id": event.id or event.seq})
        elif not (blind and isinstance(event, Blinded)):
            yield event
        if blind and event.seq == 1:
            yield Blinded()
    yield from ends


def play(events: Iterable[Event], log: Log, speed: float) -> None:
    began = time.monotonic()
    for clock_s, event in timed(events):
        time.sleep(max(0, began + clock_s / speed - time.monotonic()))
        log.append(event)
