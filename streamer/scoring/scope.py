"""Whether a session is one that a score model may be used on."""

import math
import re

from asd_stream.models.score.card import Scope
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Roles

FEWEST_EXCHANGES = 8
FEWEST_ON_RELATIONSHIPS = 2  # Exchanges.
NO_RELATIONSHIPS = "There has been too little talk about relationships to observe it."
OVERRIDDEN = "FOR RESEARCH ONLY, OUTSIDE THE MODEL'S SCOPE."
_NOT_FLUENT = re.compile(r"(ados\W*2?\W+)?(m(od(ule)?)?)?\W*(t|toddler|[12](\.0)?)(\W+module)?", re.IGNORECASE)


def too_little(exchanges: int, roles: Roles | None) -> str | None:
    """Why no model should estimate from this session, or learn from it."""
    if roles and roles.voices == 1:
        return "Only one voice has been heard."
    if exchanges < FEWEST_EXCHANGES:
        return f"An estimate needs {FEWEST_EXCHANGES} exchanges; {exchanges} heard."
    if roles and roles.in_doubt:
        return "It is in doubt which voice is the child's. Confirm or correct the roles."
    return None


def outside_scope(scope: Scope, facts: Facts, language: str | None) -> str | None:
    """Why the model is not for this participant, if that is known."""
    if facts.age is not None and not (scope.youngest or 0) <= facts.age < (scope.under or math.inf):
        return f"The participant is {facts.age:.3g}, and this model is for {_ages(scope)}."
    if scope.fluent_only and facts.module and _NOT_FLUENT.fullmatch(facts.module.strip()):
        return "This model is for fluent speakers, who take module 3 or 4."
    if scope.languages and language and language not in scope.languages:
        return f"The session is in '{language}', and this model is for {', '.join(map(repr, scope.languages))}."
    return None


def unknown_age(scope: Scope, facts: Facts) -> str | None:
    """Why the age must be asked for, if it must. How old a voice sounds is no answer: it may be the examiner's."""
    if facts.age is not None or scope.youngest is None:
        return None
    return f"The participant's age is not known, and this model is for {_ages(scope)}."


def _ages(scope: Scope) -> str:
    return f"ages {scope.youngest:g} " + ("and over" if scope.under is None else f"to {scope.under - 1:g}")
