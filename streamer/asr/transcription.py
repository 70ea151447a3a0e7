"""Give segments their words. Those of one voice share a window, which costs less and is heard better."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np

from asd_stream.models.asr.whisper_network import GAP_S, Window
from asd_stream.models.asr.whisper_words import TimedWord
from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.streamer.asr.repetition import may_be_miscounted, pieces_of, recounts
from asd_stream.streamer.events.transcript import Word
from asd_stream.streamer.segmenting.cutting import Segment

_SHARED_WINDOW_S = 11
_SETTLES = ((3, 0.95), (8, 0.8), (20, 0))  # Seconds of speech, and the probability that then settles the language.


class Recogniser(Protocol):
    window_s: float
    workers: int

    def likeliest_language(self, audio: Floats) -> tuple[str, float]: ...

    def transcribe(self, windows: Sequence[Window], language: str) -> list[list[TimedWord]]: ...


@dataclass(frozen=True)
class Transcribed:
    segment: Segment
    words: tuple[Word, ...]
    language: str | None
    """None until it is settled."""

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()


class Transcriber:
    """Once the language is settled, several threads may call it at once."""

    def __init__(self, recogniser: Recogniser, language: str) -> None:
        self.recogniser = recogniser
        self.language = None if language == "auto" else language
        self._guesses: list[tuple[Segment, str]] = []

    def transcribe(
        self, segments: Sequence[Segment], earlier: Sequence[Segment] = (), *, last: bool = False
    ) -> list[Transcribed]:
        """In order, with `earlier` as context. Segments heard in a wrongly guessed language come again."""
        if self.language:
            return self._heard(segments, earlier, self.language)
        speech = [each for each in (*(early for early, _ in self._guesses), *segments) if not each.wordless]
        if not speech:
            return self._heard(segments, earlier, "")
        audio = np.concatenate([segment.audio for segment in speech])[: to_samples(_SETTLES[-1][0])]
        guess, probability = self.recogniser.likeliest_language(audio)
        if last or any(len(audio) >= seconds * RATE and probability >= least for seconds, least in _SETTLES):
            wrong = [segment for segment, guessed in self._guesses if guessed != guess]
            self.language, self._guesses = guess, []
            return self._heard([*wrong, *segments], earlier, guess)
        self._guesses += [(segment, guess) for segment in segments if not segment.wordless]
        return self._heard(segments, earlier, guess)

    def _heard(self, segments: Sequence[Segment], earlier: Sequence[Segment], language: str) -> list[Transcribed]:
        speech = [segment for segment in segments if not segment.wordless]
        context = [*speech, *(each for each in reversed(earlier) if not each.wordless and each not in speech)]
        words = self._words(speech, context, language)
        for segment in speech:
            plain = _plain(words[segment])
            if may_be_miscounted(plain, segment.voiced_s) and len(pieces := pieces_of(segment, len(set(plain)))) > 1:
                by_piece = self._words(pieces, context, language)
                again = [word for piece in pieces for word in by_piece[piece]]
                words[segment] = again if recounts(plain, _plain(again)) else words[segment]
        return [Transcribed(segment, tuple(words.get(segment, ())), self.language) for segment in segments]

    def _words(self, segments: list[Segment], context: list[Segment], language: str) -> dict[Segment, list[Word]]:
        packs = list(_packed(segments, to_samples(max(_SHARED_WINDOW_S, self.recogniser.window_s - 2))))
        windows = [
            Window(
                [each.audio for each in pack],
                [each.audio for each in _likest_first(context, pack[-1]) if each not in pack],
            )
            for pack in packs
        ]
        timed = zip(chain(*packs), self.recogniser.transcribe(windows, language), strict=True)
        return {segment: [_on_the_clock(word, segment) for word in words] for segment, words in timed}


def _plain(words: Sequence[Word]) -> list[str]:
    return [word.text.strip(" ,.!?，。！？、").lower() for word in words]


def _likest_first(segments: Sequence[Segment], to: Segment) -> list[Segment]:
    return sorted(segments, key=lambda each: -float(each.embedding @ to.embedding))


def _packed(segments: list[Segment], window: int) -> Iterator[list[Segment]]:
    """The first segment left, and those that fit beside it and sound most like it."""
    while segments:
        pack: list[Segment] = []
        room, left = window, []
        for segment in (segments[0], *_likest_first(segments[1:], segments[0])):
            needed = len(segment.audio) + to_samples(GAP_S)
            if pack and needed > room:
                left.append(segment)
            else:
                pack.append(segment)
                room -= needed
        yield pack
        segments = sorted(left, key=lambda each: each.start)


def _on_the_clock(word: TimedWord, segment: Segment) -> Word:
    start, end = (
        min(max(segment.start - segment.lead + to_samples(at_s), segment.start), segment.end)
        for at_s in (word.start_s, word.end_s)
    )
    return Word(
        text=word.text, start_s=to_seconds(start), end_s=to_seconds(end), probability=round(word.probability, 2)
    )
