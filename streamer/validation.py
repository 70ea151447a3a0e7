"""The base of everything that is validated on its way in or out."""

from typing import TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from asd_stream.models.errors import SettingsError

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, json_schema_serialization_defaults_required=True
    )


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
