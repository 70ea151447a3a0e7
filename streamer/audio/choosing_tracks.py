"""Choose which of a recording's tracks and channels to analyse: all but those that would only drown the speech."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from asd_stream.models.audio import FRAME, RATE
from asd_stream.streamer.audio.reading import blocks_of
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.audio.tracks import Tracks
from asd_stream.streamer.events.facts import Facts

_SURVEYED_S = 600
_SPEECH_FRAMES = 15  # Half a second in all, that Silero is sure of.
_LOUD = 10 ** (-45 / 10)  # The power, in half of its frames, from which a channel with no speech does harm.


def with_chosen_tracks(spans: Sequence[Span], facts: Facts | None = None) -> list[Span]:
    """The spans with the tracks that a person chose, or else without timecode, tones, music or the like.

    A quiet channel always stays, since its wearer may speak late, or only whisper.
    """
    if facts and facts.tracks:
        return [replace(span, tracks=facts.tracks) for span in spans]
    with closing(Tracks(spans[0].path)) as tracks:
        names = tracks.names
    if len(names) == 1 or (facts and facts.channels and len(facts.channels) == len(names)):
        return list(spans)
    speaks, loud = _surveyed(FileSource(*spans))
    # For a microphone each, the two channels with speech are wanted, and not the silent ones beside them.
    useless = ~speaks if facts and facts.channels else loud & ~speaks
    if not (speaks.any() and useless.any()):
        return list(spans)
    return [replace(span, tracks=tuple(np.compress(~useless, names).tolist())) for span in spans]


def tracks_used(span: Span) -> str | None:
    """A sentence that says which are analysed, unless the recording has only one channel."""
    with closing(Tracks(span.path, span.tracks)) as tracks:
        used, unused = tracks.names, [name for name in tracks.available if name not in tracks.names]
    if len(tracks.available) == 1:
        return None
    return f"Analysed: track.channel {', '.join(used)}." + (f" Not used: {', '.join(unused)}." if unused else "")


def _surveyed(source: FileSource) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, whether it has speech and whether it is loud. It stops as soon as all have had speech."""
    from asd_stream.models.voice.silero import Silero

    detectors, powers = [Silero() for _ in range(source.channels)], [np.zeros((1, source.channels))]
    speech = np.zeros(source.channels, int)
    with closing(blocks_of(source)) as blocks:
        for block in blocks:
            frames = block[: len(block) // FRAME * FRAME].T.reshape(source.channels, -1, FRAME)
            powers.append(frames.var(2).T)
            for channel in np.flatnonzero((speech < _SPEECH_FRAMES) & powers[-1].any(0)):
                centred = frames[channel] - frames[channel].mean()
                speech[channel] += (detectors[channel](centred * (0.3 / np.abs(centred).max())) > 0.8).sum()
            if speech.min() >= _SPEECH_FRAMES or source.taken >= _SURVEYED_S * RATE:
                break
    return speech >= _SPEECH_FRAMES, np.median(np.vstack(powers), 0) > _LOUD
