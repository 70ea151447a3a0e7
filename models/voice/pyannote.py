"""pyannote's segmentation model (Plaquet and Bredin 2023): which of up to three people talk, every 17 ms."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime

from asd_stream.models.audio import FRAME, RATE, Floats
from asd_stream.models.checkpoints import cached, download
from asd_stream.models.errors import ModelError, first_line

NAME = "onnx-community/pyannote-segmentation-3.0"
WINDOW = 10 * RATE // FRAME  # In frames: the length that it was trained on.
NOBODY, ALONE, TOGETHER = 0, slice(1, 4), slice(4, 7)  # Its classes: silence, each speaker, and each two at once.
_HOP, _FIELD = 270, 991  # The samples between its steps, and under each.


class Pyannote:
    """The model, ready to run. It numbers the speakers anew in each window, so it cannot say who they are."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The recogniser has the other cores.
        options.enable_cpu_mem_arena = False
        checkpoint = cached(NAME, NAME, _fetch)
        try:
            self._session = onnxruntime.InferenceSession(
                (checkpoint.folder / "model.onnx").read_bytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"Cannot load '{NAME}': {first_line(error)}. Delete {checkpoint.folder}.") from error

    def __call__(self, frames: Floats) -> Floats:
        """(frames, FRAME) to the probability of each class in each frame, (frames, 7)."""
        audio = np.pad(frames.ravel(), (0, max(0, 2 * _FIELD - frames.size)))
        [[steps]] = self._session.run(None, {"input_values": audio[None, None]})
        nearest = np.rint(((np.arange(len(frames)) + 0.5) * FRAME - _FIELD / 2) / _HOP).astype(int)
        return np.asarray(np.exp(steps[np.clip(nearest, 0, len(steps) - 1)]))


def _fetch(target: Path) -> str:
    source = download(NAME, ["onnx/model.onnx"])
    shutil.copytree(source / "onnx", target)
    return source.name
