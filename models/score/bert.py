"""A BERT's vector for a sentence, a turn or a pair of turns."""

from collections.abc import Sequence

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from asd_stream.models.audio import Floats
from asd_stream.models.checkpoints import Checkpoint

MOST_TOKENS = 512
_BATCH = 32

Passage = str | tuple[str, str]


class Bert:
    """BERT on CTranslate2, in int8. It gives the lexical stream, and the vectors from which acts are tagged."""

    def __init__(self, checkpoint: Checkpoint, *, threads: int, mean: bool = False) -> None:
        """A passage's vector is that of `[CLS]` or, for a sentence encoder, the `mean` over its tokens."""
        self.checkpoint, self._mean = checkpoint, mean
        self._tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS, strategy="longest_first")
        self._tokenizer.encode_special_tokens = True  # A typed "[SEP]" is text, not a separator.
        self._encoder = ctranslate2.Encoder(str(checkpoint.folder), compute_type="int8", intra_threads=threads)

    def encode(self, passages: Sequence[Passage]) -> Floats:
        """(passages, width). A pair is read as `[CLS] first [SEP] second [SEP]`, with segment ids 0 and 1."""
        encodings = [self._tokenizer.encode(*((each,) if isinstance(each, str) else each)) for each in passages]
        by_length = np.argsort([len(encoding.ids) for encoding in encodings], kind="stable")
        vectors = []
        for start in range(0, len(passages), _BATCH):
            batch = [encodings[index] for index in by_length[start : start + _BATCH]]
            output = self._encoder.forward_batch(
                [encoding.ids for encoding in batch], token_type_ids=[encoding.type_ids for encoding in batch]
            )
            for states, encoding in zip(np.array(output.last_hidden_state), batch, strict=True):
                vectors.append(states[: len(encoding.ids) if self._mean else 1].mean(0))
        return np.stack(vectors, dtype=np.float32)[np.argsort(by_length)]
