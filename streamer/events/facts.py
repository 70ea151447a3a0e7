"""What a person says of one session, as against settings, which hold for many."""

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

    def check_channels(self, count: int, source: str) -> None:
        if self.channels and count != len(self.channels):
            raise SettingsError(f"--channels names {len(self.channels)} channels, but there are {count} in {source}.")


class FactsChanged(Event):
    """A batch's manifest or options changed. An age or a code that a person gave in review still holds."""

    type: Literal["facts_changed"] = "facts_changed"
    facts: Facts
