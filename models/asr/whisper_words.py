"""From Whisper's tokens and their alignment to words with times."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from asd_stream.models.asr.recogniser import TimedWord

STEPS_PER_S = 50  # Of the encoder's output.
_DIGITS = {"oh", "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}


@cache
def in_one_script(language: str) -> Callable[[str], str]:
    """Whisper flips between Simplified and Traditional characters, which would count one word as two."""
    if language != "zh":
        return str
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def timed_words(tokenizer: Any, tokens: list[int], alignment: Any) -> list[TimedWord]:
    path = np.array(alignment.alignments)  # (steps, 2): a token's index and the encoder's step.
    onsets = path[np.minimum(np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)), len(path) - 1), 1] / STEPS_PER_S
    written = in_one_script(tokenizer.language_code)
    words: list[TimedWord] = []
    first = 0
    for text, pieces in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
        last = first + len(pieces)
        if any(character.isalnum() for character in text):
            probability = float(min(alignment.text_token_probs[first:last]))
            # Whisper joins digits that were said one by one, which would then count as one word.
            if words and text[0] == "-" and {words[-1].plain, text[1:].lower()} <= _DIGITS:
                text = f" {text[1:]}"
            words.append(TimedWord(written(text), float(onsets[first]), float(onsets[last]), probability))
        elif words:
            words[-1] = replace(words[-1], text=words[-1].text + text)
        first = last
    return words


def without_loop(words: list[TimedWord]) -> list[TimedWord]:
    """Of a decoding that ran on: drop what repeats earlier words faster than anyone could say them.

    A phrase that really is said again takes time, and stays.
    """
    kept: list[TimedWord] = []
    for index, word in enumerate(words):
        ahead = words[index : index + 3]
        hurried = ahead[-1].end_s - word.start_s < 0.08 * len(ahead)
        if not (hurried and any(word.text == earlier.text for earlier in kept)):
            kept.append(word)
    return kept
