"""Decide which language each segment is in, so that it is written as spoken and never translated."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from asd_stream.models.asr.recognisers import LanguageJudge, Recognisers
from asd_stream.models.audio import RATE, at_usual_level
from asd_stream.streamer.segmenting.segment import Segment

_LEAST_ODDS, _MOST_ODDS = 40, 150  # What a new language must have against the usual one, at first and later.
_SCREEN_MARGIN = 2.5  # In log odds. A rival that comes this near on the screen goes to the judge.
_FLUENT, _FLUENCY_WEIGHT = 0.7, 15  # Words more probable than this speak for their language, and others against it.
_EXPECTED_S = 60  # How much speech it is worth that a language was named.
_KNOWN_S = 10  # Until one language has been heard for this long, the screen is not trusted.
_SHORTEST_S = 1.2  # A shorter segment cannot show a new language.

Seconds = Mapping[str, int]
"""How long each language has been heard."""


class LanguageTally:
    """The language of each segment so far. Only the thread that schedules may use it."""

    def __init__(self, expected: str | None) -> None:
        self._seconds = Counter({expected: _EXPECTED_S} if expected else {})
        self._noted: dict[int, Counter[str]] = {}

    def note(self, segment: Segment, language: str | None) -> None:
        """A later note on a segment replaces the earlier one."""
        self._seconds = self.without([segment])
        self._noted[segment.id] = _tally([(segment, language)] if language else [])
        self._seconds += self._noted[segment.id]

    def without(self, segments: Iterable[Segment]) -> Counter[str]:
        """The seconds of each language, in all but these segments."""
        return self._seconds - sum((self._noted.get(each.id, Counter()) for each in segments), Counter[str]())


class LanguageFinder:
    """Weighs how a segment sounds against how much of each language the session has had. Threads may share it."""

    def __init__(self, recognisers: Recognisers, fluency: Callable[[Segment, str], float]) -> None:
        """`fluency` is the mean probability of a segment's words, when Whisper is made to hear them in a language."""
        self._screen, self._judge = map(_remembering, (recognisers.screen_language, recognisers.judge_language))
        self._fluency = fluency

    def languages(self, segments: Sequence[Segment], heard: Seconds) -> list[str]:
        """Each is decided twice: by the segments before it, and then by all the others."""
        found: dict[Segment, str] = {}
        for segment in (*segments, *segments):
            others = _tally((each, code) for each, code in found.items() if each is not segment)
            found[segment] = self._language(segment, Counter(heard) + others)
        return list(found.values())

    def _language(self, segment: Segment, heard: Seconds) -> str:
        usual = max(heard, key=heard.__getitem__, default="en")
        telling = not heard or (_seconds(segment) >= _SHORTEST_S and not segment.faint)
        if len(heard) == 1 and not telling:
            return usual

        def rival(probabilities: Mapping[str, float]) -> tuple[str, float]:
            """The likeliest language but the usual one, and its log odds against that."""
            own = ("yue", "zh") if usual == "yue" else (usual,)  # Most Whispers take Cantonese for Mandarin.
            others = [code for code in probabilities if code not in own and (telling or code in heard)]
            code = max(others, key=probabilities.__getitem__, default=usual)
            rarity = min(_MOST_ODDS, ((1 + heard.get(usual, 0)) / (1 + heard.get(code, 0))) ** 2)
            rarity = rarity if code == "en" or code in heard else max(rarity, _LEAST_ODDS)
            against = rarity * sum(probabilities.get(each, 0) for each in own) + 1e-9
            return code, math.log(probabilities.get(code, 0) / against + 1e-9)

        if heard.get(usual, 0) >= _KNOWN_S and rival(self._screen(segment))[1] < -_SCREEN_MARGIN:
            return usual
        code, log_odds = rival(self._judge(segment))
        # Whisper takes accented English for the speaker's first language, but then finds no good words in that.
        if code != "en" and self._judge(segment).get(code, 0) > 0.5:
            log_odds += _FLUENCY_WEIGHT * (self._fluency(segment, code) - _FLUENT)
        elif code != "en":
            return usual
        return code if log_odds > 0 else usual


def _remembering(judge: LanguageJudge) -> Callable[[Segment], dict[str, float]]:
    """The judge, which now hears each segment only once."""
    verdicts = WeakKeyDictionary[Segment, dict[str, float]]()

    def verdict(segment: Segment) -> dict[str, float]:
        if segment not in verdicts:
            verdicts[segment] = judge(at_usual_level(segment.audio))
        return verdicts[segment]

    return verdict


def _seconds(segment: Segment) -> float:
    return (segment.end - segment.start) / RATE


def _tally(found: Iterable[tuple[Segment, str]]) -> Counter[str]:
    return sum((Counter({code: math.ceil(_seconds(each))}) for each, code in found), Counter[str]())
