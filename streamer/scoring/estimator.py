"""Step a score model through a session's exchanges, and decide what may be shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.score.acts import ACTS
from asd_stream.models.score.calibration import Doubles, expected_code, interval_of
from asd_stream.models.score.fusion import Fused
from asd_stream.models.score.model import ScoreModel
from asd_stream.streamer.conversation.observations import Observed, observations_of, observed
from asd_stream.streamer.conversation.turns import Exchange
from asd_stream.streamer.events.acts import TaggedExchange
from asd_stream.streamer.events.estimates import Course, Estimate, ItemEstimate, Point, Weight
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.measures import Measures, Reading
from asd_stream.streamer.events.transcript import Roles
from asd_stream.streamer.scoring.features import Moments, acts_of, streams_of
from asd_stream.streamer.scoring.scope import (
    FEWEST_EXCHANGES,
    FEWEST_ON_RELATIONSHIPS,
    NO_RELATIONSHIPS,
    OVERRIDDEN,
    outside_scope,
    too_little,
    unknown_age,
)
from asd_stream.streamer.storage.evidence import Evidence

_AT_ONCE = 64  # Exchanges whose descriptors are in memory together.
_COURSE_POINTS = 24
HEAVIEST = 3  # How many exchanges an estimate names.


@dataclass(frozen=True)
class _Step:
    """How things stood after one exchange."""

    exchange: Exchange
    fused: Fused
    attention: Floats  # (members, items)
    moments: Moments
    words: tuple[int, int]
    """The adult's and the child's, in all the exchanges so far."""
    observed: Observed
    on_relationships: int
    """How many of the exchanges so far were about relationships."""


class Estimator:
    """One session's estimates. It keeps the network's state after each exchange, so it never reads one twice."""

    def __init__(self, model: ScoreModel, evidence: Evidence) -> None:
        self._model, self._card, self._evidence = model, model.card, evidence
        self._steps: list[_Step] = []

    def follow(self, exchanges: Sequence[Exchange], most: int | None = None) -> bool:
        """Catch up with the session's exchanges, from the first that has changed, scoring at most `most` of them.

        Their descriptors, if they have audio, must be in the evidence. Returns whether there were any to score.
        """
        kept = 0
        for step, exchange in zip(self._steps, exchanges, strict=False):
            if step.exchange is not exchange and step.exchange.content != exchange.content:
                break
            kept += 1
        del self._steps[kept:]
        due = exchanges[kept:][:most]
        for first in range(0, len(due), _AT_ONCE):
            self._step(due[first : first + _AT_ONCE])
        return bool(due)

    def _step(self, exchanges: Sequence[Exchange]) -> None:
        before = self._steps[-1].moments if self._steps else None
        heard = [*(step.exchange for step in self._steps), *exchanges]
        acts = acts_of(heard, self._model.tagger, self._evidence, len(self._steps))
        streams, moments = streams_of(exchanges, self._card.features, self._model.bert, self._evidence, before, acts)
        for index, exchange in enumerate(exchanges):
            last = self._steps[-1] if self._steps else None
            row = {name: stream[index : index + 1] for name, stream in streams.items()}
            fused = self._model.predictor.run(row, last.fused.state if last else None)
            adult, child = exchange.word_counts
            words = (adult + last.words[0], child + last.words[1]) if last else (adult, child)
            done = {name for name, probability in zip(ACTS, acts[index], strict=True) if probability > 0.5}
            topical = ("relationships" in done) + (last.on_relationships if last else 0)
            attention, seen = fused.attention[:, 0, 0].numpy(), observed(exchange, done)
            self._steps.append(_Step(exchange, fused, attention, moments[index], words, seen, topical))

    def observations(self) -> tuple[list[TaggedExchange], dict[str, Reading]]:
        return observations_of([step.observed for step in self._steps])

    def estimate(
        self,
        facts: Facts,
        roles: Roles | None,
        *,
        final: bool,
        language: str | None = None,
        measures: Measures | None = None,
    ) -> Estimate:
        """`roles` is None where a transcript gave them. `measures`, the whole session's, are quoted in `rests_on`."""
        scope = self._card.scope
        outside = outside_scope(scope, facts, language)
        unknown = unknown_age(scope, facts)
        blank = Estimate(
            status="withheld",
            basis=self._card.basis,
            needs_age=unknown is not None,
            exchanges=len(self._steps),
            at_s=self._steps[-1].exchange.child[-1].end_s if self._steps else None,
            withheld_items=self._card.withheld_items,
        )
        reason = self._lacking(roles, final=final)
        if not facts.ignore_scope:
            reason = outside or reason or unknown
        elif outside or unknown:  # The basis goes into tables that are shared, so it must not give away the age.
            blank = blank.model_copy(update={"basis": f"{OVERRIDDEN} {blank.basis}", "out_of_scope": True})
        if reason:
            return blank.model_copy(update={"reason": reason})
        if self._whole_only:
            exchanges = [step.exchange for step in self._steps]
            self._steps.clear()
            self._step(exchanges)
        return blank.model_copy(update={"status": "final" if final else "provisional", **self._findings(measures)})

    def course(self) -> Course:
        """The estimates at up to 24 points through a session whose estimate is not withheld."""
        last, points = len(self._steps), []
        for count in reversed(range(last, FEWEST_EXCHANGES - 1, -math.ceil(last / _COURSE_POINTS))):
            at_s, items = self._after(count)
            points.append(Point(exchanges=count, at_s=at_s, items=items))
        return Course(points=tuple(points))

    def _after(self, count: int) -> tuple[float | None, dict[str, ItemEstimate]]:
        """The time and the items that the first `count` exchanges give."""
        step = self._steps[count - 1]
        at_s = step.exchange.child[-1].end_s
        if self._whole_only and count < len(self._steps):
            return at_s, {}
        by_item = self._model.predictor.probabilities(step.fused.outputs[:, 0, 0], count)
        return at_s, {item: _item(each) for item, each in by_item.items() if item not in self._withheld(step)}

    def _withheld(self, step: _Step) -> dict[str, str]:
        """The items that are not shown after this step, with the reason."""
        unobserved = self._card.needs_relationships if step.on_relationships < FEWEST_ON_RELATIONSHIPS else ()
        return dict.fromkeys(unobserved, NO_RELATIONSHIPS) | self._card.withheld_items

    @property
    def _whole_only(self) -> bool:
        """Whether the model scales the audio by the whole session, and so cannot score a part of one."""
        return self._card.features.z_scores == "session" and "acoustic" in self._card.features.streams

    def _lacking(self, roles: Roles | None, *, final: bool) -> str | None:
        """Why there is too little to go on, if there is."""
        if len(self._card.withheld_items) == len(self._card.calibrations):
            return "Cross-validation did not confirm this model on any item."
        if reason := too_little(len(self._steps), roles):
            return reason
        if len(self._withheld(self._steps[-1])) == len(self._card.calibrations):
            return NO_RELATIONSHIPS
        if self._card.scope.needs_audio and not self._steps[-1].moments.sums.any():
            return "This model was trained with audio, and the session has none."
        if self._whole_only and not final:
            return "This model scales the audio over the whole session, so it estimates only at the end."
        return None

    def _findings(self, measures: Measures | None) -> dict[str, object]:
        last, count = self._steps[-1], len(self._steps)
        _, items = self._after(count)
        found: dict[str, object] = {"items": items, "withheld_items": self._withheld(last)}
        if self._card.rests_on == "acts":
            return found | {"rests_on": _what_the_child_did(self.observations()[1])}
        if self._card.rests_on == "balance":
            return found | {"rests_on": measures and _balance_of_talk(measures, *last.words)}
        columns = [[*self._card.calibrations].index(item) for item in items]
        attention = np.array([step.attention for step in self._steps])[..., columns]
        shares = (attention / attention.sum(0)).mean((1, 2))
        weights = []
        for index in np.argsort(-shares, kind="stable")[:HEAVIEST]:
            exchange = self._steps[index].exchange
            ids = tuple(utterance.id for utterance in exchange.adult + exchange.child)
            weights.append(Weight(utterances=ids, share=round(float(shares[index]), 4)))
        together = sum(weight.share for weight in weights)
        return found | {
            "rests_on": f"All {count} exchanges. The {HEAVIEST} that weighed most carry {together:.0%} of the weight.",
            "weights": tuple(weights),
        }


