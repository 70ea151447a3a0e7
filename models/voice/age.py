"""Judge how old a voice sounds."""

from typing import Protocol

from asd_stream.models.voice.calibration import BUNDLED_ROLES, AgeCalibration
from asd_stream.models.voice.model import VoiceModel, VoiceSample


class AgeJudge(Protocol):
    """Says how old a voice sounds. Its calibration says how far to trust that."""

    calibration: AgeCalibration

    def years(self, sample: VoiceSample) -> float: ...


class BundledAgeJudge:
    """The voice network's age head. Its error is about 4 years, and all adults sound about 20 to it."""

    def __init__(self, voice: VoiceModel) -> None:
        self._voice, self.calibration = voice, BUNDLED_ROLES.age

    def years(self, sample: VoiceSample) -> float:
        return float(self._voice.impressions(sample).ages[0])
