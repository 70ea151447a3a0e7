"""What each voice model's outputs mean. The values belong to the weights, and lie beside them."""

import tomllib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, RootModel

from asd_stream.models.checkpoints import BUNDLED

Array = NDArray[np.floating[Any]]
Signs = Mapping[str, Array | float]
VOICE_FOLDER = BUNDLED / "voice"


class _Calibration(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Weights(RootModel[dict[str, float]]):
    """A logistic model: the log-odds that one unit of each named sign adds, and a `bias`."""

    def log_odds(self, signs: Signs) -> Array:
        """Signs that it has no weight for are passed over."""
        return np.asarray(sum(weight * {**signs, "bias": 1}[name] for name, weight in self.root.items()))


class SegmentingCalibration(_Calibration):
    """When the segmenter believes in speech, and in a change of speaker."""

    speech: Weights
    """That a sound is speech, from the detectors' opinions of it."""
    change: Weights
    """That the speaker changes at one point, from the voices on its two sides and from pyannote."""
    change_by_voice: Weights
    """The same without pyannote, which is asked only where this makes a change likely."""


class EmbeddingCalibration(_Calibration):
    """What the distances of one embedder mean. A distance is 1 less a cosine.

    A room, its noise and the microphone make all of a session's voices more alike, so distances are measured in units
    of the session's own scatter: how far a long utterance lies from its voice.
    """

    usual_scatter: float
    """Assumed until a session has shown its own."""
    half_weight_s: float
    """An utterance of this length lies twice as far from its voice as a long one."""
    sharpness: float
    """The log-odds that one scatter is worth."""
    link: float
    """What it is worth that pyannote takes two utterances for one speaker's, where it parts the voices perfectly."""
    stranger: float
    """An utterance this many scatters from a voice is as likely to be somebody else's."""
    second_voice: Weights
    """That a session's two groups of utterances are two people's."""
    second_voice_by_sound: Weights
    """The same by the embeddings alone, since pyannote and the age judge can both take a teenager for a woman."""
    third_voice: Weights
    """The same of the most alike two, among three groups or more."""

    def weight(self, seconds: Array | float) -> Array:
        """How precise the embedding of this much speech is, from 0 to 1."""
        return np.asarray((np.asarray(seconds) + 0.01) / (seconds + self.half_weight_s))


class AgeCalibration(_Calibration):
    """How far an age judge's years tell a child from an adult."""

    grown_years: float
    """Older than this, a teenager and an adult sound much the same."""
    per_year: float
    """Log-odds of being the child, for each year that a voice sounds younger than that."""
    per_grown_year: float
    """What each year less is worth at any age."""
    half_trust_s: float
    """After this much of a voice, its age counts half."""

    def child_log_odds(self, years: Array, seconds: Array) -> Array:
        """For each voice. One that has not been heard is taken to sound just grown."""
        younger = (self.grown_years - years) * seconds / (seconds + self.half_trust_s)
        return np.asarray(self.per_year * np.logaddexp(0, younger) + self.per_grown_year * younger)


class RoleCalibration(_Calibration):
    """All that labelling needs to know of the models. A session stores it, so that review labels as the session did."""

    embedding: EmbeddingCalibration
    age: AgeCalibration


def _bundled(part: str) -> dict[str, Any]:
    return tomllib.loads((VOICE_FOLDER / "calibration" / f"{part}.toml").read_text(encoding="utf-8"))


BUNDLED_SEGMENTING = SegmentingCalibration(**_bundled("segmenting"))
BUNDLED_ROLES = RoleCalibration(
    embedding=EmbeddingCalibration(**_bundled("embedding")), age=AgeCalibration(**_bundled("age"))
)
