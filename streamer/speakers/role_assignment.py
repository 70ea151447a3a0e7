"""Decide which voice is the child and which the examiner, from all the evidence."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from asd_stream.models.voice.calibration import AgeCalibration, Array

CHILD, ADULT, OTHER = range(3)
SURE = 0.9  # Under this confidence that child and adult are the right way round, the roles are in doubt.
# The values below are judgements, in log-odds: read sentences cannot show who asks questions or who stays in the room.
_MOST_FOR_QUESTIONS = 1.0  # Some children ask many, so questions alone never end a doubt.
_PER_QUESTION = 0.15
_PRESENCE = 3  # For being heard in e times as many stretches of the session.
_MOST_FOR_YOUTH = 6  # Against presence, so that a sibling who looks in does not become the child.
_UNHEARD = -12  # For leaving a role to somebody who has not spoken.
_STRETCH_S = 15


@dataclass(frozen=True)
class Traits:
    """The signs that tell a child from an examiner. Each array has a value for each utterance."""

    start_s: Array
    seconds: Array
    """Of one person alone."""
    age: Array
    question: Array


@dataclass(frozen=True)
class RoleAssignment:
    """Which voice has which role, how sure that is, and why."""

    roles: Array
    """(voices, 3): 1 for each voice's role."""
    confidence: float
    rests_on: tuple[str, ...]
    voice_age: float | None


def assign_roles(
    shares: Array, traits: Traits, statements: Mapping[str, Array], age: AgeCalibration, held: Array | None = None
) -> RoleAssignment:
    """`shares` is (utterances, voices): the probability that each utterance that counts is each voice's.

    `statements` are what people have said, by its source, as log-odds for each voice and role. `held` has the same
    form. It decides the roles where it can, and is no evidence that they are right.
    """
    voices = shares.shape[1]
    shares = np.pad(shares, ((0, 0), (0, 2)))  # Two more, who have not spoken.
    said = {source: np.pad(log_odds, ((0, 2), (0, 0))) for source, log_odds in statements.items()}
    speech = shares * traits.seconds[:, None]
    heard_s = speech.sum(0)
    ages = traits.age @ speech / (heard_s + 1e-9)
    extra_questions = traits.question @ shares - traits.question.sum() * shares.sum(0) / max(1, len(shares))
    # For each voice, log-odds that it is the child's and not the examiner's.
    youth = age.child_log_odds(ages, heard_s)
    asking = _MOST_FOR_QUESTIONS / 2 * np.tanh(2 * _PER_QUESTION * extra_questions)
    signs = {"voice age": youth, "who asks the questions": -asking}
    signs |= {source: log_odds[:, CHILD] - log_odds[:, ADULT] for source, log_odds in said.items()}

    # The child and the examiner are there throughout, while a bystander comes and goes.
    stretches = np.unique(traits.start_s // _STRETCH_S, return_inverse=True)[1]
    presence = _PRESENCE * np.log([1 + np.minimum(1, np.bincount(stretches, voice)).sum() for voice in shares.T])
    presence[shares.sum(0) < 0.5] = _UNHEARD
    told = sum(said.values(), np.zeros((voices + 2, 3)) if held is None else np.pad(held, ((0, 2), (0, 0))))
    as_child, as_adult = (presence + told[:, role] - told[:, OTHER] for role in (CHILD, ADULT))
    pairs = as_child[:, None] + as_adult + asking - asking[:, None]
    pairs += np.clip(youth[:, None] - youth, -_MOST_FOR_YOUTH, _MOST_FOR_YOUTH)
    np.fill_diagonal(pairs, -np.inf)
    child, adult = map(int, np.unravel_index(pairs.argmax(), pairs.shape))

    leads = {source: float(sign[child] - sign[adult]) for source, sign in signs.items()}
    # With a third voice, it may also be that neither of the two is the child's.
    not_a_third = softmax(pairs[:voices, adult])[child] if child < voices and voices > 2 else 1
    roles = np.eye(3)[[{child: CHILD, adult: ADULT}.get(voice, OTHER) for voice in range(voices)]]
    return RoleAssignment(
        roles=roles,
        confidence=max(0.5, float(min(expit(sum(leads.values())), not_a_third))),
        rests_on=tuple(sorted((source for source, lead in leads.items() if lead > 0.4), key=lambda s: -leads[s])),
        voice_age=float(ages[child]) if heard_s[child] > 10 else None,
    )
