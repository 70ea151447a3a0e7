"""The base of everything that is validated on its way in or out."""

from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from asd_stream.models.errors import SettingsError

Role = Literal["child", "adult", "other"]
OPPOSITE: dict[Role, Role] = {"child": "adult", "adult": "child", "other": "other"}


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )


class Event(Frozen):
    seq: int = Field(default=0, description="The event's place in the session's log, from 1.")


Model = TypeVar("Model", bound=Frozen)


def validated(kind: type[Model], values: object, where: str) -> Model:
    """Build `kind` from what a user wrote, or name each value that is wrong."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            name = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                faults.append(f"unknown setting '{name}'")
            else:
                message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
                faults.append(f"{name} = {fault['input']!r}: {message}" if name else message)
        raise SettingsError(f"{where}: {'; '.join(faults)}.") from None
