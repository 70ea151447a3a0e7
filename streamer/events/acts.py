"""The `acts` event."""

from typing import Literal

from pydantic import Field

from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.measures import Reading
from asd_stream.streamer.validation import Frozen


class TaggedExchange(Frozen):
    """An exchange, with the observations that it is an example of."""

    utterances: tuple[int, ...] = Field(description="The adult's turn, and then the child's.")
    child_words: int
    shows: tuple[str, ...]


class Acts(Event):
    """What the child's turns do. Of the exchanges sent so far, keep the `first`, and put these after them."""

    type: Literal["acts"] = "acts"
    first: int
    exchanges: tuple[TaggedExchange, ...]
    counts: dict[str, Reading] = Field(description="By observation, for the whole session.")
