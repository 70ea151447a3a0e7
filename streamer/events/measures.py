"""The `measures` event."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from asd_stream.streamer.events.base import Event


class Reading(TypedDict):
    """A measure's value, which is null below its minimum, and its sample size."""

    value: int | float | None
    n: int


class Measures(Event):
    """Replaces the measures before it that have the same `activity`. Each part is keyed by a measure's name."""

    type: Literal["measures"] = "measures"
    activity: str | None = Field(default=None, description="Null for the whole session.")
    fillers_from: tuple[str, ...] = Field(default=(), description="Who wrote the lines in which um and uh are counted.")
    child: dict[str, Reading]
    adult: dict[str, Reading]
    both: dict[str, Reading]
