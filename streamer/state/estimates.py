"""A session's estimates so far, and whether anybody could see them."""

from asd_stream.streamer.events.commands import Blinded
from asd_stream.streamer.events.estimates import Course, Estimate, Point


class EstimateHistory:
    """The latest estimate and those before it. It also records blinding, since seeing an estimate can sway a coder."""

    def __init__(self) -> None:
        self.latest: Estimate | None = None
        self.course: list[Point] = []
        """The estimates through the session, by their count of exchanges."""
        self.stale = False
        """Something that the latest estimate rests on has changed since."""
        self.blind = False
        self.shown = False
        """An estimate with items has at some time not been hidden."""
        self.shown_at_s: float | None = None
        """When that first happened, if somebody could be watching the session as it ran."""
        self.hidden_at_first = False

    @property
    def shown_live(self) -> bool:
        return self.shown_at_s is not None

    def apply(self, event: Estimate | Course | Blinded, watched_at_s: float | None) -> None:
        """`watched_at_s` is the session's time, or None if it has ended or runs unattended."""
        match event:
            case Estimate():
                self.latest, self.stale = event, False
                while self.course and self.course[-1].exchanges >= event.exchanges:
                    self.course.pop()
                if event.items:
                    self.course.append(Point(exchanges=event.exchanges, at_s=event.at_s, items=event.items))
            case Course():
                self.course = list(event.points)
            case Blinded():
                self.blind = event.blind
                self.hidden_at_first |= event.blind and not self.shown
        if self.latest and self.latest.items and not self.blind and not self.shown:
            self.shown, self.shown_at_s = True, watched_at_s
