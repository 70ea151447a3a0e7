"""The paper's lexical baseline, Word2Vec under a Quick-Thought encoder, fitted to a site's own transcripts.

Mikolov et al. (2013), skip-gram with negative sampling; Logeswaran and Lee (2018), telling the next sentence.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from asd_stream.models.audio import Floats
from asd_stream.offline.training.progress import tracked
from asd_stream.streamer.conversation.words import word_forms

_WIDTH = 64
_WINDOW, _NEGATIVES, _PAIRS = 5, 5, 1024
_TURNS, _LONGEST = 64, 60  # Turns in a batch, and words of each.
_EPOCHS = 5


class QuickThought:
    def __init__(self, sessions: Sequence[Sequence[str]], seed: int) -> None:
        """Each session is its turns' texts, in order."""
        torch.manual_seed(seed)
        counts = Counter(word for session in sessions for text in session for word in word_forms(text))
        self._ids = {word: id_ for id_, (word, count) in enumerate(counts.most_common(), 1) if count > 1}
        self._words = nn.Embedding(len(self._ids) + 1, _WIDTH)  # Row 0 stands for every rare word.
        self._readers = nn.ModuleList(nn.GRU(_WIDTH, _WIDTH) for _ in range(2))
        numbered = [[self._numbered(text) for text in session] for session in sessions]
        self._fit_words([turn for session in numbered for turn in session])
        self._fit_readers(
            [session[at : at + _TURNS] for session in numbered for at in range(0, len(session) - 1, _TURNS)]
        )

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Floats:
        return torch.cat(self._read([self._numbered(text) for text in texts]), 1).numpy()

    def _numbered(self, text: str) -> Tensor:
        return torch.tensor([self._ids.get(word, 0) for word in word_forms(text)[:_LONGEST]] or [0])

    def _read(self, turns: Sequence[Tensor]) -> list[Tensor]:
        packed = pack_sequence(list(turns), enforce_sorted=False)
        packed = packed._replace(data=self._words(packed.data))
        return [reader(packed)[1][0] for reader in self._readers]

    def _fit_words(self, turns: Sequence[Tensor]) -> None:
        words = torch.cat(list(turns))
        turn_of = torch.repeat_interleave(torch.tensor([len(turn) for turn in turns]))
        noise = words.bincount() ** 0.75
        contexts = nn.Embedding(len(self._ids) + 1, _WIDTH)
        nn.init.zeros_(contexts.weight)
        nn.init.normal_(self._words.weight, std=_WIDTH**-0.5)
        optimiser = torch.optim.Adam([self._words.weight, contexts.weight], 0.01)
        signs = torch.tensor([1.0] + [-1.0] * _NEGATIVES)
        for _ in tracked(range(_EPOCHS * _WINDOW), "Word2Vec"):
            centres = torch.randperm(len(words))
            steps = torch.randint(1, _WINDOW + 1, centres.shape) * (2 * torch.randint(2, centres.shape) - 1)
            near = (centres + steps) % len(words)
            for pairs in torch.split(words[torch.stack([centres, near], 1)[turn_of[centres] == turn_of[near]]], _PAIRS):
                drawn = torch.multinomial(noise, _PAIRS * _NEGATIVES, replacement=True).view(_PAIRS, -1)[: len(pairs)]
                agreement = (self._words(pairs[:, :1]) * contexts(torch.cat([pairs[:, 1:], drawn], 1))).sum(2)
                _descend(optimiser, -functional.logsigmoid(agreement * signs).sum() / _PAIRS)

    def _fit_readers(self, batches: Sequence[Sequence[Tensor]]) -> None:
        """Each turn must pick out the one after it from a run of its own session's turns."""
        optimiser = torch.optim.Adam([self._words.weight, *self._readers.parameters()], 0.003)
        for _ in tracked(range(_EPOCHS), "Quick-Thought"):
            for index in torch.randperm(len(batches)):
                said, candidates = self._read(batches[index])
                logits = (said @ candidates.T).masked_fill(torch.eye(len(said), dtype=torch.bool), -torch.inf)
                _descend(optimiser, functional.cross_entropy(logits[:-1], torch.arange(1, len(said))))


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
