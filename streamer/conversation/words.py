"""What counts as a word, for the measures and the estimates alike."""

import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

import regex

# A run of Chinese characters, or letters and digits that an apostrophe, a hyphen or a number's separator may join.
_RUNS = regex.compile(r"(\p{Han}+)|([[\w--\p{Han}]--_]+(?:(?:['-]|(?<=\d)[.,:](?=\d))[[\w--\p{Han}]--_]+)*)", regex.V1)


def words_of(text: str) -> list[str]:
    """Lower-cased word forms, without punctuation. Mandarin is cut into words by jieba's dictionary."""
    words: list[str] = []
    for chinese, other in _RUNS.findall(unicodedata.normalize("NFKC", text).lower().replace("’", "'")):
        if chinese:
            words += _segmented(chinese)
        else:
            words.append(other)
    return words


def _segmented(chinese: str) -> list[str]:
    """The dictionary is in Simplified characters, so Traditional ones are cut where their Simplified forms are."""
    import rjieba

    ends = accumulate(map(len, rjieba.cut("".join(map(_simplified, chinese)))), initial=0)
    return [chinese[start:end] for start, end in pairwise(ends)]


@cache
def _simplified(character: str) -> str:
    return _converter()(character)[0]


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
