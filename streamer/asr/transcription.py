"""Settle the language, give segments to the recogniser as connected speech, and share its words out by their times."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asd_stream.models.asr.recogniser import Clip, ConnectedSpeech, Recogniser, TimedWord
from asd_stream.models.audio import RATE, Floats, at_usual_level, to_samples, to_seconds
from asd_stream.streamer.audio.reading import samples_of
from asd_stream.streamer.events.base import ROLES
from asd_stream.streamer.events.transcript import DOUBTFUL_WORD, Utterance, Word, text_of_words
from asd_stream.streamer.segmenting.segment import Segment

_SETTLES = ((3, 0.95), (8, 0.8), (20, 0))  # Seconds of speech, and the probability that then settles the language.


@dataclass(frozen=True)
class Transcribed:
    """A segment and its words, which are timed on the session's clock."""

    segment: Segment
    words: tuple[Word, ...]
    language: str | None
    """None until it is settled."""

    @property
    def text(self) -> str:
        return text_of_words(self.words)


class Transcriber:
    """Gives segments their words with any recogniser. Once the language is settled, threads may share it."""

    def __init__(self, recogniser: Recogniser, language: str) -> None:
        self.recogniser = recogniser
        self.language = None if language == "auto" else language
        self._guesses: list[tuple[Segment, str]] = []

    def transcribe(
        self, segments: Sequence[Segment], earlier: Sequence[Segment] = (), *, last: bool = False
    ) -> list[Transcribed]:
        """`earlier` segments are context. `last` settles the language on whatever speech there has been.

        When the language is settled, the result also holds again each segment that was transcribed in another.
        """
        if self.language:
            return self._transcribe(segments, earlier, self.language)
        speech = [each for each in (*(early for early, _ in self._guesses), *segments) if not each.wordless]
        if not speech:
            return self._transcribe(segments, earlier, "")
        audio = np.concatenate([at_usual_level(segment.audio) for segment in speech])[: to_samples(_SETTLES[-1][0])]
        guess, probability = self.recogniser.likeliest_language(audio)
        if last or any(len(audio) >= seconds * RATE and probability >= least for seconds, least in _SETTLES):
            wrong = [segment for segment, guessed in self._guesses if guessed != guess]
            self.language, self._guesses = guess, []
            return self._transcribe([*wrong, *segments], earlier, guess)
        self._guesses += [(segment, guess) for segment in segments if not segment.wordless]
        return self._transcribe(segments, earlier, guess)

    def _transcribe(self, segments: Sequence[Segment], earlier: Sequence[Segment], language: str) -> list[Transcribed]:
        words: dict[Segment, list[Word]] = {segment: [] for segment in segments}
        if spoken := [segment for segment in segments if not segment.wordless]:
            context = [_clip(each) for each in earlier if not each.wordless and each not in words]
            speech = ConnectedSpeech([_clip(each) for each in spoken], context)
            starts = speech.starts
            for word in self.recogniser.transcribe(speech, language):
                at = max(0, bisect_right(starts, to_samples((word.start_s + word.end_s) / 2)) - 1)
                words[spoken[at]].append(_on_session_clock(word, spoken[at], starts[at]))
        return [Transcribed(segment, _believed(segment, words[segment]), self.language) for segment in segments]


def segment_of(utterance: Utterance, audio: Floats, lead: int = 0) -> Segment:
    """The segment of an utterance whose times and role are known. `audio` begins `lead` samples before it."""
    start, end = samples_of(utterance)
    # With no embedding at hand, the role tells the recogniser which clips are of one voice.
    voice = np.array([utterance.role == role for role in ROLES], np.float32)
    return Segment(start, min(end, start + len(audio) - lead), audio, lead, voice=voice, id=utterance.id)


def _believed(segment: Segment, words: Sequence[Word]) -> tuple[Word, ...]:
    """A recogniser finds words in any sound, so in one that may be a cry or a cough it must be fairly sure of them."""
    least = DOUBTFUL_WORD if segment.cry_like else DOUBTFUL_WORD / 2
    guessed = segment.faint and sum(word.probability for word in words) < least * len(words)
    return () if guessed else tuple(words)


def _clip(segment: Segment) -> Clip:
    return Clip(at_usual_level(segment.audio), segment.speech, segment.voice, segment.voiced_s)


def _on_session_clock(word: TimedWord, segment: Segment, clip_start: int) -> Word:
    shift = segment.start - segment.lead - clip_start
    start, end = (min(max(to_samples(at_s) + shift, segment.start), segment.end) for at_s in (word.start_s, word.end_s))
    return Word(
        text=word.text, start_s=to_seconds(start), end_s=to_seconds(end), probability=round(word.probability, 2)
    )
