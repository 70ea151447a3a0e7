"""Find, in a recogniser's text, what a transcriber would mark and leave uncounted: fillers and false starts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from asd_stream.streamer.events.transcript import Mark, Word, text_of_words

UM, UH = frozenset({"um", "umm", "uhm", "erm"}), frozenset({"uh", "uhh"})
_FILLERS = UM | UH | {"呃"}
_UM_IS_A_WORD = ("de", "fo", "is", "lb", "pt")

_LONGEST_RETRACING = 4  # Words.
_MOST_TRIES = 3  # What is said more often than this is a repetition in its own right, and counts.


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# An English phrase that stops at one of these was broken off.
_UNFINISHED = _words("a an are he he's i i'm it's my our she she's the their they they're was we were your")
# Any other word that is said twice running may be meant so, as in "very very" or "no no".
_GRAMMATICAL = _UNFINISHED | _words(
    "and at because but can for from her his how if in is it of on so that that's then there there's this to "
    "what when where who why will with you"
)


def fillers_of(language: str | None) -> frozenset[str]:
    return _FILLERS - {"um"} if language in _UM_IS_A_WORD else _FILLERS


def marks_of(written: Sequence[str], language: str | None) -> list[Mark | None]:
    """For each word as written, with its punctuation. False starts are found only in English."""
    plain = [re.sub(r"^\W+|\W+$", "", each).lower().replace("’", "'") for each in written]
    marks: list[Mark | None] = ["filler" if each in fillers_of(language) else None for each in plain]
    if language != "en":
        return marks
    for sentence in _sentences(written):
        places = [at for at in sentence if plain[at] and not marks[at]]
        for at, after in pairwise(places):
            if re.fullmatch(r"[b-df-hj-np-tv-z]{1,3}", plain[at]) and _begins(plain[at], plain[after]):
                marks[at] = "fragment"
        places = [at for at in places if not marks[at]]
        for at in _retraced([plain[at] for at in places]):
            marks[places[at]] = "retraced"
    return marks


def marked(words: Sequence[Word], language: str | None) -> tuple[Word, ...]:
    """A recogniser's words with their marks. One with no space before it is part of the one before."""
    marks = marks_of(text_of_words(words).split(), language)
    places = accumulate(bool(at) and word.text.startswith(" ") for at, word in enumerate(words))
    return tuple(replace(word, mark=marks[min(at, len(marks) - 1)]) for word, at in zip(words, places, strict=True))


def _begins(part: str, whole: str) -> bool:
    return whole.startswith(part) and whole != part


def _sentences(written: Sequence[str]) -> Iterator[range]:
    ends = [at + 1 for at, each in enumerate(written) if re.search(r"(?:[?!]|(?<!\.)\.)[\"'”]?$", each)]
    return map(range, [0, *ends], [*ends, len(written)])


def _retraced(words: list[str]) -> Iterator[int]:
    """The places of the words that the speaker said and then began again."""
    at = 0
    while at < len(words):
        passed = 1
        for size in range(1, _LONGEST_RETRACING + 1):
            phrase, tries = words[at : at + size], 1
            while words[at + tries * size : at + (tries + 1) * size] == phrase:
                tries += 1
            goes_on = at + tries * size < len(words)
            if tries > 1:
                passed = (tries - 1) * size
                if goes_on and tries <= _MOST_TRIES and not _is_emphasis(phrase):
                    yield from range(at, at + passed)
                break
            if size > 1 and goes_on and phrase[-1] in _UNFINISHED and words[at + size] == phrase[0] in _GRAMMATICAL:
                yield from range(at, at + (passed := size))
                break
        at += passed


def _is_emphasis(phrase: list[str]) -> bool:
    """As in "very very", "higher and higher and higher", or counting."""
    return not set(phrase) & (_GRAMMATICAL - {"and"}) and not set(phrase) <= _GRAMMATICAL
