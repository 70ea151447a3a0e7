"""What is measured of each utterance's voice."""

from dataclasses import dataclass

from asd_stream.models.audio import Floats


@dataclass(frozen=True)
class VoicePrint:
    """How one utterance sounds: all that labelling needs of its audio."""

    embedding: Floats
    voiced_s: float
    clean: bool
    """From one person alone: fit to learn a prototype from."""
    age: float
    """How old it sounds, in years."""
    pitch_hz: float | None = None
    balance_db: float | None = None
    """With a microphone each: how much louder the first channel was than the second."""
    links: tuple[float, ...] = ()
    """For the last few utterances, the latest first: from -1 if pyannote heard the same speaker, to 1 if not."""
