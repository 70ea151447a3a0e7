"""What the act tagger reads of an exchange. It reads no length of the adult's turn, and no letter case."""

import zlib
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from asd_stream.models.audio import Floats

BUCKETS, MARKS, RELATIONS = 4096, 3, 25  # The widths of the signs below.
LOOKS_BACK = 2  # Exchanges.
_MOST_SENTENCES, _MOST_WORDS = 6, 80  # Of a turn: an adult's last, and a child's first.
WORD = regex.compile(r"\p{Han}|[[\w']--\p{Han}]+", regex.V1)
_SENTENCE = regex.compile(r"[^.?!。？！]+[.?!。？！]*")
_FILLERS = {"um", "uh", "erm", "er", "呃"}

Turns = tuple[str, str]
"""The adult's and the child's."""
Encode = Callable[[Sequence[str]], Floats]


class Signs(NamedTuple):
    """Each has a row for each exchange."""

    adult: Floats
    """The vectors of the adult's turn, of its last sentence, and of the sentence that is most like the reply."""
    child: Floats
    adult_words: Floats
    child_words: Floats
    """The words, their pairs and how sentences open, each hashed to one of `BUCKETS`."""
    adult_marks: Floats
    """Whether there is a question mark at its end or anywhere, and whether there is any punctuation."""
    relations: Floats
    """The same for the child; the reply's length; and how like it is to the turns before it."""


def signs_of(exchanges: Sequence[Turns], encode: Encode, first: int = 0) -> Signs:
    """Of the exchanges from `first` on. Those before it are context."""
    sentences = [[*map(_words, _sentences(adult))][-_MOST_SENTENCES:] for adult, _ in exchanges]
    replies = [_words(child)[:_MOST_WORDS] for _, child in exchanges]
    texts = list(dict.fromkeys(_text(each) for turn in (*sentences, replies) for each in turn))
    vectors = dict(zip(texts, _unit(encode(texts)), strict=True))
    asked = [np.stack([vectors[_text(each)] for each in turn]) for turn in sentences]
    answered = np.stack([vectors[_text(each)] for each in replies])
    rows = []
    for at, (adult, child) in list(enumerate(exchanges))[first:]:
        likeness, reply, said = asked[at] @ answered[at], replies[at], [word for each in sentences[at] for word in each]
        whole = _unit(np.array([len(each) + 1 for each in sentences[at]]) @ asked[at])
        relations = [*_marks(child), np.log1p(len(reply)) - 2, *(len(reply) <= most for most in (1, 2, 3, 5))]
        relations += [3 * likeness.max(), 3 * likeness[-1], 3 * whole @ answered[at], *_shared(reply, said)]
        for before in range(at - 1, max(-1, at - 1 - LOOKS_BACK), -1):
            alike = [answered[before] @ answered[at], (asked[before] @ answered[at]).max(), answered[before] @ whole]
            relations += [1, *(3 * each for each in alike), _shared(reply, replies[before])[0]]
        relations += [0] * (RELATIONS - len(relations))  # The first exchanges have none before them.
        adult_vectors = np.stack([whole, asked[at][-1], asked[at][likeness.argmax()]])
        words = _hashed(sentences[at][-2:]), _hashed([*map(_words, _sentences(child))])
        rows.append((adult_vectors, answered[at], *words, _marks(adult), relations))
    return Signs(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def _sentences(turn: str) -> list[str]:
    return [each for each in _SENTENCE.findall(turn) if _words(each)] or [turn]


def _words(text: str) -> list[str]:
    """In Mandarin, characters."""
    return [word for word in WORD.findall(text.lower().replace("’", "'")) if word not in _FILLERS]


def _text(words: Sequence[str]) -> str:
    return regex.sub(r"(?<=\p{Han}) (?=\p{Han})", "", " ".join(words[-_MOST_WORDS:]))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32)


def _marks(turn: str) -> list[float]:
    patterns = r"[?？]\W*$", r"[?？]", r"[.?!。？！]"
    return [bool(regex.search(pattern, turn)) for pattern in patterns]


def _shared(reply: Sequence[str], said: Sequence[str]) -> list[float]:
    """The shares of the reply that are among the words said, in order, and in one run; and that run's length."""
    blocks = [each.size for each in SequenceMatcher(None, reply, said, autojunk=False).get_matching_blocks()]
    counts = sum(word in said for word in reply), sum(blocks), max(blocks)
    return [*(3 * count / max(1, len(reply)) for count in counts), min(6, max(blocks)) / 2]


def _hashed(sentences: Sequence[Sequence[str]]) -> Floats:
    keys = set()
    for words in sentences:
        keys |= {*words, *map(" ".join, pairwise(["<", *words, ">"])), " ".join(["<", *words[:2]])}
    row = np.zeros(BUCKETS, np.float32)
    row[[zlib.crc32(key.encode()) % BUCKETS for key in keys]] = max(1, len(keys)) ** -0.25
    return row