def _what_the_child_did(counts: dict[str, Reading]) -> str:
    of = {name: int(reading["value"] or 0) for name, reading in counts.items()}
    return (
        f"The child took up {of['replies_to_comments'] + of['replies_to_questions']} of the examiner's turns, added "
        f"something unasked in {of['contributions']} and asked back in {of['asks_back']}. Minimal replies: "
        f"{of['minimal_replies']}. Echoes: {of['echoes']}. On a topic of their own: {of['own_topic']}."
    )


def _balance_of_talk(measures: Measures, adult_read: int, child_read: int) -> str:
    """It quotes the measures that stand beside it on the page, and says so if the model read less than they count."""
    sides = measures.child, measures.adult
    child, adult = (side["words"]["value"] or 0 for side in sides)
    child_turn, adult_turn = (side["words_per_turn"]["value"] or 0 for side in sides)
    balance = (
        f"The balance of talk: the child said {child / max(1, child + adult):.0%} of the words, "
        f"{child_turn:.1f} a turn to the adult's {adult_turn:.1f}."
    )
    if (child_read, adult_read) == (child, adult):
        return balance
    return (
        f"{balance} Only words in exchanges reach the model: {child_read:,} of the child's {child:,}, "
        f"and {adult_read:,} of the adult's {adult:,}."
    )


def _item(probabilities: Doubles) -> ItemEstimate:
    rounded = np.diff(np.cumsum(probabilities).round(4), prepend=0).round(4)  # These still add up to 1.
    return ItemEstimate(
        expected=round(float(expected_code(probabilities)), 3),
        interval=interval_of(probabilities),
        probabilities=tuple(rounded.tolist()),
    )
