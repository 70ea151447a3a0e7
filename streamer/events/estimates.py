"""Events that carry the item estimates."""

from typing import Literal

from pydantic import Field

from asd_stream.streamer.events.base import Event
from asd_stream.streamer.validation import Frozen

NOTICE = "These estimates are not a diagnosis."


class ItemEstimate(Frozen):
    expected: float
    interval: tuple[int, int] = Field(description="The lowest and highest code of the 80% interval.")
    probabilities: tuple[float, ...] = Field(description="One for each code, from 0 up.")


class Weight(Frozen):
    """An exchange that weighed on an estimate."""

    utterances: tuple[int, ...]
    share: float


class Estimate(Event):
    """Replaces the estimate before it."""

    type: Literal["estimate"] = "estimate"
    status: Literal["withheld", "provisional", "final"]
    basis: str
    notice: str = NOTICE
    reason: str | None = Field(default=None, description="Why there are no items, while withheld.")
    needs_age: bool = Field(default=False, description="The participant's age is not known, and giving it would help.")
    out_of_scope: bool = Field(default=False, description="Shown only because the research option overrode the scope.")
    exchanges: int
    at_s: float | None = Field(default=None, description="The end of the last exchange counted.")
    items: dict[str, ItemEstimate] = Field(default={}, description="By item, such as OINF. Empty while withheld.")
    withheld_items: dict[str, str] = Field(default={}, description="Items that are not shown, with the reason.")
    rests_on: str | None = None
    weights: tuple[Weight, ...] = ()


class Point(Frozen):
    exchanges: int
    at_s: float | None
    items: dict[str, ItemEstimate]


class Course(Event):
    """What the estimates would have been through the session, had its present roles and words been known."""

    type: Literal["course"] = "course"
    points: tuple[Point, ...]
