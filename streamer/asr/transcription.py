"""Give segments their words: quickly, each by itself, or settled, in the context of their neighbours."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from asd_stream.models.asr.recogniser import LONGEST_STRETCH, Clip, Recogniser, TimedWord
from asd_stream.models.asr.recognisers import Recognisers
from asd_stream.models.audio import Floats, at_usual_level, to_samples, to_seconds
from asd_stream.streamer.asr.connecting import heard_connected, stretches_of
from asd_stream.streamer.asr.doubt import held_against, is_believed, rescaled
from asd_stream.streamer.asr.languages import LanguageFinder, LanguageTally, Seconds
from asd_stream.streamer.asr.repetition import heard_apart, mended, suspects
from asd_stream.streamer.audio.reading import samples_of
from asd_stream.streamer.conversation.disfluency import marked
from asd_stream.streamer.events.base import ROLES
from asd_stream.streamer.events.transcript import Utterance, Word, text_of_words
from asd_stream.streamer.segmenting.segment import Segment

_Words = list[list[TimedWord]]  # For each of some segments, timed from the start of its audio.


@dataclass(frozen=True)
class Transcribed:
    """A segment and its words, which are timed on the session's clock. With no words, it has no language."""

    segment: Segment
    words: tuple[Word, ...] = ()
    language: str | None = None
    engine: str | None = None

    @property
    def text(self) -> str:
        return text_of_words(self.words)


class Transcriber:
    """One session's use of the recognisers. One thread calls it, and any thread may run the jobs that it makes."""

    def __init__(self, recognisers: Recognisers, language: str) -> None:
        """`language` is the one to expect, or `auto`."""
        self.recognisers = recognisers
        self._tally = LanguageTally(None if language == "auto" else language)
        self._finder = LanguageFinder(recognisers, self._fluency)
        self._first_pass = WeakKeyDictionary[Segment, dict[tuple[str, str], list[TimedWord]]]()

    @property
    def stretch(self) -> int:
        """How many samples of speech are settled together."""
        return to_samples(self.recognisers.preferred[0].stretch_s)

    def job(
        self, segments: Sequence[Segment], earlier: Sequence[Segment] = (), *, settle: bool
    ) -> Callable[[], list[Transcribed]]:
        """Its result depends on what has been noted until now, and not on when it is run."""
        return partial(self._transcribe, segments, earlier, self._tally.without(segments), settle)

    def note(self, results: list[Transcribed]) -> list[Transcribed]:
        """Let these results tell later jobs which languages to expect."""
        for each in results:
            self._tally.note(each.segment, each.language)
        return results

    def _transcribe(
        self, segments: Sequence[Segment], earlier: Sequence[Segment], heard: Seconds, settle: bool
    ) -> list[Transcribed]:
        spoken, by_language = [each for each in segments if not each.wordless], defaultdict(list)
        for segment, language in zip(spoken, self._finder.languages(spoken, heard), strict=True):
            by_language[language].append(segment)
        context, results = [each for each in earlier if not each.wordless], {}
        for language, group in by_language.items():
            recogniser, second = self.recognisers.of(language), self.recognisers.second_of(language)
            words = (self._settled if settle else self._apart)(recogniser, group, context, language)
            scored = zip(group, rescaled(words, recogniser), strict=True)
            words = [each if is_believed(segment, each) else [] for segment, each in scored]
            if settle and second:
                words = held_against(words, self._settled(second, group, context, language))
            for segment, own in zip(group, words, strict=True):
                if own:
                    timed = marked([_on_session_clock(word, segment) for word in own], language)
                    results[segment] = Transcribed(segment, timed, language, recogniser.engine)
        return [results.get(each) or Transcribed(each) for each in segments]

    def _fluency(self, segment: Segment, language: str) -> float:
        [words] = self._apart(self.recognisers.general, [segment], [], language)
        return sum(word.probability for word in words) / max(1, len(words))

    def _apart(
        self, recogniser: Recogniser, segments: Sequence[Segment], context: Sequence[Segment], language: str
    ) -> _Words:
        """A segment that a first pass has heard is not heard again."""
        key = recogniser.engine, language
        new = [each for each in segments if key not in self._first_pass.setdefault(each, {})]
        others = [_clip(each) for each in context if each not in new]
        for segment, words in zip(new, heard_apart(recogniser, [*map(_clip, new)], others, language), strict=True):
            self._first_pass[segment][key] = words
        return [self._first_pass[each][key] for each in segments]

    def _settled(
        self, recogniser: Recogniser, segments: Sequence[Segment], context: Sequence[Segment], language: str
    ) -> _Words:
        clips = {each: _clip(each) for each in segments}
        fitting = [each for each in segments if len(each.audio) <= LONGEST_STRETCH]
        stretches = [[clips[each] for each in part] for part in stretches_of(fitting, to_samples(recogniser.stretch_s))]
        found = heard_connected(recogniser, stretches, language) if stretches else {}
        words = [found.get(clip, []) for clip in clips.values()]

        def apart(places: Sequence[int]) -> _Words:
            return self._apart(recogniser, [segments[at] for at in places], [*context, *segments], language)

        return mended(words, suspects(words, [*clips.values()]), apart)


def segment_of(utterance: Utterance, audio: Floats, lead: int = 0) -> Segment:
    """The segment of an utterance whose times and role are known. `audio` begins `lead` samples before it."""
    start, end = samples_of(utterance)
    # With no embedding at hand, the role tells the recogniser which clips are of one voice.
    voice = np.array([utterance.role == role for role in ROLES], np.float32)
    end = min(end, start + len(audio) - lead)
    return Segment(start, end, audio, lead, voiced_s=to_seconds(end - start), voice=voice, id=utterance.id)


def _clip(segment: Segment) -> Clip:
    return Clip(at_usual_level(segment.audio), segment.speech, segment.voice, segment.voiced_s)


def _on_session_clock(word: TimedWord, segment: Segment) -> Word:
    shift = segment.start - segment.lead
    start, end = (min(max(to_samples(at_s) + shift, segment.start), segment.end) for at_s in (word.start_s, word.end_s))
    return Word(
        text=word.text, start_s=to_seconds(start), end_s=to_seconds(end), probability=round(word.probability, 2)
    )
