"""Step a score model through a session's exchanges, and decide what may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.score.calibration import ITEMS, Doubles, expected_code, interval_of
from asd_stream.models.score.fusion import Fused
from asd_stream.models.score.model import ScoreModel
from asd_stream.streamer.conversation.turns import Exchange
from asd_stream.streamer.events.estimates import Estimate, ItemEstimate, Weight
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Roles
from asd_stream.streamer.scoring.features import Moments, streams_of, word_counts
from asd_stream.streamer.scoring.scope import OVERRIDDEN, outside_scope, too_little, unknown_age
from asd_stream.streamer.storage.evidence import Evidence

_AT_ONCE = 64  # Exchanges whose descriptors are in memory together.
HEAVIEST = 3  # How many exchanges an estimate names.


@dataclass(frozen=True)
class _Step:
    """How things stood after one exchange."""

    exchange: Exchange
    fused: Fused
    attention: Floats  # (members, items)
    moments: Moments
    adult_words: int
    child_words: int


class Estimator:
    def __init__(self, model: ScoreModel, evidence: Evidence) -> None:
        self._model, self._card, self._evidence = model, model.card, evidence
        self._steps: list[_Step] = []

    def step(self, exchanges: Sequence[Exchange]) -> None:
        """Add the next exchanges. Their descriptors, if they have audio, must be in the evidence."""
        for first in range(0, len(exchanges), _AT_ONCE):
            self._step(exchanges[first : first + _AT_ONCE])

    def _step(self, exchanges: Sequence[Exchange]) -> None:
        before = self._steps[-1].moments if self._steps else None
        streams, moments = streams_of(exchanges, self._card.features, self._model.bert, self._evidence, before)
        for index, exchange in enumerate(exchanges):
            last = self._steps[-1] if self._steps else None
            row = {name: stream[index : index + 1] for name, stream in streams.items()}
            fused = self._model.predictor.run(row, last.fused.state if last else None)
            adult, child = word_counts(exchange)
            if last:
                adult, child = adult + last.adult_words, child + last.child_words
            self._steps.append(_Step(exchange, fused, fused.attention[:, 0, 0].numpy(), moments[index], adult, child))

    def rewind(self, count: int) -> None:
        """Keep only the first `count` exchanges."""
        del self._steps[count:]

    def estimate(self, facts: Facts, roles: Roles | None, *, final: bool, language: str | None = None) -> Estimate:
        """`roles` is None where a transcript gave them."""
        scope = self._card.scope
        outside = outside_scope(scope, facts, language)
        unknown = unknown_age(scope, facts, roles.voice_age if roles else None)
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
        elif outside or unknown:  # The basis leaves out the cause, since it is shared and the cause gives the age.
            blank = blank.model_copy(update={"basis": f"{OVERRIDDEN} {blank.basis}", "out_of_scope": True})
        if reason:
            return blank.model_copy(update={"reason": reason})
        if self._whole_only:
            exchanges = [step.exchange for step in self._steps]
            self.rewind(0)
            self._step(exchanges)
        return blank.model_copy(update={"status": "final" if final else "provisional", **self._findings()})

    def after(self, count: int) -> tuple[float | None, dict[str, ItemEstimate]]:
        """The time and the items that the first `count` exchanges give. Only for a session that is not withheld."""
        step = self._steps[count - 1]
        at_s = step.exchange.child[-1].end_s
        if self._whole_only and count < len(self._steps):
            return at_s, {}
        by_item = self._model.predictor.probabilities(step.fused.outputs[:, 0, 0], count)
        return at_s, {item: _item(each) for item, each in by_item.items() if item not in self._card.withheld_items}

    @property
    def _whole_only(self) -> bool:
        return self._card.features.z_scores == "session" and "acoustic" in self._card.features.streams

    def _lacking(self, roles: Roles | None, *, final: bool) -> str | None:
        if len(self._card.withheld_items) == len(ITEMS):
            return "This model did no better than chance on any item."
        if reason := too_little(len(self._steps), roles):
            return reason
        if self._card.scope.needs_audio and not self._steps[-1].moments.sums.any():
            return "This model was trained with audio, and the session has none."
        if self._whole_only and not final:
            return "This model scales the audio over the whole session, so it estimates only at the end."
        return None

    def _findings(self) -> dict[str, object]:
        last, count = self._steps[-1], len(self._steps)
        _, items = self.after(count)
        if self._card.rests_on == "balance":
            share = last.child_words / max(1, last.child_words + last.adult_words)
            return {
                "items": items,
                "rests_on": f"The balance of talk: the child said {share:.0%} of the words, "
                f"{last.child_words / count:.1f} a turn to the adult's {last.adult_words / count:.1f}.",
            }
        attention = np.array([step.attention for step in self._steps])[..., [ITEMS.index(item) for item in items]]
        shares = (attention / attention.sum(0)).mean((1, 2))
        weights = []
        for index in np.argsort(-shares, kind="stable")[:HEAVIEST]:
            exchange = self._steps[index].exchange
            ids = tuple(utterance.id for utterance in exchange.adult + exchange.child)
            weights.append(Weight(utterances=ids, share=round(float(shares[index]), 4)))
        together = sum(weight.share for weight in weights)
        return {
            "items": items,
            "rests_on": f"All {count} exchanges. The {HEAVIEST} that weighed most carry {together:.0%} of the weight.",
            "weights": tuple(weights),
        }


def _item(probabilities: Doubles) -> ItemEstimate:
    rounded = np.diff(np.cumsum(probabilities).round(4), prepend=0).round(4)  # These still add up to 1.
    return ItemEstimate(
        expected=round(float(expected_code(probabilities)), 3),
        interval=interval_of(probabilities),
        probabilities=tuple(rounded.tolist()),
    )
