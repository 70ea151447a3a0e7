"""Read a source from start to end, outside any session."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from asd_stream.models.audio import Floats
from asd_stream.streamer.audio.sources import Source


def blocks_of(source: Source) -> Iterator[Floats]:
    """It closes the source. A microphone must be one that keeps no audio."""
    with closing(source):
        source.start(Path(), lambda _: None, lambda _: None)
        while (samples := source.read()) is not None:
            yield samples
            time.sleep(0.1 * source.live)
