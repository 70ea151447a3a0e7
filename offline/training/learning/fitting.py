"""Fit scaling, network and calibration to one set of sessions, and to nothing outside it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asd_stream.models.score.calibration import ITEMS, Doubles, Items
from asd_stream.models.score.fusion import FusionNetwork
from asd_stream.models.score.predictor import Predictor, Streams
from asd_stream.offline.training.learning.calibrating import calibrate, prefix_lengths
from asd_stream.offline.training.learning.folds import deal
from asd_stream.offline.training.learning.scaling import fit_scaling
from asd_stream.streamer.settings import TrainingSettings

_BATCH = 128
_CHECK_EVERY = 10


@dataclass(frozen=True)
class TrainingExample:
    """One session's streams and codes."""

    participant: str
    streams: Streams
    codes: Doubles  # (items,), NaN where missing
    items: Items = field(default_factory=lambda: ITEMS)

    def __len__(self) -> int:
        return len(next(iter(self.streams.values())))


def fit(examples: Sequence[TrainingExample], settings: TrainingSettings, seed: int) -> Predictor:
    """Each member leaves out a share of the participants. Its outputs on them stop the training and calibrate."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    codes, participants = np.stack([each.codes for each in examples]), [each.participant for each in examples]
    scalings = {
        name: fit_scaling([each.streams[name] for each in examples], codes, participants, settings, rng)
        for name in examples[0].streams
    }
    streams = {
        name: pad_sequence([scale(torch.from_numpy(each.streams[name])) for each in examples], batch_first=True)
        for name, scale in scalings.items()
    }
    left_out_by = torch.from_numpy(deal(participants, codes, settings.members, rng))
    widths = {name: scaling.width for name, scaling in scalings.items()}
    network = FusionNetwork(
        widths, members=settings.members, hidden=settings.hidden, items=codes.shape[1], dropout=settings.dropout
    )
    lengths = torch.tensor([len(each) for each in examples])
    outputs = _train(network, streams, lengths, torch.from_numpy(codes).float(), left_out_by, settings).double().numpy()
    prefixes = np.stack([prefix_lengths(len(each)) for each in examples])
    calibrations = {
        item: calibrate(outputs[..., index], prefixes, codes[:, index], allowed)
        for index, (item, allowed) in enumerate(examples[0].items.items())
    }
    return Predictor(scalings, network, calibrations)


def _train(
    network: FusionNetwork,
    streams: Mapping[str, Tensor],
    lengths: Tensor,
    codes: Tensor,
    left_out_by: Tensor,
    settings: TrainingSettings,
) -> Tensor:
    """Leaves the network at its best step. Returns the left-out outputs there, (sessions, prefixes, items)."""
    known = codes.isfinite()
    centred = codes - codes.nanmean(0)
    targets = (centred / centred.square().nanmean(0).sqrt().clamp(min=0.1)).nan_to_num()
    learns = torch.arange(network.members)[:, None] != left_out_by  # (members, sessions)
    prefixes = torch.from_numpy(np.stack([prefix_lengths(length) for length in lengths.tolist()]))
    optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay)
    best = (torch.inf, 0, network.state_dict(), torch.empty(0))
    for step in range(1, settings.steps + 1):
        batch = torch.randperm(len(lengths))[:_BATCH]
        places, real = _stretches(lengths[batch], settings.stretch)
        outputs = network.train()({name: stream[batch[:, None], places] for name, stream in streams.items()}).outputs
        weights = real * torch.arange(1, real.shape[1] + 1).clamp(max=8)  # The first few exchanges show no estimate.
        weights = (
            (weights / weights.sum(1, keepdim=True))[..., None] * known[batch, None] * learns[:, batch, None, None]
        )
        errors = ((outputs - targets[batch, None]).square() * weights).sum((1, 2, 3))
        loss = errors / weights.sum((1, 2, 3)).clamp(min=1) + settings.sparsity * network.reliance().sum(1)
        optimiser.zero_grad()
        loss.sum().backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0 or step == settings.steps:
            held = _left_out_outputs(network.eval(), streams, prefixes, left_out_by)
            error = (held - targets[:, None]).square().mean(1)[known].mean()
            score = float(error + settings.sparsity * network.reliance().detach().sum(1).mean())
            if score < best[0]:
                best = (score, step, deepcopy(network.state_dict()), held)
            elif step - best[1] >= settings.patience:
                break
    network.load_state_dict(best[2])
    return best[3]


def _stretches(lengths: Tensor, stretch: int) -> tuple[Tensor, Tensor]:
    """A run of exchanges from each session, (sessions, stretch), and which of them lie inside it."""
    width = min(stretch or int(lengths.max()), int(lengths.max()))
    # Starts are drawn past both ends and then moved inside, so a session's ends are seen as often as its middle.
    starts = (torch.rand(len(lengths)) * (lengths + width) - width).long()
    places = starts.minimum(lengths - width).clamp(min=0)[:, None] + torch.arange(width)
    return places, places < lengths[:, None]


@torch.no_grad()
def _left_out_outputs(
    network: FusionNetwork, streams: Mapping[str, Tensor], prefixes: Tensor, members: Tensor
) -> Tensor:
    parts = []
    for batch in torch.split(torch.arange(len(members)), _BATCH):
        longest = int(prefixes[batch].max())
        outputs = network({name: stream[batch, :longest] for name, stream in streams.items()}).outputs
        parts.append(outputs[members[batch, None], torch.arange(len(batch))[:, None], prefixes[batch] - 1])
    return torch.cat(parts)
