"""One GRU for each stream, fused by a dense layer and attention: Chen, Gau and Lee (2020), section 3.4.

Several such networks, the members, are held side by side in each tensor. Their GRUs are so small that the time goes
into calling torch, so stepping them all at once costs about as much as stepping one `nn.GRU`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

_LARGEST_LOGIT = 30.0  # Keeps the sums of exponentials finite.


class State(NamedTuple):
    """All that the network keeps of the exchanges so far."""

    hidden: Tensor  # (members * streams, sessions, hidden)
    weighted: Tensor  # (members, sessions, 1, items): the softmax's numerator
    total: Tensor  # (members, sessions, 1, items): its denominator


class Fused(NamedTuple):
    """The network's output for some exchanges, and the state from which to go on."""

    outputs: Tensor  # (members, sessions, exchanges, items): the regression on each prefix of the session
    attention: Tensor  # (members, sessions, exchanges, items): not yet divided by the total
    state: State


class Dense(nn.Module):
    """A linear layer for each member."""

    def __init__(self, members: int, inputs: int, outputs: int, spread: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-spread, spread))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        """(members, rows, inputs), or (rows, inputs) for all of them, to (members, rows, outputs)."""
        return torch.baddbmm(self.bias, rows.expand(len(self.weight), -1, -1), self.weight)


class FusionNetwork(nn.Module):
    """The score network. It can stop after any exchange and go on later, which is what makes it live."""

    def __init__(self, widths: Mapping[str, int], *, members: int, hidden: int, items: int, dropout: float = 0) -> None:
        super().__init__()
        self.members, self.hidden = members, hidden
        spread = hidden**-0.5
        self.inputs = nn.ModuleDict({name: Dense(members, widths[name], 3 * hidden, 0.1) for name in sorted(widths)})
        self.recurrent = Dense(members * len(widths), hidden, 3 * hidden, spread)
        self.dropout = nn.Dropout(dropout)
        self.fusion = Dense(members, len(widths) * hidden, hidden, spread)
        self.attention = Dense(members, hidden, items, 0)
        self.output = Dense(members, hidden, items, 0.1)

    def forward(self, streams: Mapping[str, Tensor], state: State | None = None) -> Fused:
        """Each stream is (sessions, exchanges, width). With `state`, they go on from where it was taken."""
        sessions, exchanges, _ = next(iter(streams.values())).shape
        gates = torch.stack([layer(streams[name].flatten(0, 1)) for name, layer in self.inputs.items()], 1)
        gates = gates.view(-1, sessions, exchanges, 3 * self.hidden)
        hidden = state.hidden if state else gates.new_zeros(len(gates), sessions, self.hidden)
        history = []
        for step in gates.unbind(2):
            hidden = self._gru(step, hidden)
            history.append(hidden)
        joined = torch.stack(history, 2).view(self.members, -1, sessions * exchanges, self.hidden).transpose(1, 2)
        fused = self.fusion(self.dropout(joined.flatten(2)))
        shape = (self.members, sessions, exchanges, -1)
        attention = self.attention(fused).view(shape).clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT).exp()
        weighted, total = (attention * self.output(fused).view(shape)).cumsum(2), attention.cumsum(2)
        if state:
            weighted, total = weighted + state.weighted, total + state.total
        return Fused(weighted / total, attention, State(hidden, weighted[:, :, -1:], total[:, :, -1:]))

    def reliance(self) -> Tensor:
        """(members, streams): the size of the weights through which each stream reaches the outputs."""
        return self.fusion.weight.view(self.members, len(self.inputs), -1).square().sum(2).add(1e-12).sqrt()

    def _gru(self, gates: Tensor, hidden: Tensor) -> Tensor:
        sizes = [2 * self.hidden, self.hidden]
        given, given_candidate = gates.split_with_sizes(sizes, 2)
        kept, kept_candidate = self.recurrent(hidden).split_with_sizes(sizes, 2)
        reset, update = torch.sigmoid(given + kept).chunk(2, 2)
        return torch.lerp(torch.addcmul(given_candidate, reset, kept_candidate).tanh(), hidden, update)
