"""Decide which voice is the child and which the examiner, from all the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from asd_stream.models.voice.calibration import AgeCalibration, Array

CHILD, ADULT, OTHER = range(3)
_PER_QUESTION = 0.6  # Log-odds of being the examiner, for each question more than a voice's share.
_MOST_FOR_QUESTIONS = 3.0
_STRETCH_S = 15  # A voice's presence is the number of such stretches in which it is heard.


@dataclass(frozen=True)
class Traits:
    """The signs that tell a child from an examiner. Each array has a value for each utterance."""

    start_s: Array
    seconds: Array
    """Of clean speech."""
    age: Array
    octaves: Array
    """Pitch above 200 Hz; NaN where it has none."""
    question: Array


@dataclass(frozen=True)
class Statement:
    """What a person said, as log-odds for each voice and role: (voices, 3)."""

    source: str
    log_odds: Array


@dataclass(frozen=True)
class RoleAssignment:
    """Which voice has which role, how sure that is, and why."""

    order: list[int]
    """The child's voice, the examiner's, then the others."""
    confidence: float
    rests_on: tuple[str, ...]
    voice_age: float | None


def assign_roles(shares: Array, traits: Traits, statements: Sequence[Statement], age: AgeCalibration) -> RoleAssignment:
    """`shares` is (utterances, voices): the probability that each utterance is each voice's."""
    speech = shares * traits.seconds[:, None]
    heard_s = speech.sum(0)
    pitched = speech * np.isfinite(traits.octaves)[:, None]
    ages = traits.age @ speech / (heard_s + 1e-9)
    asked = traits.question @ shares
    extra_questions = asked - asked.sum() * shares.mean(0)
    # For each voice, log-odds that it is the child's. A voice hardly heard says little.
    signs = {
        "voice age": age.per_year * (age.adult_years - ages) * heard_s / (heard_s + age.half_trust_s),
        "pitch": age.per_octave * (np.nan_to_num(traits.octaves) @ pitched) / (pitched.sum(0) + 1),
        "who asks the questions": np.clip(-_PER_QUESTION * extra_questions, -_MOST_FOR_QUESTIONS, _MOST_FOR_QUESTIONS),
    }
    said = sum((statement.log_odds for statement in statements), np.zeros((len(heard_s), 3)))
    # The child and the examiner are there throughout, while a bystander comes and goes.
    stretches = np.unique(traits.start_s // _STRETCH_S, return_inverse=True)[1]
    presence = 6 * np.log([1 + np.minimum(1, np.bincount(stretches, voice)).sum() for voice in shares.T])
    sounds_young = np.clip(signs["voice age"] + signs["pitch"], -1.5, 1.5)
    as_child = presence + said[:, CHILD] - said[:, OTHER] + sounds_young
    as_adult = presence + said[:, ADULT] - said[:, OTHER] - sounds_young - signs["who asks the questions"]
    pairs = as_child[:, None] + as_adult + np.diag(np.full(len(heard_s), -np.inf))
    child, adult = map(int, np.unravel_index(pairs.argmax(), pairs.shape))

    for statement in statements:
        leaning = statement.log_odds[:, CHILD] - statement.log_odds[:, ADULT]
        signs[statement.source] = signs.get(statement.source, 0) + leaning
    leads = {source: float(sign[child] - sign[adult]) for source, sign in signs.items()}
    if sum(leads.values()) < 0:
        child, adult, leads = adult, child, {source: -lead for source, lead in leads.items()}
    return RoleAssignment(
        order=[child, adult, *(voice for voice in range(len(heard_s)) if voice not in (child, adult))],
        confidence=float(expit(sum(leads.values()))),
        rests_on=tuple(sorted((source for source, lead in leads.items() if lead > 0.4), key=lambda s: -leads[s])),
        voice_age=float(ages[child]) if heard_s[child] > 10 else None,
    )
