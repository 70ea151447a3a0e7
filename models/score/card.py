"""A score model's `model.json`: what it reads, whom it is for, and what it rests on."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from asd_stream.models.errors import ModelError, first_line
from asd_stream.models.score.calibration import Calibration, Items

FORMAT_VERSION = 2  # 2 may have the acts stream, and items other than the four.
# Raise it whenever a stream's numbers change their meaning, and go on making the earlier ones for earlier models.
FEATURES_VERSION = 2
CARD = "model.json"

StreamName = Literal["lexical", "acoustic", "interaction", "acts"]
TurnOrder = Literal["adult-first", "child-first"]
ZScores = Literal["running", "session"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class FeatureSettings(_Part):
    """How the streams that the model reads are made."""

    version: int = FEATURES_VERSION
    streams: tuple[StreamName, ...]
    bert: str
    """A hub name, or a folder, which may lie inside the model's."""
    order: TurnOrder
    z_scores: ZScores


class Scope(_Part):
    """Whom the model is for. A field that is left empty sets no limit."""

    youngest: float | None = None
    under: float | None = None
    fluent_only: bool = False
    languages: tuple[str, ...] = ()
    needs_audio: bool = False


class ScoreCard(_Part):
    """All of a score model but its weights."""

    format_version: int = FORMAT_VERSION
    basis: str
    rests_on: Literal["balance", "exchanges", "acts"]
    features: FeatureSettings
    scope: Scope
    withheld_items: dict[str, str] = {}
    needs_relationships: tuple[str, ...] = ()
    """Items that are shown only once relationships have been talked about."""
    participants: tuple[str, ...] = ()
    """Whose sessions it was trained on."""
    calibrations: dict[str, Calibration]
    """For each item, in the order of the network's outputs."""
    results: dict[str, Any] = {}

    @property
    def items(self) -> Items:
        return {name: each.codes for name, each in self.calibrations.items()}


def read_card(folder: Path) -> ScoreCard:
    try:
        values = json.loads((folder / CARD).read_bytes())
        if (found := values["format_version"]) > FORMAT_VERSION:
            raise ModelError(f"{folder} has format version {found}, from a newer asd-stream. Upgrade to use it.")
        return ScoreCard.model_validate(values)
    except OSError:
        raise ModelError(f"{folder} has no {CARD}. Give 'bundled' or a folder made by asd-stream train.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{folder / CARD} is damaged: {first_line(error)}. Restore it or train again.") from None
