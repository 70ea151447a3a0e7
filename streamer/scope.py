"""Whether a participant is one of those that a score model is for."""

import re

from asd_stream.models.score_card import Scope
from asd_stream.streamer.facts import Facts

CLEARLY_OLDER = 14.0  # The voice age from which a participant of unknown age is taken for 9 or over.
_NOT_FLUENT = re.compile(r"(ados\W*2?\W+)?(m(od(ule)?)?)?\W*(t|toddler|[12](\.0)?)(\W+module)?", re.IGNORECASE)


def outside_scope(scope: Scope, facts: Facts, language: str | None) -> str | None:
    """Why the model is not for this participant, if that is known."""
    if facts.age is not None and not (scope.youngest or 0) <= facts.age <= (scope.oldest or facts.age):
        return f"The participant is {facts.age:.3g}, and this model is for {ages_of(scope)}."
    if scope.fluent_only and facts.module and _NOT_FLUENT.fullmatch(facts.module.strip()):
        return "This model is for fluent speakers, who take module 3 or 4."
    if scope.languages and language and language not in scope.languages:
        return f"The session is in '{language}', and this model is for {', '.join(map(repr, scope.languages))}."
    return None


def needs_age(scope: Scope, facts: Facts, voice_age: float | None) -> bool:
    """A voice can vouch only for a lower limit, and only for one well below how old it sounds."""
    if facts.age is not None or scope.youngest is None:
        return False
    return scope.oldest is not None or voice_age is None or voice_age < CLEARLY_OLDER


def ages_of(scope: Scope) -> str:
    return f"ages {scope.youngest:g} " + ("and over" if scope.oldest is None else f"to {scope.oldest:g}")
