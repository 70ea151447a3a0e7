"""What a person says of one session, as against settings, which hold for many."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from asd_stream.models.errors import SettingsError
from asd_stream.streamer.events.base import Event, Role
from asd_stream.streamer.validation import AnyCase, Frozen

Age = Annotated[float, Field(gt=0, le=120)]


class Facts(Frozen):
    age: Age | None = None
    participant: str | None = Field(None, max_length=200)
    visit: str | None = Field(None, max_length=200)
    examiner: str | None = Field(None, max_length=200)
    module: str | None = Field(None, max_length=200)
    first_speaker: Annotated[Literal["adult", "child"] | None, AnyCase] = None
    channels: tuple[Annotated[Role, AnyCase], ...] | None = None
    """Whose microphone each channel is."""
    tracks: tuple[str, ...] | None = None
    """Which of a recording's tracks to analyse, each as `2`, or as `2.1` for one channel of it."""
    voices: tuple[Path, ...] = ()
    """Voice profiles from `asd-stream enroll`."""
    ignore_scope: bool = False
    """For research: estimate even for a participant outside the model's scope, and mark every output."""

    @field_validator("channels")
    @classmethod
    def _one_each(cls, roles: tuple[Role, ...] | None) -> tuple[Role, ...] | None:
        if roles is not None and sorted(roles) != ["adult", "child"]:
            raise ValueError("should be child,adult or adult,child")
        return roles

    @field_validator("tracks", mode="before")
    @classmethod
    def _numbered(cls, tracks: object) -> tuple[str, ...] | None:
        if tracks is None:
            return None
        text = " ".join(map(str, tracks)) if isinstance(tracks, list | tuple) else str(tracks)
        names = tuple(re.findall(r"[^,;\s]+", text))
        if not names or not all(re.fullmatch(r"[1-9]\d?(\.[1-9]\d?)?", name) for name in names):
            raise ValueError("should be tracks such as 1,2, or channels such as 1.2 for the second of the first track")
        return names

    def check_channels(self, count: int, source: str) -> None:
        if self.channels and count != len(self.channels):
            way = " Choose two with --tracks." if count > len(self.channels) else ""
            raise SettingsError(
                f"--channels names {len(self.channels)} channels, but there are {count} in {source}.{way}"
            )


class FactsChanged(Event):
    """A batch's manifest or options changed. An age or a code that a person gave in review still holds."""

    type: Literal["facts_changed"] = "facts_changed"
    facts: Facts
