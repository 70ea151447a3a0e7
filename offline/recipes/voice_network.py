"""Train the bundled voice network. Run again after an interruption, it goes on from its checkpoint.

python -m asd_stream.offline.recipes.voice_network DATA OUT
"""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from asd_stream.models.audio import to_samples
from asd_stream.models.voice.protonet import prototype_logits
from asd_stream.models.voice.xvector import NO_VOICE, ONE_VOICE, TWO_VOICES, WIDTH, VoiceNetwork
from asd_stream.offline.recipes.corpus import FOLDS
from asd_stream.offline.recipes.episodes import Episodes

EPISODES, WAYS, SHOTS = 4, 10, 3
CROPS_S = (0.32, 0.48, 0.48, 0.64, 0.8, 0.8, 1.0, 1.0, 1.28, 1.6)
VOICES = torch.tensor([ONE_VOICE] * (WAYS * SHOTS + 1) + [NO_VOICE] * 2 + [TWO_VOICES] * 3).repeat(EPISODES)


class Batches(Dataset[tuple[Tensor, Tensor]]):
    """Each step's input bands and speakers. They depend only on the step's number, so any process can make them."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self._bands = episodes, VoiceNetwork().bands

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        episodes = self._episodes
        episodes.random = np.random.default_rng(step)
        torch.default_generator.manual_seed(step)
        length = to_samples(episodes.random.choice(CROPS_S))
        speakers = [episodes.speakers(WAYS) for _ in range(EPISODES)]
        power = torch.cat([episodes.episode(group, SHOTS, length) for group in speakers])
        return self._bands(power), torch.tensor(speakers).flatten().repeat_interleave(SHOTS)


def pooled(network: VoiceNetwork, bands: Tensor) -> Tensor:
    with torch.autocast("cuda", torch.bfloat16, enabled=bands.is_cuda):
        frames = network.frames(bands).float()
    return network.pool(frames.mean(1), frames.square().mean(1))


def episode_loss(embeddings: Tensor, scale: float) -> Tensor:
    """Each shot in turn is the query, and the others make the prototypes."""
    shots = functional.normalize(embeddings).reshape(EPISODES, WAYS, SHOTS, -1)
    logits = torch.cat([prototype_logits(shots.roll(k, 2)[:, :, 1:], shots.roll(k, 2)[:, :, 0]) for k in range(SHOTS)])
    ways = torch.arange(WAYS, device=logits.device)
    return functional.cross_entropy(scale * logits.flatten(0, 1), ways.repeat(EPISODES * SHOTS))


def losses(network: VoiceNetwork, centres: Tensor, bands: Tensor, labels: Tensor, margin: float) -> Tensor:
    statistics = pooled(network, bands)
    voices = functional.cross_entropy(network.voices(statistics), VOICES.to(bands.device))
    xvectors = network.embed(statistics.reshape(EPISODES, -1, statistics.shape[1])[:, : WAYS * SHOTS].flatten(0, 1))
    cosines = xvectors @ functional.normalize(centres).T
    identity = functional.cross_entropy(24 * (cosines - margin * functional.one_hot(labels, len(centres))), labels)
    return torch.stack([identity, episode_loss(xvectors, 6), episode_loss(network.protonet(xvectors), 5), voices])


def train(episodes: Episodes, steps: int, checkpoint: Path, device: str, workers: int) -> VoiceNetwork:
    network = VoiceNetwork().to(device)
    centres = nn.Embedding(len(episodes.speech), WIDTH, device=device)
    nn.init.normal_(centres.weight, std=0.05)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.98), use_buffers=True)  # type: ignore[no-untyped-call]
    optimiser = torch.optim.AdamW([*network.parameters(), centres.weight], weight_decay=0.05, fused=True)
    parts: dict[str, Any] = {"network": network, "centres": centres, "average": average, "optimiser": optimiser}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["done"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    recent = []
    left = range(done + 1, steps + 1)
    for step, batch in zip(left, DataLoader(Batches(episodes), None, sampler=left, num_workers=workers), strict=True):
        bands, labels = (part.to(device) for part in batch)
        optimiser.param_groups[0]["lr"] = 2e-3 * min(step / 300, 0.505 + 0.495 * math.cos(math.pi * step / steps))
        each = losses(network, centres.weight, bands, labels, margin=0.15 * min(1, step / 4000))
        optimiser.zero_grad()
        (each @ each.new_tensor([0.5, 1.0, 0.5, 1.0])).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        recent.append(each.detach())
        if step % 10 == 0:
            average.update_parameters(network)
        if step % 250 == 0 or step == steps:
            print(f"step {step}: identity, x-vector, ProtoNet, voices", torch.stack(recent).mean(0), flush=True)
            recent.clear()
            partial = checkpoint.with_suffix(".partial")
            torch.save({"done": step} | {name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(checkpoint)
    network.load_state_dict(average.module.state_dict())
    return network.cpu().eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds voices/, more-voices/, noise/ and sounds/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=13_500)
    parser.add_argument("--without", choices=FOLDS, help="leave this third of the speakers out")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=0, help="processes that make the episodes")
    options = parser.parse_args()
    torch.manual_seed(0)
    options.out.mkdir(parents=True, exist_ok=True)
    episodes = Episodes(options.data, seed=0, folds=set(FOLDS) - {options.without})
    network = train(episodes, options.steps, options.out / "checkpoint.pt", options.device, options.workers)
    save_file(network.state_dict(), options.out / "weights.safetensors")


if __name__ == "__main__":
    main()
