"""Say what each turn of an exchange does: a small network on a multilingual sentence encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from asd_stream.models.audio import Floats
from asd_stream.models.checkpoints import converted
from asd_stream.models.score.act_signs import BUCKETS, MARKS, RELATIONS, Encode, Signs, Turns, signs_of
from asd_stream.models.score.bert import Bert

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TAGGER = "acts.safetensors"

# Each act, with its letter in the exchanges that teach it. `offline/recipes/exchanges/README.md` defines them.
ADULT_ACTS = {"prompt": "q", "relationships": "p"}
CHILD_ACTS = {
    "relevant": "r",
    "adds": "a",
    "experience": "s",
    "question": "q",
    "asks_back": "x",
    "minimal": "m",
    "echo": "e",
    "own_topic": "t",
    "insight": "i",
}
ACTS = (*ADULT_ACTS, *CHILD_ACTS)

_WIDTH, _HIDDEN, _RANK, _BAG = 384, 128, 48, 24


class ActNetwork(nn.Module):
    """Gives the log odds of each of `ACTS`. The adult's are judged from the adult's turn alone."""

    def __init__(self, dropout: float = 0) -> None:
        super().__init__()
        self.drop = nn.Dropout(dropout)
        self.adult_bag, self.child_bag = nn.Linear(BUCKETS, _BAG), nn.Linear(BUCKETS, _BAG)
        self.asking, self.answering = nn.Linear(_WIDTH, _RANK), nn.Linear(_WIDTH, _RANK)
        self.adult = _two_layers(2 * _WIDTH + _BAG + MARKS, _HIDDEN // 2, len(ADULT_ACTS), dropout)
        self.child = _two_layers(_WIDTH + _RANK + _BAG + RELATIONS + len(ADULT_ACTS), _HIDDEN, len(CHILD_ACTS), dropout)

    def forward(self, signs: Sequence[Tensor]) -> Tensor:
        """`signs` are the fields of `Signs`."""
        adult, child, adult_words, child_words, adult_marks, relations = signs
        whole, last, likest = self.drop(8 * adult).unbind(1)  # Unit vectors have small entries beside the other signs.
        child = self.drop(8 * child)
        asked = self.adult(torch.cat([whole, last, self.adult_bag(self.drop(adult_words)), adult_marks], 1))
        # Whether this kind of reply fits that kind of turn, which their likeness alone does not tell.
        fit = self.asking((last + likest) / 2) * self.answering(child)
        read = [child, fit, self.child_bag(self.drop(child_words)), relations, asked.detach().sigmoid()]
        return torch.cat([asked, self.child(torch.cat(read, 1))], 1)

    @torch.inference_mode()
    def probabilities(self, signs: Signs) -> Floats:
        return self.eval().forward([*map(torch.from_numpy, signs)]).sigmoid().numpy()


@dataclass(frozen=True)
class ActTagger:
    """The network with its encoder, ready to run."""

    weights: Path
    network: ActNetwork
    encoder: Bert

    def __call__(self, exchanges: Sequence[Turns], encode: Encode | None = None, first: int = 0) -> Floats:
        """(exchanges - first, `ACTS`): the probability of each. `encode` may stand for the encoder's, to cache it."""
        return self.network.probabilities(signs_of(exchanges, encode or self.encoder.encode, first))


def load_encoder(threads: int) -> Bert:
    return Bert(converted(ENCODER), threads=threads, mean=True)


def load_tagger(weights: Path, *, threads: int) -> ActTagger:
    network = ActNetwork()
    network.load_state_dict(load_file(weights))
    return ActTagger(weights, network, load_encoder(threads))


def _two_layers(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, outputs))
