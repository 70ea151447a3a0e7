"""An utterance's pitch level and range, from openSMILE's track of it."""

import math

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.streamer.events.transcript import Utterance

_FEWEST_VOICED = 10  # Frames.


def voiced_pitches(track: Floats | None) -> Floats | None:
    """The pitch of each voiced frame, lowest first, or None if there are too few to go by."""
    pitches = None if track is None else np.sort(track[track > 0])
    return pitches if pitches is not None and len(pitches) >= _FEWEST_VOICED else None


def with_pitch(utterance: Utterance, track: Floats | None) -> Utterance:
    if (pitches := voiced_pitches(track)) is None:
        return utterance.model_copy(update={"pitch_hz": None, "pitch_range_st": None})
    low, median, high = (float(pitches[round(share * (len(pitches) - 1))]) for share in (0.1, 0.5, 0.9))
    span = round(12 * math.log2(high / low), 1)
    return utterance.model_copy(update={"pitch_hz": round(median, 1), "pitch_range_st": span})
