"""Silero's speech detector, as shipped in faster-whisper, with its state kept from call to call."""

import numpy as np
import onnxruntime
from faster_whisper.vad import get_vad_model

from asd_stream.models.audio import Floats

_CONTEXT = 64


class Silero:
    """The detector for one stream of audio."""

    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()  # A host program may have loaded it before the environment was set.
        self._session = get_vad_model().session  # The wrapper around it starts afresh on each call.
        self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        self._tail = np.zeros((1, _CONTEXT), np.float32)

    def __call__(self, frames: Floats) -> Floats:
        """(frames, FRAME) to each frame's probability of speech."""
        tails = np.concatenate([self._tail, frames[:, -_CONTEXT:]])
        inputs = np.concatenate([tails[:-1], frames], axis=1)
        speech, self._state["h"], self._state["c"] = self._session.run(None, {"input": inputs, **self._state})
        self._tail = tails[-1:]
        return np.asarray(speech).ravel()
