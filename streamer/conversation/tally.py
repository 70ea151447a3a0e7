"""Count the measures one utterance at a time. The state is bounded, so a step costs the same in the tenth hour."""

import math
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from asd_stream.streamer.conversation.disfluency import UH, UM
from asd_stream.streamer.conversation.measures import MATTR_WINDOW, MEASURES, NDW_WORDS, REPLY_S, RUN, Side
from asd_stream.streamer.conversation.turns import TurnStep
from asd_stream.streamer.conversation.words import Wording, is_foreign, wording_of
from asd_stream.streamer.events.base import OPPOSITE, Role
from asd_stream.streamer.events.measures import Measures, Reading
from asd_stream.streamer.events.transcript import Utterance

_KEEP_FILLERS = ("transcriber", "parakeet")

Pair = tuple[str, str]
_Sampled = tuple[float | None, int]  # A value and its sample size.


@dataclass
class _Speaker:
    """The running counts for the child or for the adult."""

    sums: Counter[str] = field(default_factory=Counter)
    talk_s: float = 0
    worded_s: float = 0
    first_words: set[str] = field(default_factory=set)
    window: deque[str] = field(default_factory=lambda: deque(maxlen=MATTR_WINDOW))
    # Pairs of neighbouring words, in the latest turn and the latest utterance: what echo and repetition look for.
    turn_pairs: set[Pair] = field(default_factory=set)
    utterance_pairs: set[Pair] = field(default_factory=set)
    open_questions: list[float] = field(default_factory=list)
    """When each question that the partner has not yet answered ended."""
    end_s: float = -math.inf
    # How often each rounded value came: enough for a median.
    latencies: Counter[float] = field(default_factory=Counter)
    pitches: Counter[float] = field(default_factory=Counter)
    ranges: Counter[float] = field(default_factory=Counter)


