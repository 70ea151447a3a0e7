"""What counts as a word, for the measures and the estimates alike."""

import unicodedata

import regex

# A run of Chinese characters, or letters and digits that an apostrophe, a hyphen or a number's separator may join.
_RUNS = regex.compile(r"(\p{Han}+)|([[\w--\p{Han}]--_]+(?:(?:['-]|(?<=\d)[.,:](?=\d))[[\w--\p{Han}]--_]+)*)", regex.V1)


def words_of(text: str) -> list[str]:
    """Lower-cased word forms, without punctuation. Mandarin is cut into words by jieba's dictionary."""
    words: list[str] = []
    for chinese, other in _RUNS.findall(unicodedata.normalize("NFKC", text).lower().replace("’", "'")):
        if chinese:
            import rjieba

            words += rjieba.cut(chinese)
        else:
            words.append(other)
    return words
