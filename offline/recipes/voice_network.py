"""Train the bundled voice network. Run again after an interruption, it goes on from its checkpoint.

python -m asd_stream.offline.recipes.voice_network DATA OUT
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from asd_stream.models.audio import to_samples
from asd_stream.models.voice.protonet import prototype_logits
from asd_stream.models.voice.xvector import NO_VOICE, ONE_VOICE, TWO_VOICES, WIDTH, VoiceNetwork
from asd_stream.offline.recipes.episodes import Episodes

EPISODES, WAYS, SHOTS = 4, 10, 3
CROPS_S = (0.32, 0.48, 0.48, 0.64, 0.8, 0.8, 1.0, 1.0, 1.28, 1.6)
VOICES = torch.tensor([ONE_VOICE] * (WAYS * SHOTS + 1) + [NO_VOICE] * 2 + [TWO_VOICES] * 3).repeat(EPISODES)
OLDEST = 20  # Voices change too slowly after this age to be worth telling apart.


def pooled(network: VoiceNetwork, power: Tensor) -> Tensor:
    bands = network.bands(power)
    with torch.autocast("cpu", torch.bfloat16):
        frames = network.frames(bands).float()
    return network.pool(frames.mean(1), frames.square().mean(1))


def episode_loss(embeddings: Tensor, scale: float) -> Tensor:
    """Each shot in turn is the query, and the others make the prototypes."""
    shots = functional.normalize(embeddings).reshape(EPISODES, WAYS, SHOTS, -1)
    logits = torch.cat([prototype_logits(shots.roll(k, 2)[:, :, 1:], shots.roll(k, 2)[:, :, 0]) for k in range(SHOTS)])
    return functional.cross_entropy(scale * logits.flatten(0, 1), torch.arange(WAYS).repeat(EPISODES * SHOTS))


def losses(network: VoiceNetwork, centres: Tensor, episodes: Episodes, margin: float) -> Tensor:
    length = to_samples(episodes.random.choice(CROPS_S))
    speakers = [episodes.speakers(WAYS) for _ in range(EPISODES)]
    statistics = pooled(network, torch.cat([episodes.episode(group, SHOTS, length) for group in speakers]))
    voices = functional.cross_entropy(network.voices(statistics), VOICES)
    xvectors = network.embed(statistics.reshape(EPISODES, -1, statistics.shape[1])[:, : WAYS * SHOTS].flatten(0, 1))
    labels = torch.tensor(speakers).flatten().repeat_interleave(SHOTS)
    cosines = xvectors @ functional.normalize(centres).T
    identity = functional.cross_entropy(24 * (cosines - margin * functional.one_hot(labels, len(centres))), labels)
    return torch.stack([identity, episode_loss(xvectors, 6), episode_loss(network.protonet(xvectors), 5), voices])


def train(episodes: Episodes, steps: int, checkpoint: Path) -> VoiceNetwork:
    network = VoiceNetwork()
    centres = nn.Embedding.from_pretrained(0.05 * torch.randn(len(episodes.speech), WIDTH), freeze=False)  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.98), use_buffers=True)  # type: ignore[no-untyped-call]
    optimiser = torch.optim.AdamW([*network.parameters(), centres.weight], weight_decay=0.05, fused=True)
    parts = {"network": network, "centres": centres, "average": average, "optimiser": optimiser}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["done"]
        episodes.random = np.random.default_rng(done)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    recent = []
    for step in range(done + 1, steps + 1):
        optimiser.param_groups[0]["lr"] = 2e-3 * min(step / 300, 0.505 + 0.495 * math.cos(math.pi * step / steps))
        each = losses(network, centres.weight, episodes, margin=0.15 * min(1, step / 4000))
        optimiser.zero_grad()
        (each @ torch.tensor([0.5, 1.0, 0.5, 1.0])).backward()  # type: ignore[no-untyped-call]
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
    return network.eval()


@torch.no_grad()
def fit_age(network: VoiceNetwork, episodes: Episodes) -> None:
    """Fit the age head by ridge regression, and print its error on speakers left out of the fit."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GroupKFold, cross_val_predict

    crops = 24
    rows = []
    for speaker in episodes.ages:
        for _ in range(crops // 2):
            audio = torch.stack([episodes.crop(episodes.speech[speaker], to_samples(1.6)) for _ in range(2)])
            rows.append(network.embed(pooled(network, episodes.recorded(episodes.in_room(audio), vary_pitch=False))))
    xvectors, ages = torch.cat(rows).numpy(), np.minimum(list(episodes.ages.values()), OLDEST)
    ridge, groups = Ridge(alpha=0.5), np.arange(len(ages)).repeat(crops)
    unseen = cross_val_predict(ridge, xvectors, ages[groups], groups=groups, cv=GroupKFold(10))
    unseen = unseen.reshape(-1, crops).mean(1)
    print(f"voice age: error {np.std(unseen - ages):.1f} years; oldest under 9: {unseen[ages < 9].max():.1f}")
    ridge.fit(xvectors, ages[groups])
    network.age.load_state_dict({"weight": torch.tensor(ridge.coef_)[None], "bias": torch.tensor([ridge.intercept_])})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds voices/, more-voices/, noise/ and sounds/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=18_000)
    options = parser.parse_args()
    torch.manual_seed(0)
    options.out.mkdir(parents=True, exist_ok=True)
    episodes = Episodes(options.data, seed=0)
    network = train(episodes, options.steps, options.out / "checkpoint.pt")
    fit_age(network, episodes)
    save_file(network.state_dict(), options.out / "weights.safetensors")


if __name__ == "__main__":
    main()