class Tally:
    """The measures of a session or of one activity. It takes utterances in the order spoken, and ignores `other`."""

    def __init__(self) -> None:
        self._speakers: dict[Role, _Speaker] = {"child": _Speaker(), "adult": _Speaker()}
        self._sums: Counter[str] = Counter()
        self._fillers_from: set[str] = set()
        self._heard: Role | None = None  # Who made the last sound.
        self._unpaired: Role | None = None  # The same, unless that sound completed one of LENA's turns.
        self._in_turn = False  # False until the first turn after an interruption, which may have begun before it.
        self._run = 0  # Exchanges since the last long silence.
        self._silence_since_speech = False
        self._initiated = False  # Whether the last sound was an initiation.

    def step(self, utterance: Utterance, turn: TurnStep, language: str | None, within: "Tally | None" = None) -> None:
        """For an activity, `within` is the whole session's tally, already stepped.

        Only that one knows of the sounds before the activity began, and so whether its first is an initiation.
        """
        if utterance.role == "other":
            return
        own, said = self._speakers[utterance.role], wording_of(utterance, language)
        own.sums[utterance.kind] += 1
        own.sums["questions"] += said.questions
        own.sums["sentences"] += said.sentences
        writer = "transcriber" if utterance.tokens is not None else utterance.engine
        if writer in _KEEP_FILLERS and not is_foreign(utterance, language):
            self._fillers_from.add(writer)
            um, uh = (sum(filler in kind for filler in said.fillers) for kind in (UM, UH))
            own.sums.update(transcribed=1, um=um, uh=uh)
        if utterance.start_s is not None and utterance.end_s is not None:
            self._time(utterance, utterance.start_s, utterance.end_s, said)
            own.sums["initiations"] += (within or self)._initiated
        if utterance.text and (turn.begins_turn or not self._in_turn):
            self._in_turn, own.turn_pairs = True, set()
            own.sums["turns"] += not is_foreign(utterance, language)
        if turn.begins_reply:
            self._sums["exchanges"] += 1
        # A reply after a long silence is in no run, and of one without times that cannot be known.
        if turn.begins_reply and utterance.start_s is not None and not self._silence_since_speech:
            self._run += 1
            self._sums["runs"] += self._run == RUN
            self._sums["longest"] = max(self._sums["longest"], self._run)
        self._silence_since_speech &= not utterance.text
        if said.words:
            self._count(utterance, said)
        if utterance.pitch_hz and utterance.pitch_range_st is not None and not utterance.overlap:
            own.pitches[round(utterance.pitch_hz)] += 1
            own.ranges[round(utterance.pitch_range_st, 1)] += 1

    def interrupt(self) -> None:
        """What comes next does not follow on: a span was left out or not heard, or another activity came between."""
        self._heard = self._unpaired = None
        self._in_turn, self._run = False, 0
        for speaker in self._speakers.values():
            speaker.open_questions, speaker.turn_pairs, speaker.utterance_pairs = [], set(), set()

    def _time(self, utterance: Utterance, start_s: float, end_s: float, said: Wording) -> None:
        """Count what depends on when the utterance was said."""
        role = utterance.role
        own, partner = self._speakers[role], self._speakers[OPPOSITE[role]]
        after_silence = round(start_s - max(own.end_s, partner.end_s), 3) >= REPLY_S
        self._initiated = after_silence and (self._heard is not None or not self._total("timed"))
        if after_silence or self._heard is None:
            self._unpaired, self._run, self._silence_since_speech = None, 0, True
        elif self._heard != role and (latency_s := round(start_s - partner.end_s, 3)) < REPLY_S:
            own.latencies[round(latency_s, 2)] += 1
        paired = self._unpaired == OPPOSITE[role]
        self._sums["turns"] += paired
        self._heard, self._unpaired = role, None if paired else role

        for asker in (own, partner):
            waiting = [asked_s for asked_s in asker.open_questions if round(start_s - asked_s, 3) < REPLY_S]
            asker.sums["unanswered"] += len(asker.open_questions) - len(waiting)
            asker.open_questions = waiting
        partner.sums["answered"] += len(partner.open_questions)
        partner.open_questions = []
        own.open_questions += [end_s] * said.questions

        own.sums["timed"] += 1
        own.sums["overlaps"] += utterance.overlap or start_s < partner.end_s
        own.talk_s += end_s - start_s
        own.end_s = max(own.end_s, end_s)
        if said.words and not utterance.unintelligible:
            own.worded_s += end_s - start_s
            own.sums["timed_words"] += len(said.words)

    def _count(self, utterance: Utterance, said: Wording) -> None:
        """Count what depends on its words."""
        own, partner = self._speakers[utterance.role], self._speakers[OPPOSITE[utterance.role]]
        sums, pairs = own.sums, list(pairwise(said.words))
        if not utterance.unintelligible:
            sums["mlu_words"] += len(said.words)
            sums["mlu_utterances"] += said.sentences
        own.first_words.update(said.words[: max(0, NDW_WORDS - sums["words"])])
        sums["words"] += len(said.words)
        types = []
        for word in said.words:
            own.window.append(word)
            if len(own.window) == MATTR_WINDOW:
                types.append(len(set(own.window)))
        sums["windows"] += len(types)
        sums["window_types"] += sum(types)
        sums["echoed"] += _words_in(at for at, pair in enumerate(pairs) if pair in partner.turn_pairs)
        first_at = {pair: at for at, pair in reversed(list(enumerate(pairs)))}
        sums["repeated"] += _words_in(
            at for at, pair in enumerate(pairs) if pair in own.utterance_pairs or first_at[pair] < at - 1
        )
        own.utterance_pairs = set(pairs)
        own.turn_pairs |= own.utterance_pairs

    def read(self, activity: str | None = None) -> Measures:
        found: dict[Side, dict[str, _Sampled]] = {"child": self._of("child"), "adult": self._of("adult")}
        timed, exchanges = self._total("timed"), self._sums["exchanges"]
        found["both"] = {
            "conversational_turns": (self._sums["turns"] if timed else None, timed),
            "runs": (self._sums["runs"] if timed else None, exchanges),
            "longest_run": (self._sums["longest"] if timed else None, exchanges),
        }
        readings: dict[Side, dict[str, Reading]] = {side: {} for side in found}
        for measure in MEASURES:
            for side in measure.sides:
                value, n = found[side][measure.name]
                shown = None if value is None or n < measure.minimum else round(value, measure.digits or None)
                readings[side][measure.name] = {"value": shown, "n": n}
        return Measures(
            activity=activity,
            fillers_from=tuple(sorted(self._fillers_from)),
            child=readings["child"],
            adult=readings["adult"],
            both=readings["both"],
        )

    def _total(self, name: str) -> int:
        return sum(speaker.sums[name] for speaker in self._speakers.values())

    def _of(self, role: Role) -> dict[str, _Sampled]:
        own, timed, worded = self._speakers[role], self._total("timed"), self._total("words")
        sums, words = own.sums, own.sums["words"]
        both_s = sum(speaker.talk_s for speaker in self._speakers.values())
        return {
            "talk_s": (own.talk_s if timed else None, sums["timed"]),
            "talk_share": (_ratio(100 * own.talk_s, both_s), timed),
            "utterances": (sums["speech"], sums["speech"]),
            "vocalisations": (sums["vocalisation"], sums["vocalisation"]),
            "words": (words if worded else None, sums["speech"]),
            "words_per_turn": (_ratio(words, sums["turns"]), sums["turns"]),
            "mlu_words": (_ratio(sums["mlu_words"], sums["mlu_utterances"]), sums["mlu_utterances"]),
            "ndw_100": (len(own.first_words), words),
            "mattr_50": (_ratio(sums["window_types"], MATTR_WINDOW * sums["windows"]), words),
            "echo": (_ratio(100 * sums["echoed"], words), words),
            "self_repetition": (_ratio(100 * sums["repeated"], words), words),
            "um": (sums["um"], sums["transcribed"]),
            "uh": (sums["uh"], sums["transcribed"]),
            "latency_s": _median(own.latencies),
            "questions": (sums["questions"] if worded else None, sums["sentences"]),
            "unanswered": (sums["unanswered"], sums["unanswered"] + sums["answered"]),
            "initiations": (sums["initiations"] if timed else None, sums["timed"]),
            "overlap": (_ratio(100 * sums["overlaps"], sums["timed"]), sums["timed"]),
            "words_per_minute": (_ratio(60 * sums["timed_words"], own.worded_s), sums["timed_words"]),
            "pitch_hz": _median(own.pitches),
            "pitch_range_st": _median(own.ranges),
        }


def _words_in(pair_places: Iterable[int]) -> int:
    """How many words the pairs that begin at these places cover."""
    return len({place for at in pair_places for place in (at, at + 1)})


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _median(counts: Counter[float]) -> _Sampled:
    values, n = sorted(counts), counts.total()
    reached = list(accumulate(counts[value] for value in values))
    return (sum(values[bisect_right(reached, rank)] for rank in ((n - 1) // 2, n // 2)) / 2 if n else None), n
