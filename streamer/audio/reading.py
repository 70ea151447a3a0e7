"""Read a source from start to end, outside a running session."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_samples
from asd_stream.streamer.audio.downmix import mixed_down
from asd_stream.streamer.audio.sources import Source
from asd_stream.streamer.events.capture import Alarm, Gap
from asd_stream.streamer.events.transcript import Utterance


def blocks_of(
    source: Source, on_event: Callable[[Alarm | Gap], None] = lambda _: None
) -> Generator[Floats, None, None]:
    """(samples, channels) at a time. It closes the source. A microphone must be one that keeps no audio."""
    with closing(source):
        source.start(Path(), lambda _: None, on_event)
        while (samples := source.read()) is not None:
            yield samples
            if source.live:
                time.sleep(0.1)


def mono_of(source: Source, on_event: Callable[[Alarm | Gap], None] = lambda _: None) -> Generator[Floats, None, None]:
    """The very samples that a session's analysis hears in the source.

    Everything that reads a recording again reads it through here, from its start. Seeking would be quicker, but a
    camera's clock can jump or restart, and only decoding all that came before tells where a sample belongs.
    """
    with closing(blocks_of(source, on_event)) as blocks:
        yield from mixed_down(blocks, source.channels)


def clips_of(blocks: Iterator[Floats], spans: Iterable[tuple[int, int]]) -> Iterator[Floats]:
    """The samples of each span, in one pass through mono blocks. The spans come in the order of their starts.

    A clip is short or empty where the audio ends before its span does. Little more than one is held at a time.
    """
    held, first = np.zeros(0, np.float32), 0
    for start, end in spans:
        while first + len(held) < end and (block := next(blocks, None)) is not None:
            spent = min(start - first, len(held))
            held, first = np.concatenate([held[spent:], block]), first + spent
        yield held[start - first : end - first].copy()


def utterance_clips(blocks: Iterator[Floats], utterances: Iterable[Utterance]) -> Iterator[tuple[Utterance, Floats]]:
    """Each utterance that has times and audio, with that audio. The blocks are read to their end."""
    timed = in_time_order(utterances)
    clips = clips_of(blocks, map(samples_of, timed))
    yield from ((utterance, clip) for utterance, clip in zip(timed, clips, strict=True) if len(clip))
    deque(blocks, maxlen=0)


def in_time_order(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Those that have times, in the order that `clips_of` needs."""
    return sorted((each for each in utterances if each.end_s), key=samples_of)


def samples_of(utterance: Utterance) -> tuple[int, int]:
    """Its start and end, in samples."""
    return to_samples(utterance.start_s or 0), to_samples(utterance.end_s or 0)


def silenced(samples: Floats, first: int, spans_s: Iterable[tuple[float, float]]) -> Floats:
    """A copy of samples that begin at the session's sample `first`, with zeros in the spans."""
    samples, last_s = samples.copy(), (first + len(samples)) / RATE
    for span_s in spans_s:
        start, end = (max(0, to_samples(min(at_s, last_s)) - first) for at_s in span_s)
        samples[start:end] = 0
    return samples


def with_silences(blocks: Iterable[Floats], spans_s: Sequence[tuple[float, float]]) -> Iterator[Floats]:
    """A session's blocks, from its start, with zeros in the spans."""
    position = 0
    for block in blocks:
        yield silenced(block, position, spans_s)
        position += len(block)
