"""The unit that segmenting hands on to the recogniser and the labeller."""

from dataclasses import dataclass, field

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.voice.model import Impressions, VoiceSample


@dataclass(frozen=True, eq=False)
class Segment:
    """One person's sound between pauses, before it has words or a role. Times are samples of the session."""

    start: int
    end: int
    audio: Floats
    """From `lead` samples before the start until a little after the end."""
    lead: int
    wordless: bool = False
    """A voice, but not speech. The recogniser is not asked."""
    faint: bool = False
    """Only pyannote took it for speech, so its words are kept only if the recogniser is not just guessing."""
    cry_like: bool = False
    overlap: bool = False
    alone: bool = True
    """Mostly one voice, whether or not its edge overlaps another."""
    voiced_s: float = 0
    links: tuple[float, ...] = ()
    """How it differs from the segments before it, the latest first: see `VoicePrint`."""
    balance_db: float | None = None
    """With a microphone each: how much louder the first channel was than the second."""
    impressions: Impressions | None = None
    """The bundled voice network's output, kept so that the embedder need not run it again."""
    id: int = 0
    voice: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """The engine fills in these two: the utterance's id, and its embedding."""

    @property
    def speech(self) -> slice:
        """The samples of `audio` that are not padding."""
        return slice(self.lead, self.lead + self.end - self.start)

    @property
    def unpadded(self) -> Floats:
        return self.audio[self.speech]

    @property
    def sample(self) -> VoiceSample:
        return VoiceSample(self.unpadded, self.impressions)
