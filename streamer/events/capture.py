"""Events about the input: its start and end, its level, and what went wrong with it."""

from typing import Literal

from pydantic import Field

from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.facts import Facts

SourceKind = Literal["microphone", "file", "demo", "samples", "transcript"]
AlarmKind = Literal["silence", "clipping", "device", "overflow", "disk", "damaged", "stage"]


class SessionStarted(Event):
    """Sent as the first sample is taken. Times count from that sample."""

    type: Literal["session_started"] = "session_started"
    source: SourceKind = Field(description="The demo's voices are synthetic.")
    name: str = Field(description="The file or device.")
    facts: Facts
    unattended: bool = Field(default=False, description="A batch or a program analyses it, with no screen to watch.")
    tracks: str | None = Field(default=None, description="Says which channels are analysed, if a file has several.")


class Level(Event):
    """Twice a second, while audio arrives in real time."""

    type: Literal["level"] = "level"
    at_s: float
    peak_db: float = Field(description="Relative to full scale.")
    lag_s: float = Field(description="How long the oldest audio still to be analysed has waited.")


class Alarm(Event):
    """Something is wrong with the recording, or, with `active` false, is right again or was over at once."""

    type: Literal["alarm"] = "alarm"
    kind: AlarmKind
    active: bool = True
    at_s: float | None
    message: str


class Gap(Event):
    """No audio arrived for this span. Silence stands in for it, so that later times stay true."""

    type: Literal["gap"] = "gap"
    start_s: float
    end_s: float


class SessionEnded(Event):
    """The audio has ended and all of it is analysed."""

    type: Literal["session_ended"] = "session_ended"
    duration_s: float | None
    cut_short: bool = Field(default=False, description="A file was stopped before its end.")
