"""Cut a recording at the times that a transcript gives."""

from collections.abc import Iterator, Sequence

import numpy as np

from asd_stream.models.audio import Floats, to_samples
from asd_stream.streamer.audio.downmix import Downmix
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.transcript import Utterance

Clip = tuple[Utterance, Floats]


def clips_of(source: FileSource, utterances: Sequence[Utterance]) -> Iterator[Clip]:
    """Each timed utterance's audio, in one pass through a started source. It holds little more than one at a time."""
    held, first = np.zeros((0, source.channels), np.float32), 0
    for each in sorted((each for each in utterances if each.end_s), key=lambda each: each.start_s or 0):
        start, end = to_samples(each.start_s or 0), to_samples(each.end_s or 0)
        while first + len(held) < end and (samples := source.read()) is not None:
            spent = min(start - first, len(held))
            held, first = np.concatenate([held[spent:], samples]), first + spent
        if len(clip := held[start - first : end - first]):
            yield each, Downmix(source.channels)(clip[None])[0].copy()
    while source.read() is not None:
        pass
