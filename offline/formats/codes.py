"""Tell words from annotation codes, and put the codes back for export."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import regex

from asd_stream.offline.formats.transcript import Speech
from asd_stream.streamer.conversation.words import without_fillers, word_forms, wording_of
from asd_stream.streamer.events.transcript import Utterance

_UNCLEAR = r"(?:unin(?:t|telligible)?|inaud(?:ible)?|unclear|indistinct|crosstalk|\?+|听不清)"
_UNINTELLIGIBLE = re.compile(
    rf"[\[<({{（]{{1,2}} ?{_UNCLEAR}[^\[\]<>(){{}}（）]{{0,20}}[\]>)}}）]|\b(?:xxx+|yyy)\b", re.I
)
_ANNOTATION = re.compile(
    r"\[[^\[\]]*\]|\{[^{}]*\}|【[^【】]*】|（[^（）]*）|</?[A-Za-z_]+ ?/?>|(?<!\w)\(+[^()]*\)+(?!\w)"
    r"|(?<!\S)\*\w[^*]*\*|\b(?:xxx+|yyy|XXX+)\b"
)
_VOCAL = re.compile(
    r"vocal|laugh|giggl|cry|crie|babbl|squeal|scream|whin|hum[ms]|gasp|moan|groan|grunt|yell|sings|笑|哭", re.I
)
_UNPRINTABLE = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff\\ufffe\\uffff]")
_CHAT_CODE = re.compile(r"\[/+-?\]|(?<!\S)&[-=+~]\w")

_RETRACING = re.compile(r"\[(?:/+[-?]?|e)\]")
_UNCOUNTED_PREFIX = re.compile(r"(?<![^\s<])&[-+~]?(?=\w)")
_CHAT_UNINTELLIGIBLE = re.compile(r"(?<![^\s<])(?:xxx|yyy|www)\b")
_CHAT_WORD_MARKS = regex.compile(r"↫[^↫]*↫|(?<!\d):|:(?!\d)|[\^~#ˈˌº〔〕‹›\p{S}\p{Cc}]")
_TERMINATOR = re.compile(r"(?<!\S)\+[+./!?\"]*([.?!])(?!\S)")
_WORD = regex.compile(r"\p{Han}+|[\w--\p{Han}]+(?:(?:['-]|(?<=\d)[.,:](?=\d))[\w--\p{Han}]+)*", regex.V1)


def tidy(text: str) -> str:
    """One line with no space before its punctuation, or nothing if it has no word."""
    text = " ".join(_UNPRINTABLE.sub(" ", unicodedata.normalize("NFC", text)).split())
    return re.sub(r" (?=[,.?!]+(?: |$))", "", text).lstrip(", ") if re.search(r"[^\W_]", text) else ""


def is_vocal(annotated: str) -> bool:
    return bool(_VOCAL.search(annotated))


def spaced_words(text: str) -> tuple[str, ...]:
    """The words as a transcriber parted them, which in Mandarin need not be as jieba would."""
    return tuple(filter(None, map(_as_word, text.split())))


@lru_cache(maxsize=50_000)
def _as_word(written: str) -> str:
    return "-".join(_WORD.findall(_folded(written))).lower()


def free_speech(texts: Sequence[str]) -> list[Speech]:
    """For formats with no conventions of their own. Labs bracket their notes there, or borrow CHAT's codes."""
    if any(_CHAT_CODE.search(text) for text in texts):
        return chat_speech(texts)
    speeches = []
    for text in texts:
        words = tidy(_ANNOTATION.sub(" ", text))
        vocal = is_vocal(text) or not text.strip()  # Somebody marked a sound, and found no word in it.
        speeches.append(Speech(words, tuple(word_forms(words)), bool(_UNINTELLIGIBLE.search(text)), vocal))
    return speeches


def chat_speech(tiers: Sequence[str]) -> list[Speech]:
    """From main tiers. pylangacq gives the counted words, and all the words once the marks of retracing are off."""
    tiers = [_TERMINATOR.sub(r"\1", " ".join(re.sub("[“”]|\x15[^\x15]*\x15", " ", tier).split())) for tier in tiers]
    verbatim = [_UNCOUNTED_PREFIX.sub("", _RETRACING.sub("", tier)) for tier in tiers]
    distinct = list({*tiers, *verbatim})
    words = dict(zip(distinct, _chat_words(distinct), strict=True))
    speeches = []
    for tier, whole in zip(tiers, verbatim, strict=True):
        unintelligible = bool(_CHAT_UNINTELLIGIBLE.search(re.sub(r"\[[^\[\]]*\]", " ", tier)))
        speeches.append(Speech(words[whole], spaced_words(words[tier]), unintelligible, is_vocal(tier)))
    return speeches


def _chat_words(tiers: Sequence[str]) -> list[str]:
    from pylangacq import CHAT

    text = "".join(f"*CHI:\t{tier or 0}\n" for tier in tiers)
    utterances = CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None).utterances()
    lines = (re.sub("[„‡]", ",", " ".join(token.word for token in each.tokens or ())) for each in utterances)
    return [tidy(_CHAT_WORD_MARKS.sub("", re.sub(r"(?<=\w)[+_](?=\w)", "-", line))) for line in lines]


def free_text(utterance: Utterance) -> str:
    """What `free_speech` reads back with the same words."""
    words = tidy(utterance.text)
    if _ANNOTATION.search(words) or _CHAT_CODE.search(words):
        words = " ".join(re.sub(r"[\[\]{}<>()*&【】（）]", " ", words).split())
    if utterance.kind == "vocalisation":
        return "[vocalisation]"
    return f"{words} xxx".strip() if utterance.unintelligible or not words else words


def runs_of(utterance: Utterance, language: str | None) -> list[tuple[bool, list[str]]]:
    """The words, in their own letter case, in runs that are counted or not."""
    tokens, text = utterance.tokens, _folded(utterance.text)
    words = [word for run in _WORD.findall(text) for word in _parted(run, tokens or ())]
    lowered = [word.lower() for word in words]
    waiting = without_fillers(lowered, language) if tokens is None else list(tokens)
    if utterance.engine:
        waiting = list(wording_of(utterance, utterance.language or language).words)
    if not set(waiting) <= set(lowered):
        waiting = lowered
    flags = []
    # Match from the end: of a phrase that is retraced, the last try is the one that counts.
    for word in reversed(words):
        flags.append(waiting[-1:] == [word.lower()])
        if flags[-1]:
            waiting.pop()
    runs = groupby(zip(reversed(flags), words, strict=True), lambda pair: pair[0])
    return [(counted, [word for _, word in run]) for counted, run in runs]


def terminator_of(utterance: Utterance) -> str:
    last = unicodedata.normalize("NFKC", utterance.text).rstrip("\"'”’) ")[-1:]
    return last if last in ("?", "!") else "."


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("_", " ").replace("’", "'")


def _parted(run: str, tokens: Sequence[str]) -> list[str]:
    return word_forms(run) if regex.match(r"\p{Han}", run) and run not in tokens else [run]
