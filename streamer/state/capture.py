"""What was recorded of a session, and what was not."""

import math
from dataclasses import dataclass, field

from asd_stream.streamer.events.capture import Alarm, Gap, SessionEnded
from asd_stream.streamer.events.commands import Paused, Redacted


@dataclass
class CaptureHistory:
    """The audio's end, the spans of it that hold no sound, and the alarms raised along the way."""

    ended: SessionEnded | None = None
    pauses: list[Paused] = field(default_factory=list)
    """Each pause, then its resumption."""
    gaps: list[Gap] = field(default_factory=list)
    redactions: list[Redacted] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)

    @property
    def paused(self) -> bool:
        return bool(self.pauses and self.pauses[-1].paused and not self.ended)

    @property
    def paused_spans(self) -> list[tuple[float, float]]:
        """A pause that was never resumed lasts until the session's end, which is infinity until it has one."""
        times = [each.at_s for each in self.pauses]
        end_s = (self.ended.duration_s or max(times, default=0)) if self.ended else math.inf
        return list(zip(times[::2], [*times[1::2], end_s], strict=False))

    @property
    def unheard_spans(self) -> list[tuple[float, float]]:
        """Paused, missing or redacted."""
        return [*self.paused_spans, *((each.start_s, each.end_s) for each in self.gaps + self.redactions)]
