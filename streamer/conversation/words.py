"""What counts as a word, a sentence and a question. The measures, the roles and the estimates all ask here."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise

import regex

from asd_stream.streamer.conversation.disfluency import fillers_of, marks_of
from asd_stream.streamer.events.transcript import Utterance

# A run of Chinese characters, or letters and digits that an apostrophe, a hyphen or a number's separator may join.
_RUNS = regex.compile(r"(\p{Han}+)|([[\w--\p{Han}]--_]+(?:(?:['-]|(?<=\d)[.,:](?=\d))[[\w--\p{Han}]--_]+)*)", regex.V1)
_SENTENCE_END = re.compile(
    r"(?:(?<=[?!])|(?<=[^.]\.)(?<!Mr\.)(?<!Ms\.)(?<!Dr\.)(?<!Mrs\.)(?<!\.\w\.))\s+|(?<=[。？！])|(?<=[一-鿿][?!])"
)
_QUESTION = re.compile(r"[?？؟]\W*$|[吗嗎]\W*$")


@dataclass(frozen=True)
class Wording:
    """What one utterance adds to the counts."""

    words: tuple[str, ...]
    """The words that count: no fillers, fragments or retracings."""
    sentences: int
    questions: int
    fillers: tuple[str, ...]


def wording_of(utterance: Utterance, language: str | None) -> Wording:
    """`language` is the session's. A line in any other adds no words."""
    if is_foreign(utterance, language):
        return Wording(words=(), sentences=0, questions=0, fillers=())
    return _wording(utterance.text, utterance.tokens, utterance.language or language, bool(utterance.engine))


def is_foreign(utterance: Utterance, language: str | None) -> bool:
    return bool(language) and utterance.language not in (None, language)


def main_language(utterances: Iterable[Utterance]) -> str | None:
    """The one that is spoken for longest."""
    seconds = defaultdict[str, float](float)
    for each in utterances:
        if each.language:
            seconds[each.language] += (each.end_s or 0) - (each.start_s or 0)
    return max(seconds, key=seconds.__getitem__, default=None)


@lru_cache(maxsize=4_000)
def _wording(text: str, tokens: tuple[str, ...] | None, language: str | None, recognised: bool) -> Wording:
    """A line that has `tokens` is a transcriber's, and is one sentence whatever its punctuation."""
    fillers = fillers_of(language)
    if recognised:
        marked = zip(text.split(), marks_of(text.split(), language), strict=True)
        text = " ".join(written for written, mark in marked if mark in (None, "filler"))
    sentences = _SENTENCE_END.split(text) if tokens is None else [text]
    spoken = [word_forms(sentence) for sentence in sentences]
    counted = [without_fillers(each, language) for each in spoken] if tokens is None else [[*tokens]]
    return Wording(
        words=tuple(word.lower() for each in counted for word in each),
        sentences=sum(map(bool, counted)),
        questions=sum(bool(_QUESTION.search(sentence)) for sentence in sentences),
        fillers=tuple(form for each in spoken for form in each if form in fillers),
    )


def without_fillers(forms: Iterable[str], language: str | None) -> list[str]:
    fillers = fillers_of(language)
    return [form for form in forms if form not in fillers]


def word_forms(text: str) -> list[str]:
    """Everything in the text, fillers included, in lower case and without punctuation.

    Mandarin is cut into words by jieba's dictionary. To count what somebody said, use `wording_of`.
    """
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
