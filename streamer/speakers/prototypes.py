"""Find the voices of a session as people speak, and keep a prototype for each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from asd_stream.models.audio import Floats
from asd_stream.models.voice.calibration import Array, EmbeddingCalibration

SHORTEST_S = 0.6  # The least speech that a prototype learns from.
_MOST_GROUPS = 48
_THIRD_VOICE_S = 5.0  # The least speech that makes a third voice.
_FEWEST_TO_HALVE = 10  # Groups.


def reliability(weights: Array) -> Array:
    """The expected cosine between a prototype of this weight and the true voice."""
    return np.sqrt(weights / (1 + weights))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


@dataclass(frozen=True)
class Prototypes:
    """The mean embedding of each voice, to which utterances are compared. The main two voices come first."""

    vectors: Array
    calibration: EmbeddingCalibration

    def __len__(self) -> int:
        return len(self.vectors)

    def log_odds(self, embeddings: Array, seconds: Array) -> Array:
        """(utterances, voices). A short sound is likelier from one of the main two than from a bystander."""
        prior = np.where(np.arange(len(self)) < 2, 0, -1.5)
        return np.asarray(self.calibration.sharpness(seconds)[:, None] * (embeddings @ self.vectors.T) + prior)

    def posterior(self, embeddings: Array, seconds: Array) -> Array:
        """(utterances, voices). Until two voices are known, the columns after theirs stand for voices to come.

        The longer one person is heard alone, the less an odd sound is taken for somebody else's.
        """
        scale = self.calibration
        stranger = (scale.sharpness(seconds) * scale.stranger * reliability(scale.weight(seconds)))[:, None] - np.log(
            len(seconds)
        )
        known = [self.log_odds(embeddings, seconds)] if len(self) else []
        return np.asarray(softmax(np.hstack(known + [stranger] * (2 - len(self))), axis=1))


class _Groups:
    """Groups of utterances, as rows: the weighted sum of their embeddings, then weight, seconds and count."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    @property
    def seconds(self) -> Array:
        return self.rows[:, -2]

    def likeness(self) -> Array:
        """The cosines that the groups' true voices would have, were they heard without noise."""
        vectors = unit(self.rows[:, :-3]) / reliability(self.rows[:, -3:-2])
        return np.asarray(vectors @ vectors.T - 9 * np.eye(len(vectors)))

    def closest(self) -> tuple[float, int, int]:
        likeness = self.likeness()
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        return float(likeness[first, second]), int(first), int(second)

    def merged(self, first: int, second: int) -> "_Groups":
        rows = self.rows.copy()
        rows[first] += rows[second]
        return _Groups(np.delete(rows, second, axis=0))


class VoiceClusters:
    """Clusters a session's utterances into voices as they come.

    It keeps at most 48 groups, by merging the two most alike, so its cost stays flat and no voice is forgotten.
    """

    def __init__(self, calibration: EmbeddingCalibration) -> None:
        self._calibration = calibration
        self._groups: _Groups | None = None
        self._prototypes: Prototypes | None = None

    def learn(self, embedding: Floats, seconds: float) -> None:
        if seconds < SHORTEST_S:
            return
        weight = self._calibration.weight(seconds)
        row = np.concatenate([embedding * weight, [weight, seconds, 1]])
        self._groups = _Groups(np.vstack([self._groups.rows, row] if self._groups else [row]))
        if len(self._groups.rows) > _MOST_GROUPS:
            self._groups = self._groups.merged(*self._groups.closest()[1:])
        self._prototypes = None

    def prototypes(self, seeds: Array | None = None) -> Prototypes:
        """With `seeds`, one prototype grows from each. Without, the voices are found from the speech alone."""
        if self._groups is None:
            return Prototypes(np.zeros((0, 0)) if seeds is None else seeds, self._calibration)
        if seeds is not None:
            return _refined(self._groups, seeds, self._calibration)
        if self._prototypes is None:
            self._prototypes = _refined(self._groups, _distinct(self._groups, self._calibration), self._calibration)
        return self._prototypes

    def halves(self) -> tuple[Prototypes, float] | None:
        """The best division of the speech into two sizeable parts, and their likeness.

        One person's speech can be divided too, so the caller needs other evidence that these are two people.
        """
        if self._groups is None or len(self._groups.rows) < _FEWEST_TO_HALVE:
            return None
        rows = self._groups.rows
        embeddings, weights = unit(rows[:, :-3]), rows[:, -3]
        centred = embeddings - np.average(embeddings, 0, weights)
        second = np.linalg.svd(centred * np.sqrt(weights)[:, None], full_matrices=False).U[:, 0] > 0
        for _ in range(4):
            both = np.stack([rows[~second].sum(0), rows[second].sum(0)])
            second = (embeddings @ unit(both[:, :-3]).T).argmax(1) == 1
        if both[:, -3].min() < weights.sum() / 5:
            return None
        return Prototypes(unit(both[:, :-3]), self._calibration), float(_Groups(both).likeness()[0, 1])


def _distinct(groups: _Groups, calibration: EmbeddingCalibration) -> Array:
    """A first prototype for each voice: merge the groups that are alike, then keep those that stand apart.

    The less a group has said, the less like the others it must be.
    """
    while len(groups.rows) > 1 and (closest := groups.closest())[0] >= calibration.one_voice:
        groups = groups.merged(*closest[1:])
    likeness = groups.likeness()
    first, *rest = np.argsort(-groups.seconds, kind="stable").tolist()
    kept = [first]
    for index in rest:
        seconds, count = groups.rows[index, -2:]
        if len(kept) == 1:
            enough = count > 2 or seconds > max(1, groups.seconds[first] / 15)
        else:
            enough = count > 1 and seconds >= _THIRD_VOICE_S
        if enough and likeness[index, kept].max() < calibration.two_voices - calibration.doubt_s / seconds:
            kept.append(index)
    return unit(groups.rows[kept, :-3])


def _refined(groups: _Groups, vectors: Array, calibration: EmbeddingCalibration) -> Prototypes:
    """Each prototype becomes the mean of the groups that are confidently its own."""
    embeddings = unit(groups.rows[:, :-3])
    for _ in range(2):
        shares = softmax(calibration.sharpness(groups.seconds)[:, None] * (embeddings @ vectors.T), axis=1)
        vectors = unit((shares > 0.8).T @ groups.rows[:, :-3] + 1e-3 * vectors)
    return Prototypes(vectors, calibration)
