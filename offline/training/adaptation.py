"""Adapt BERT to a site's transcripts by masked words and next turns: the paper's section 3.2.1."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer, BertForPreTraining, DataCollatorForLanguageModeling, logging

from asd_stream.models.checkpoints import convert
from asd_stream.models.errors import ModelError, first_line
from asd_stream.offline.training.progress import tracked

_BATCH, _LONGEST = 16, 128
_LEARNING_RATE = 5e-5
_HELD_OUT = 0.1
_UNMASKED = -100  # transformers' label for a token that is not scored.


@dataclass(frozen=True)
class Adaptation:
    """Accuracies on pairs of turns that it did not learn from."""

    epochs: int
    masked_words: float
    next_turn: float


def adapt_bert(
    name: str, sessions: Sequence[Sequence[str]], target: Path, *, epochs: int, seed: int, device: str
) -> Adaptation:
    """Each session is its turns' texts, in order. `target` becomes a folder that `converted` opens."""
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
        model: Any = BertForPreTraining.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot adapt '{name}': {first_line(error)} Give a BERT in transformers' format.") from None
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    model.to("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")
    mask = DataCollatorForLanguageModeling(tokenizer)
    places = [(session, at) for session in sessions for at in range(len(session) - 1)]
    held, kept = np.split(rng.permutation(len(places)), [max(1, int(len(places) * _HELD_OUT))])

    def batch_of(indices: Sequence[int]) -> dict[str, torch.Tensor]:
        """Half of the second turns are the same speaker's from elsewhere, so who speaks gives nothing away."""
        rows = []
        for session, at in (places[index] for index in indices):
            others = [text for text in session[(at + 1) % 2 :: 2] if text != session[at + 1]]
            swapped = bool(others) and rng.random() < 0.5
            second = others[rng.integers(len(others))] if swapped else session[at + 1]
            row = tokenizer(session[at], second, truncation=True, max_length=_LONGEST, return_token_type_ids=True)
            rows.append({**row, "next_sentence_label": int(swapped)})
        return {key: values.to(model.device) for key, values in mask(rows).items()}

    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE)
    order = np.concatenate([rng.permutation(kept) for _ in range(epochs)]).tolist()
    model.train()
    for start in tracked(range(0, len(order), _BATCH), "Adapting BERT"):
        batch = batch_of(order[start : start + _BATCH])
        if (batch["labels"] != _UNMASKED).any():  # With no token masked, the loss would be 0 / 0.
            optimiser.zero_grad()
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()

    words, turns = [], []
    model.eval()
    with torch.no_grad():
        for start in range(0, len(held), _BATCH):
            batch = batch_of(held[start : start + _BATCH].tolist())
            output = model(**batch)
            words += (output.prediction_logits.argmax(2) == batch["labels"])[batch["labels"] != _UNMASKED].tolist()
            turns += (output.seq_relationship_logits.argmax(1) == batch["next_sentence_label"]).tolist()

    full = target.with_name(f"{target.name}.float")  # Beside the model, never in a shared temporary folder.
    model.bert.save_pretrained(full)
    tokenizer.save_pretrained(full)
    convert(full, target)
    shutil.rmtree(full)
    return Adaptation(epochs, sum(words) / max(1, len(words)), sum(turns) / len(turns))
