"""Give segments their words. Several at once are packed into shared windows, which costs far less."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.models.whisper import TimedWord
from asd_stream.streamer.events import Word
from asd_stream.streamer.segmentation import Segment

_WINDOW = to_samples(13)
_GAP = to_samples(0.3)
_SETTLES = ((3, 0.95), (8, 0.8), (20, 0))  # Seconds of speech, and the probability that then settles the language.


class Recogniser(Protocol):
    def likeliest_language(self, audio: Floats) -> tuple[str, float]: ...

    def transcribe(self, clips: Sequence[Floats], language: str) -> list[list[TimedWord]]: ...


@dataclass(frozen=True)
class Heard:
    segment: Segment
    words: tuple[Word, ...]


class Transcriber:
    def __init__(self, recogniser: Recogniser, language: str) -> None:
        self._recogniser = recogniser
        self.language = None if language == "auto" else language
        """None until it is settled."""
        self._guesses: list[tuple[Segment, str]] = []

    def transcribe(self, segments: Sequence[Segment], *, last: bool = False) -> list[Heard]:
        """In order. Segments heard before the language settled come again, if it was guessed wrong."""
        if self.language:
            return self._heard(segments, self.language)
        speech = [each for each in (*(early for early, _ in self._guesses), *segments) if not each.wordless]
        if not speech:
            return self._heard(segments, "")
        audio = np.concatenate([segment.audio for segment in speech])[: to_samples(_SETTLES[-1][0])]
        guess, probability = self._recogniser.likeliest_language(audio)
        if last or any(len(audio) >= seconds * RATE and probability >= least for seconds, least in _SETTLES):
            wrong = [segment for segment, guessed in self._guesses if guessed != guess]
            self.language, self._guesses = guess, []
            return self._heard([*wrong, *segments], guess)
        self._guesses += [(segment, guess) for segment in segments if not segment.wordless]
        return self._heard(segments, guess)

    def _heard(self, segments: Sequence[Segment], language: str) -> list[Heard]:
        packs = list(_packed([segment for segment in segments if not segment.wordless]))
        words = self._words(packs, language)
        # Whisper sometimes skips one voice in a shared window.
        skipped = [[each] for pack in packs if len(pack) > 1 for each in pack if not words[each.id]]
        words |= self._words(skipped, language)
        return [Heard(segment, tuple(words.get(segment.id, ()))) for segment in segments]

    def _words(self, packs: list[list[Segment]], language: str) -> dict[int, list[Word]]:
        if not packs:
            return {}
        clips = [np.concatenate([np.pad(each.audio, (0, _GAP)) for each in pack])[:-_GAP] for pack in packs]
        words: dict[int, list[Word]] = {}
        for pack, timed in zip(packs, self._recogniser.transcribe(clips, language), strict=True):
            words |= _shared_out(pack, timed)
        return words


def _packed(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    pack: list[Segment] = []
    for segment in segments:
        if pack and sum(len(each.audio) + _GAP for each in pack) + len(segment.audio) > _WINDOW:
            yield pack
            pack = []
        pack.append(segment)
    if pack:
        yield pack


def _shared_out(pack: list[Segment], timed: list[TimedWord]) -> dict[int, list[Word]]:
    """Give each word to the segment that holds most of it, and put it on the session's clock."""
    offsets = list(accumulate((len(each.audio) + _GAP for each in pack[:-1]), initial=0))
    starts = np.array([offset + each.lead for offset, each in zip(offsets, pack, strict=True)])
    ends = starts + [each.end - each.start for each in pack]
    words: dict[int, list[Word]] = {segment.id: [] for segment in pack}
    for word in timed:
        start, end = to_samples(word.start_s), to_samples(word.end_s)
        index = int((np.minimum(ends, end) - np.maximum(starts, start)).argmax())
        segment = pack[index]
        start, end = np.clip(
            np.array([start, end]) + segment.start - starts[index], segment.start, segment.end
        ).tolist()
        words[segment.id].append(
            Word(
                text=word.text, start_s=to_seconds(start), end_s=to_seconds(end), probability=round(word.probability, 2)
            )
        )
    return words
