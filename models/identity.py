"""What a session records of each model that it used."""

from pydantic import BaseModel, ConfigDict


class ModelIdentity(BaseModel):
    """Enough to load a model again, and to tell whether it is the same one."""

    model_config = ConfigDict(frozen=True)

    name: str
    """As a setting would give it: `bundled`, a hub name or a folder."""
    revision: str
    device: str | None = None
