"""Decide whether a stretch of sound is speech, a voice without words, or noise."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import logit

from asd_stream.models.audio import RATE
from asd_stream.models.voice.calibration import Signs, Weights
from asd_stream.streamer.segmenting.vad import Frame

# In frames of 32 ms.
_SHORTEST_WORD = 4
_SHORTEST_VOCALISATION = 7
_SHORTEST_FAINT = 10
_SHORTEST_PHRASE = 16

_CRY_HZ = 350
_SURELY_NO_VOICE = 0.7  # Barks and sneezes get more than this from the voice network, and whispers less.

Kind = Literal["speech", "faint speech", "vocalisation", "noise"]


def speech_signs(frames: Sequence[Frame], no_voice: float) -> Signs:
    """`no_voice` is the voice network's probability that the frames hold none."""
    silero = [frame.speech for frame in frames]
    return {
        "silero": float(np.mean(silero)),
        "silero_peak": max(silero),
        "pyannote": float(np.mean([max(frame.active, frame.active_alone) for frame in frames])),
        "no_voice": float(logit(np.clip(no_voice, 0.001, 0.999))),
        "length": float(np.log(len(frames))),
    }


def may_be_a_voice(frames: Sequence[Frame]) -> bool:
    """A first check, which spares the networks most clicks and knocks."""
    return sum(frame.spoken for frame in frames) >= _SHORTEST_WORD or _is_vocal(frames)


def kind_of(frames: Sequence[Frame], no_voice: float, speech: Weights, threshold: float) -> Kind:
    if sum(frame.spoken for frame in frames) >= _SHORTEST_WORD and speech.log_odds(speech_signs(frames, no_voice)) > 0:
        if sum(frame.speech >= threshold for frame in frames) >= _SHORTEST_WORD:
            return "speech"
        is_tone = all(frame.period for frame in frames) and not _is_vocal(frames)
        is_cry = _share_of_cry(frames) > 0.4
        if len(frames) >= _SHORTEST_FAINT and no_voice < _SURELY_NO_VOICE and not (is_tone or is_cry):
            return "faint speech"
    return "vocalisation" if no_voice < 0.5 and _is_vocal(frames) else "noise"


def may_be_a_cry(frames: Sequence[Frame]) -> bool:
    """A cry or a squeal is high, or has a clear pitch throughout, where speech has consonants. A cough is short."""
    mostly_pitched = 2 * sum(frame.period > 0 for frame in frames) > len(frames)
    return len(frames) < _SHORTEST_PHRASE or mostly_pitched or _share_of_cry(frames) > 0.1


def _share_of_cry(frames: Sequence[Frame]) -> float:
    """How much of a sound is pitched above a child's speech."""
    return sum(0 < frame.period < RATE / _CRY_HZ for frame in frames) / len(frames)


def _is_vocal(frames: Sequence[Frame]) -> bool:
    """A voice never holds its pitch as a beep or a motor does."""
    periods = [frame.period for frame in frames if frame.period]
    return len(periods) >= _SHORTEST_VOCALISATION and bool(np.ptp(np.percentile(periods, [10, 90])) > 1.5)
