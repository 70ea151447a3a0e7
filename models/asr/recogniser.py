"""What the engine asks of a speech recogniser: connected audio in, timed words out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.identity import ModelIdentity


@dataclass(frozen=True, eq=False)
class Clip:
    """One stretch of speech, with a little of the audio on either side."""

    audio: Floats
    speech: slice
    """The samples of `audio` that are the speech itself."""
    voice: Floats
    """Any vector whose dot product is higher for two clips of one speaker than for clips of two."""
    voiced_s: float = 0
    """How long a voice is heard in it, or 0 if that is not known."""


@dataclass(frozen=True)
class ConnectedSpeech:
    """Clips in the order spoken, laid end to end without the silences between them.

    A recogniser needs only `audio`. It may use where the clips meet, whose they are, and `earlier`.
    """

    clips: Sequence[Clip]
    earlier: Sequence[Clip] = ()
    """Speech from just before, oldest first. It is context, and is not to be transcribed."""

    @property
    def audio(self) -> Floats:
        return np.concatenate([clip.audio for clip in self.clips])

    @property
    def starts(self) -> list[int]:
        """The sample of `audio` at which each clip begins."""
        return list(accumulate((len(clip.audio) for clip in self.clips[:-1]), initial=0))


@dataclass(frozen=True)
class TimedWord:
    """One word as a recogniser heard it."""

    text: str
    """With its leading space, if it has one, and the punctuation after it."""
    start_s: float
    end_s: float
    probability: float


class Recogniser(Protocol):
    """A speech recogniser. It keeps nothing from one call to the next."""

    identity: ModelIdentity
    workers: int
    """How many calls can usefully run at once, from different threads."""

    def likeliest_language(self, audio: Floats) -> tuple[str, float]:
        """A language's code, and its probability."""

    def transcribe(self, speech: ConnectedSpeech, language: str) -> list[TimedWord]:
        """The words in order, timed from the start of `speech.audio`, which may be of any length."""
