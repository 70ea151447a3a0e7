"""Find how many voices a session has, and which utterances are each one's. Two are expected: one alone needs proof."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.voice.calibration import Array, EmbeddingCalibration, Signs
from asd_stream.streamer.speakers.prototypes import Speech, Voices, learned, refined

MOST_VOICES = 4
_MOST_GROUPS = 48
_LAGS = 4
# Two groups are one voice only at odds of 2 to 1, and not if their sound alone gives 2 to 1 against.
_PROOF = np.log(2)
_ENOUGH_S = 15  # More speech than this adds no proof, or in an hour any two manners of one person would be two people.
# The table's columns. The links and then the embedding follow them.
_SECONDS, _WEIGHT, _ORDINARY_S, _AGE, _GROUP, _LINKS = range(6)


class VoiceFinder:
    """Takes a session's utterances as they come.

    It keeps them in at most 48 groups, by merging the two most alike, so its cost stays low and no voice is forgotten.
    """

    def __init__(self, calibration: EmbeddingCalibration) -> None:
        self._calibration = calibration
        self._table: Array = np.zeros((0, 0))
        self._count = 0
        self._sums: Array = np.zeros((0, 0))  # Of each group's weighted embeddings.

    def __len__(self) -> int:
        return self._count

    @property
    def speech(self) -> Speech:
        table = self._table[: self._count]
        links, embeddings = np.hsplit(table[:, _LINKS:], [_LAGS])
        weights = table[:, _WEIGHT] if len(self._sums) else self._calibration.weight(table[:, _SECONDS])
        return Speech(embeddings, table[:, _SECONDS], weights, links)

    def add(
        self,
        embedding: Floats,
        seconds: float,
        links: Sequence[float],
        *,
        teaches: bool,
        ordinary: bool,
        age: float = 0,
    ) -> None:
        """Only `ordinary` speech, with words and a pitch, counts as proof of a voice: a whisper or a laugh cannot."""
        if self._count == len(self._table):
            self._table = np.resize(self._table, (2 * self._count + 64, _LINKS + _LAGS + len(embedding)))
        weight, group = teaches * self._calibration.weight(seconds), len(self._sums) if teaches else -1
        values = [seconds, weight, seconds * teaches * ordinary, age, group, *[*links, *[0] * _LAGS][:_LAGS]]
        self._table[self._count] = np.concatenate([values, embedding])
        self._count += 1
        if teaches:
            self._sums = np.vstack([*self._sums, weight * embedding])
        if len(self._sums) > _MOST_GROUPS:
            kept, gone = _cheapest(_merging_costs(self._sums @ self._sums.T))
            self._sums = _merged(self._sums, kept, gone)
            groups = self._table[: self._count, _GROUP]
            groups[groups == gone] = kept
            groups[groups > gone] -= 1

    def find(self) -> Voices:
        """Begin with too many voices, and merge them until each two that are left are probably two people.

        Utterances are not shared out again after a merge: a child's speech and song may both be far from their mean.
        """
        speech = self.speech
        shares = refined(speech, self._first_guess(), self._calibration).shares
        while True:
            shares = shares[:, np.argsort(-speech.weights @ shares, kind="stable")]
            voices = Voices(learned(speech, shares * speech.weights[:, None], self._calibration), shares)
            if shares.shape[1] == 1:
                return voices
            pair, log_odds = self.most_alike(voices)
            if log_odds > 0:
                return voices
            shares = _merged(shares.T, *pair).T

    def most_alike(self, voices: Voices) -> tuple[tuple[int, int], float]:
        """The two voices that are least likely to be two people, and log-odds that are positive if they are."""
        scale, count = self._calibration, len(voices.prototypes)
        if count == 2:
            signs = self.signs(voices, (0, 1))
            by_all, by_sound = scale.second_voice.log_odds(signs), scale.second_voice_by_sound.log_odds(signs)
            return (0, 1), float(max(by_all + _PROOF, by_sound - _PROOF))
        pairs = list(combinations(range(count), 2))
        proof = {pair: float(scale.third_voice.log_odds(self.signs(voices, pair))) for pair in pairs}
        # A whisper proves nothing, but that does not make it like every other voice.
        apart = {pair: float(scale.third_voice.log_odds(self.signs(voices, pair, any_speech=True))) for pair in pairs}
        pair = min(pairs, key=lambda each: (proof[each] > 0, apart[each]))
        return pair, proof[pair]

    def signs(self, voices: Voices, pair: tuple[int, int], *, any_speech: bool = False) -> Signs:
        """What says whether these two of the voices are two people."""
        shares, distance = voices.shares[:, pair], voices.prototypes.distance_between(*pair)
        speech = self.speech
        means, links = speech.link_means(shares), speech.links[speech.weights > 0]
        seconds = self._table[: len(self), _SECONDS if any_speech else _ORDINARY_S] * (speech.weights > 0)
        enough = np.sqrt(min(1, (seconds @ shares).min() / _ENOUGH_S))
        taught = shares * speech.weights[:, None]
        ages = self._table[: len(self), _AGE] @ taught / (taught.sum(0) + 1e-9)
        return {
            "distance": distance,
            "years": enough * abs(ages[0] - ages[1]),
            "enough": enough,
            "separation": enough * np.log(distance / voices.prototypes.scatter + 0.3),
            "pyannote": enough * max(0, means[0, 1] - means.trace() / 2),
            # However the groups fall, how often pyannote has heard one person after another.
            "turns": np.maximum(0, links).sum() / (np.abs(links).sum() + 2),
        }

    def _first_guess(self) -> Array:
        """(utterances, voices), from merging the groups down to the most voices."""
        if not len(self._sums):
            return np.ones((len(self), 1))
        members = (self._table[: len(self), _GROUP, None] == np.arange(len(self._sums))).astype(float)
        products, differences = self._sums @ self._sums.T, members.T @ self.speech.linked(members, self.speech.links)
        merging: Array = np.eye(len(products))
        scatter = learned(self.speech, self.speech.weights[:, None], self._calibration).scatter / 2  # Were there two.
        while len(merging) > MOST_VOICES:
            costs = self._costs(merging @ products @ merging.T, merging @ differences @ merging.T, scatter)
            merging = _merged(merging, *_cheapest(costs))
        shares = members @ merging.T
        return np.asarray(shares[:, np.argsort(-self.speech.weights @ shares, kind="stable")])

    def _costs(self, products: Array, differences: Array, scatter: float) -> Array:
        """The log-likelihood that merging each two groups would lose. Links that say "the same" are weak evidence."""
        by_sound = self._calibration.sharpness * _merging_costs(products) / scatter
        return np.asarray(by_sound + self._calibration.link * np.maximum(0, differences) / 2)


def _merging_costs(products: Array) -> Array:
    """How much shorter two groups' sums are together than apart, from their dot products. Each pair stands once."""
    squares = products.diagonal()
    together = np.sqrt(np.maximum(0, squares[:, None] + squares + 2 * products))
    return np.where(np.tri(len(squares), dtype=bool), np.inf, np.sqrt(squares)[:, None] + np.sqrt(squares) - together)


def _cheapest(costs: Array) -> tuple[int, int]:
    kept, gone = np.unravel_index(costs.argmin(), costs.shape)
    return int(kept), int(gone)


def _merged(rows: Array, kept: int, gone: int) -> Array:
    merged = np.delete(rows, gone, axis=0)
    merged[kept] += rows[gone]
    return merged
