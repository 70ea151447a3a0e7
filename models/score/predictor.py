"""What training fits: each stream's scaling, the fusion network and each item's calibration."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from asd_stream.models.audio import Floats
from asd_stream.models.score.calibration import Calibration, Doubles
from asd_stream.models.score.fusion import Fused, FusionNetwork, State

Streams = Mapping[str, Floats]
"""A session's features by stream, each (exchanges, width). What was not measured is NaN."""

_FARTHEST = 5.0  # Standard deviations. Some functionals, such as kurtosis, have very long tails.


@dataclass(frozen=True)
class Scaling:
    """Standardises a stream's columns and, given axes, keeps only those directions."""

    mean: Tensor
    spread: Tensor
    gain: Tensor
    axes: Tensor | None = None

    @property
    def width(self) -> int:
        return len(self.mean) if self.axes is None else self.axes.shape[1]

    def __call__(self, rows: Tensor) -> Tensor:
        standard = (rows - self.mean).div_(self.spread).nan_to_num_(0).clamp_(-_FARTHEST, _FARTHEST)
        return (standard if self.axes is None else standard @ self.axes) * self.gain


@dataclass(frozen=True)
class Predictor:
    """Takes a session's streams to a probability for each code of each item."""

    scalings: Mapping[str, Scaling]
    network: FusionNetwork
    calibrations: Mapping[str, Calibration]

    def run(self, streams: Streams, state: State | None = None) -> Fused:
        """One session, or with `state` its next exchanges."""
        with torch.inference_mode():
            scaled = {name: scale(torch.from_numpy(streams[name]))[None] for name, scale in self.scalings.items()}
            return self.network.forward(scaled, state)

    def probabilities(self, outputs: Tensor, exchanges: ArrayLike) -> dict[str, Doubles]:
        """The members' outputs, (members, ..., items), to (..., codes) for each item."""
        mean = outputs.mean(0).numpy()
        return {
            item: calibration.probabilities(mean[..., index], exchanges)
            for index, (item, calibration) in enumerate(self.calibrations.items())
        }

    def tensors(self) -> dict[str, Tensor]:
        tensors = {f"network.{name}": tensor for name, tensor in self.network.state_dict().items()}
        for stream, scaling in self.scalings.items():
            tensors |= {f"{stream}.{name}": tensor for name, tensor in vars(scaling).items() if tensor is not None}
        return {name: tensor.contiguous() for name, tensor in tensors.items()}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], calibrations: Mapping[str, Calibration]) -> "Predictor":
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition(".")
            groups.setdefault(group, {})[name] = tensor
        weights = groups.pop("network")
        scalings = {stream: Scaling(**parts) for stream, parts in groups.items()}
        members, hidden, items = weights["output.weight"].shape
        widths = {stream: scaling.width for stream, scaling in scalings.items()}
        network = FusionNetwork(widths, members=members, hidden=hidden, items=items)
        network.load_state_dict(weights)
        return cls(scalings, network.eval(), calibrations)
