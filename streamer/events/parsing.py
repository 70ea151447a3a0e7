"""The parser of a logged event, whatever its type."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from asd_stream.streamer.events.acts import Acts
from asd_stream.streamer.events.capture import Alarm, Gap, Level, SessionEnded, SessionStarted
from asd_stream.streamer.events.commands import Blinded, Coded, Correction, Paused, Redacted
from asd_stream.streamer.events.estimates import Course, Estimate
from asd_stream.streamer.events.facts import FactsChanged
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import (
    Erased,
    Language,
    Provisional,
    Relabelled,
    Retranscribed,
    Roles,
    Spliced,
    Utterance,
)

AnyEvent = Annotated[
    SessionStarted
    | Language
    | Utterance
    | Provisional
    | Spliced
    | Relabelled
    | Roles
    | Measures
    | Acts
    | Coded
    | Estimate
    | Course
    | FactsChanged
    | Correction
    | Blinded
    | Paused
    | Redacted
    | Erased
    | Retranscribed
    | Level
    | Alarm
    | Gap
    | SessionEnded,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[AnyEvent] = TypeAdapter(AnyEvent)
