"""What every event has in common."""

from typing import Literal

from pydantic import Field

from asd_stream.streamer.validation import Frozen

Role = Literal["child", "adult", "other"]
OPPOSITE: dict[Role, Role] = {"child": "adult", "adult": "child", "other": "other"}


class Event(Frozen):
    seq: int = Field(default=0, description="The event's place in the session's log, from 1.")
