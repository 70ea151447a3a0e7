"""The prototypical network of Koluguri et al. (2020), a head on x-vectors."""

import torch
from torch import Tensor, nn


class ProtoNet(nn.Sequential):
    """Projects an x-vector to 32 values, in which two speakers of one session lie far apart."""

    def __init__(self, inputs: int) -> None:
        layers: list[nn.Module] = []
        for width in (128, 64):
            layers += [nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.2)]
            inputs = width
        super().__init__(*layers, nn.Linear(inputs, 32))


def prototype_logits(support: Tensor, queries: Tensor) -> Tensor:
    """Minus the squared distance of each query to each class's mean.

    (..., classes, shots, width) and (..., queries, width) give (..., queries, classes).
    """
    return -torch.square(queries.unsqueeze(-2) - support.mean(-2).unsqueeze(-3)).sum(-1)
