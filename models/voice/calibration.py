"""What each voice model's outputs mean. The values belong to the weights, and lie beside them."""

import tomllib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from asd_stream.models.checkpoints import BUNDLED

Array = NDArray[np.floating[Any]]


class _Calibration(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class SegmentingCalibration(_Calibration):
    """When the segmenter believes in a change of speaker, in a voice, and in two voices at once."""

    unlike: float
    """Below this likeness, the two sides of a possible change are more likely two voices than one."""
    change_log_odds: float
    """A segment is cut where the log-odds of a change pass this."""
    no_voice: float
    """A sound is dropped when the probability that it holds no voice passes this."""
    no_voice_brief: float
    """The same for a brief sound, which may be a sneeze that the speech detector took for a syllable."""
    two_voices_throughout: float
    """Past this probability of two voices over a whole segment, no prototype learns from it."""
    two_voices_anywhere: float
    """Past this probability of two voices in any part of a segment, it is marked as overlapped."""


class EmbeddingCalibration(_Calibration):
    """What the cosines of one embedder mean. Likeness is the cosine between two voices with the noise taken out."""

    noise_floor: float
    noise_s: float
    """An embedding of t seconds has `noise_floor + noise_s / t` of noise for each unit of signal."""
    most_sharpness: float
    half_sharpness_s: float
    """A unit of cosine is worth up to `most_sharpness` in log-odds, and half of that after this much speech."""
    one_voice: float
    """Groups of utterances with at least this likeness are merged."""
    two_voices: float
    doubt_s: float
    """A group of t seconds is a voice of its own below a likeness of `two_voices - doubt_s / t` to all the others."""
    stranger: float
    """While only one voice is known, an utterance less like it than this is taken for another person's."""
    dialogue_from: float
    dialogue_until: float
    """Two groups that answer each other's questions are two voices. Over this range of likeness that takes ever more
    evidence, and beyond it none is enough."""
    enrolled_absent: float
    """If no voice has this cosine to an enrolled one, the enrolled person has probably not spoken yet."""
    enrolled_sharpness: float
    """Log-odds for each unit of cosine to an enrolled voice."""

    def weight(self, seconds: Array | float) -> Array:
        """Signal over noise in the embedding of this much speech."""
        return np.asarray(1 / (self.noise_floor + self.noise_s / np.maximum(seconds, 0.05)))

    def sharpness(self, seconds: Array | float) -> Array:
        """Log-odds for each unit of cosine, from this much speech."""
        return np.asarray(self.most_sharpness * np.asarray(seconds) / (seconds + self.half_sharpness_s))


class AgeCalibration(_Calibration):
    """How far an age judge's years, and a voice's pitch, tell a child from an adult."""

    adult_years: float
    """A voice that sounds this old is as likely the child's as the adult's."""
    per_year: float
    """Log-odds of being the child, for each year that a voice sounds younger."""
    per_octave: float
    """The same for each octave of pitch."""
    half_trust_s: float
    """After this much of a voice, its age counts half."""


class RoleCalibration(_Calibration):
    """All that labelling needs to know of the models. A session stores it, so that review labels as the session did."""

    embedding: EmbeddingCalibration
    age: AgeCalibration


def _bundled(part: str) -> dict[str, Any]:
    return tomllib.loads((BUNDLED / "voice" / "calibration" / f"{part}.toml").read_text(encoding="utf-8"))


BUNDLED_SEGMENTING = SegmentingCalibration(**_bundled("segmenting"))
BUNDLED_ROLES = RoleCalibration(
    embedding=EmbeddingCalibration(**_bundled("embedding")), age=AgeCalibration(**_bundled("age"))
)
