"""The recognisers of one configuration, and which of them serves a language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from asd_stream.models.asr.recogniser import Recogniser
from asd_stream.models.audio import Floats
from asd_stream.models.identity import ModelIdentity

LanguageJudge = Callable[[Floats], dict[str, float]]
"""From one clip to the probability of each language."""


@dataclass(frozen=True)
class Recognisers:
    """All that turns speech into words."""

    preferred: Sequence[Recogniser]
    """The one that was asked for comes first. One of them knows every language."""
    general: Recogniser
    """A Whisper that can be made to hear any language."""
    screen_language: LanguageJudge
    """Cheap enough for every clip."""
    judge_language: LanguageJudge
    """Surer, for the clips that the screen finds unusual."""
    second_opinion: bool = False
    workers: int = 1
    """How many calls can usefully run at once."""
    gpu_fault: str | None = None
    """Why a GPU that was found is not used."""

    @property
    def identities(self) -> dict[str, ModelIdentity]:
        return dict(zip(("asr", "asr_other", "asr_third"), (each.identity for each in self.preferred), strict=False))

    def of(self, language: str) -> Recogniser:
        return next(each for each in self.preferred if each.knows(language))

    def second_of(self, language: str) -> Recogniser | None:
        """Another engine to hold the words against, if that is wanted and there is one."""
        others = (each for each in self.preferred if each.knows(language) and each.engine != self.of(language).engine)
        return next(others, None) if self.second_opinion else None
