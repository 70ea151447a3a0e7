"""What every event has in common."""

from typing import Literal, get_args

from pydantic import Field

from asd_stream.streamer.validation import Frozen

Role = Literal["child", "adult", "other"]
ROLES: tuple[Role, ...] = get_args(Role)
OPPOSITE: dict[Role, Role] = {"child": "adult", "adult": "child", "other": "other"}


class Event(Frozen):
    seq: int = Field(default=0, description="The event's place in the session's log, from 1.")

    def same_as(self, other: "Event | None") -> bool:
        """But for their places in the log."""
        return other is not None and self == other.model_copy(update={"seq": self.seq})
