"""Train the three networks of Koluguri et al. (2020) on x-vectors. They share one body, and one session is one task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from asd_stream.models.voice.protonet import ProtoNet, prototype_logits

SHOTS = 5
QUERIES = 15
STEPS = 600


@dataclass(frozen=True)
class LabelledSession:
    """One session's x-vectors, (utterances, width), with more than SHOTS for each role."""

    participant: str
    child: Tensor
    adult: Tensor

    def draw(self, queries: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """A random support set (2, SHOTS, width), the queries, and their classes: 0 for the child."""
        shuffled = [each[torch.randperm(len(each))] for each in (self.child, self.adult)]
        rest = [each[SHOTS:][:queries] for each in shuffled]
        return torch.stack([each[:SHOTS] for each in shuffled]), torch.cat(rest), classes_of(*map(len, rest))


def classes_of(children: int, adults: int) -> Tensor:
    return torch.tensor([0] * children + [1] * adults)


def project(network: nn.Module, xvectors: Tensor) -> Tensor:
    """On the unit sphere, where the live prototypes are."""
    return functional.normalize(network(xvectors))


def train_protonet(sessions: Sequence[LabelledSession], steps: int = STEPS) -> ProtoNet:
    network = ProtoNet(sessions[0].child.shape[1])

    def loss(sessions: list[LabelledSession]) -> Tensor:
        draws = [session.draw(QUERIES) for session in sessions]
        # Several sessions share a pass, so that batch norm does not learn to lean on one session's own mean.
        parts = [part for support, queries, _ in draws for part in (support.flatten(0, 1), queries)]
        embedded = project(network, torch.cat(parts)).split([len(part) for part in parts])  # type: ignore[no-untyped-call]
        losses = [
            functional.cross_entropy(5 * prototype_logits(support.reshape(2, SHOTS, -1), queries), classes)
            for support, queries, (*_, classes) in zip(embedded[::2], embedded[1::2], draws, strict=True)
        ]
        return torch.stack(losses).mean()

    _fit(network, sessions, loss, steps)
    return network


def train_classifier(sessions: Sequence[LabelledSession], steps: int = STEPS) -> nn.Sequential:
    """The baseline: child or adult by cross-entropy, whatever the session."""
    network = nn.Sequential(ProtoNet(sessions[0].child.shape[1]), nn.ReLU(), nn.Linear(32, 2))

    def loss(sessions: list[LabelledSession]) -> Tensor:
        supports = torch.stack([session.draw()[0] for session in sessions], 1).flatten(0, 2)
        return functional.cross_entropy(network(supports), classes_of(len(supports) // 2, len(supports) // 2))

    _fit(network, sessions, loss, steps)
    return network


def train_siamese(sessions: Sequence[LabelledSession], steps: int = STEPS) -> ProtoNet:
    """Twin passes of one body, told whether two utterances of a session have the same speaker."""
    network = ProtoNet(sessions[0].child.shape[1])
    classes = classes_of(SHOTS, SHOTS)
    same = (classes[:, None] == classes).float()

    def loss(sessions: list[LabelledSession]) -> Tensor:
        supports = torch.cat([session.draw()[0].flatten(0, 1) for session in sessions])
        embedded = project(network, supports).reshape(len(sessions), 2 * SHOTS, -1)
        logits = 8 * (embedded @ embedded.mT - 0.5)
        return functional.binary_cross_entropy_with_logits(logits, same.expand_as(logits))

    _fit(network, sessions, loss, steps)
    return network


def _fit(
    network: nn.Module, sessions: Sequence[LabelledSession], loss: Callable[[list[LabelledSession]], Tensor], steps: int
) -> None:
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)
    for _ in range(steps):
        optimiser.zero_grad()
        loss([sessions[index] for index in torch.randperm(len(sessions))[:4].tolist()]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    network.eval()
