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
        self.shown_live = False
        """That first happened before the session had ended."""

    def apply(self, event: Estimate | Course | Blinded, *, live: bool) -> None:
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
        if self.latest and self.latest.items and not self.blind and not self.shown:
            self.shown, self.shown_live = True, live
