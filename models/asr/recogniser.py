"""What the engine asks of a speech recogniser: audio in, timed words out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from asd_stream.models.audio import Floats, to_samples
from asd_stream.models.identity import ModelIdentity

LONGEST_STRETCH = to_samples(27)  # Whisper would drop the end of a longer one.


@dataclass(frozen=True, eq=False)
class Clip:
    """One person's speech between pauses, with a little of the audio on either side."""

    audio: Floats
    speech: slice
    """The samples of `audio` that are the speech itself."""
    voice: Floats
    """Any vector whose dot product is higher for two clips of one speaker than for clips of two."""
    voiced_s: float = 0
    """How long a voice is heard in it, or 0 if that is not known."""


@dataclass(frozen=True)
class TimedWord:
    """One word as a recogniser heard it."""

    text: str
    """With its leading space, if it has one, and the punctuation after it."""
    start_s: float
    end_s: float
    probability: float
    """That of its least likely token."""

    @property
    def plain(self) -> str:
        return "".join(filter(str.isalnum, self.text)).lower()


class Recogniser(Protocol):
    """A speech recogniser. It keeps nothing from one call to the next, so threads may share it."""

    engine: str
    """`whisper` or `parakeet`."""
    identity: ModelIdentity
    stretch_s: float
    """How much connected speech it should be given at once."""
    doubtful_below: float
    """Most of its wrong words are less probable than this."""

    def knows(self, language: str) -> bool: ...

    def connected(self, stretches: Sequence[Floats], language: str) -> list[list[TimedWord]]:
        """The words of each stretch of speech, timed from its start. None may be longer than `LONGEST_STRETCH`."""

    def apart(self, clips: Sequence[Clip], earlier: Sequence[Clip], language: str) -> list[list[TimedWord]]:
        """The words of each clip, unswayed by those of the others. `earlier` speech may help it to know the voices."""
