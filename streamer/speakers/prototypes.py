"""A prototype for each voice, and the probability that each utterance is that voice's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from asd_stream.models.voice.calibration import Array, EmbeddingCalibration

_BYSTANDER = -1.0  # The log-odds that a sound is from a third voice, and not from one of the main two.
_CORRECTED = 4  # A corrected utterance pulls its prototype as hard as this many that were only guessed.
_ROUNDS = 3
_USUAL = 2  # The usual scatter counts as this many of the session's own utterances.


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


@dataclass(frozen=True)
class Prototypes:
    """The mean embedding of each voice, to which utterances are compared. The main two voices come first."""

    vectors: Array
    weights: Array
    """How much each has learned."""
    scatter: float
    calibration: EmbeddingCalibration

    def __len__(self) -> int:
        return len(self.vectors)

    def log_odds(self, embeddings: Array, seconds: Array) -> Array:
        """(utterances, voices)."""
        prior = np.where(np.arange(len(self)) < 2, 0, _BYSTANDER)
        return np.asarray(prior - self.calibration.sharpness * self.distances(embeddings, seconds))

    def distances(self, embeddings: Array, seconds: Array) -> Array:
        """(utterances, voices), in scatters: about 1 from an utterance's own voice, whatever its length."""
        return np.asarray(self.calibration.weight(seconds)[:, None] * (1 - embeddings @ self.vectors.T) / self.scatter)

    def distance_between(self, first: int, second: int) -> float:
        """Less what chance alone would put between two prototypes of one voice."""
        chance = self.scatter * (1 / (self.weights[[first, second]] + 1e-3)).sum()
        return float(max(0, 1 - self.vectors[first] @ self.vectors[second] - chance))


@dataclass(frozen=True)
class Speech:
    """A session's utterances, as far as they tell voices apart. Each array has a row for each utterance."""

    embeddings: Array
    seconds: Array
    weights: Array
    """How much each teaches a prototype. It is 0 for two voices at once, and for speech that is left out."""
    links: Array
    """(utterances, lags): how each differs from the one before it, the one before that, and so on."""

    def linked(self, shares: Array, weights: Array) -> Array:
        """For each utterance, the sum of the shares of those linked to it, each times its link's weight."""
        total = np.zeros_like(shares)
        for lag in range(1, weights.shape[1] + 1):
            total[lag:] += weights[lag:, lag - 1, None] * shares[:-lag]
            total[:-lag] += weights[lag:, lag - 1, None] * shares[lag:]
        return total

    def link_means(self, shares: Array) -> Array:
        """(voices, voices): how much pyannote's speakers differ between each two voices. Few links give nearly 0."""
        differences, counts = (shares.T @ self.linked(shares, each) for each in (self.links, np.abs(self.links)))
        return np.asarray(differences / (counts + 1 + np.eye(len(counts))))

    def link_votes(self, shares: Array) -> Array:
        """(utterances, voices): how far the links draw each utterance to each voice.

        They count by how well pyannote parts this session's voices, which is not at all if it takes two for one.
        """
        means, apart = self.link_means(shares), ~np.eye(shares.shape[1], dtype=bool)
        if not apart.any():
            return np.zeros_like(shares)
        across, within = means[apart].mean(), means[~apart].mean()
        expected = (across + within) / 2 * np.abs(self.links)
        return np.asarray(max(0, across - within) / 2 * self.linked(shares, expected - self.links))


@dataclass(frozen=True)
class Voices:
    """A division of a session's speech into voices."""

    prototypes: Prototypes
    shares: Array
    """(utterances, voices): the probability that each is each voice's."""


def learned(speech: Speech, taught: Array, calibration: EmbeddingCalibration) -> Prototypes:
    """`taught` is (utterances, voices): the weight of each in each prototype."""
    sums, weights = taught.T @ speech.embeddings, taught.sum(0)
    spread = weights.sum() - np.linalg.norm(sums, axis=1).sum()
    free = max(0, int(taught.any(1).sum() - (weights > 0).sum()))
    scatter = (spread + _USUAL * calibration.usual_scatter) / (free + _USUAL)
    return Prototypes(unit(sums), weights, float(scatter), calibration)


def refined(
    speech: Speech, shares: Array, calibration: EmbeddingCalibration, corrected: Mapping[int, int] | None = None
) -> Voices:
    """From a first guess at the shares, learn the prototypes and share the utterances out again, a few times over.

    `corrected` gives the voice of each row that a person has labelled.
    """
    rows, voices = list(corrected or {}), np.eye(shares.shape[1])[list((corrected or {}).values())]
    weights, shares = speech.weights.copy(), shares.copy()
    weights[rows], shares[rows] = _CORRECTED * calibration.weight(speech.seconds[rows]), voices
    unheard = weights @ shares == 0
    for _ in range(_ROUNDS):
        prototypes = learned(speech, shares * weights[:, None], calibration)
        log_odds = prototypes.log_odds(speech.embeddings, speech.seconds) + calibration.link * speech.link_votes(shares)
        shares = softmax(log_odds - 99 * unheard, axis=1)
        shares[rows] = voices
    return Voices(prototypes, shares)
