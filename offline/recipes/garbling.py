"""Text as a recogniser might have written it. All of it is simulated."""

from collections.abc import Sequence

import numpy as np
import regex

from asd_stream.models.score.act_signs import WORD

_HAN = regex.compile(r"\p{Han}")


def words_in(text: str) -> list[str]:
    """In Mandarin, characters."""
    return list(WORD.findall(text))


def garbled(text: str, error_rate: float, vocabulary: Sequence[str], random: np.random.Generator) -> str:
    """Of the errors, 60% put another word of the vocabulary in a word's place, 25% drop it and 15% add one."""

    def changed(found: regex.Match[str]) -> str:
        chance, other = random.random() / max(error_rate, 1e-9), vocabulary[int(random.integers(len(vocabulary)))]
        space = "" if _HAN.match(other) else " "
        return other if chance < 0.6 else "" if chance < 0.85 else found[0] + f"{space}{other}" * (chance < 1)

    heard = " ".join(WORD.sub(changed, text).split())
    return heard if words_in(heard) else text


def unpunctuated(text: str) -> str:
    return " ".join(regex.sub(r"[^\w'’\s]", " ", text).lower().split())
