"""A recording's sound tracks, side by side as the channels of one stream.

A person names a track as `2`, and one channel of it as `2.1`. Both count from 1.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from asd_stream.models.audio import RATE, Floats, to_seconds
from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.decoding import MOST_CHANNELS, Decoder
from asd_stream.streamer.events.capture import Alarm, Gap

Part = Floats | Alarm | Gap


class Tracks:
    """Opening checks the file. Iterating gives (samples, channels) blocks, and events where some are missing."""

    def __init__(self, path: Path, chosen: Sequence[str] = ()) -> None:
        """With none chosen, it takes every channel of every track."""
        with ExitStack() as opening:
            decoders = [opening.enter_context(closing(Decoder(path)))]
            for track in range(1, min(decoders[0].tracks, MOST_CHANNELS + 1)):
                decoders.append(opening.enter_context(closing(Decoder(path, track))))
            places = {
                f"{track + 1}.{channel + 1}": (decoder, channel)
                for track, decoder in enumerate(decoders)
                for channel in range(0 if decoder.empty else decoder.channels)
            }
            self.available = list(places)
            self.names = _named(self.available, chosen, path)
            """Of the channels that it gives, in their order."""
            self._closing = opening.pop_all()
        self._places = [places[name] for name in self.names]
        self._decoders = list(dict.fromkeys(decoder for decoder, _ in self._places))
        self.duration_s = max(each.duration_s or 0 for each in self._decoders) or None
        """As the file declares it."""

    def __iter__(self) -> Iterator[Part]:
        if len(self._decoders) > 1:
            yield from self._side_by_side()
            return
        channels = [channel for _, channel in self._places]
        whole = channels == list(range(self._decoders[0].channels))
        for part in self._decoders[0]:
            yield part[:, channels] if isinstance(part, np.ndarray) and not whole else part

    def close(self) -> None:
        self._closing.close()

    def _side_by_side(self) -> Iterator[Part]:
        """A track that starts late or ends early is silent there. Audio is missing only where every track lacks it."""
        readers, position = {decoder: _Reader(decoder) for decoder in self._decoders}, 0
        missing_since: float | None = None
        while length := max(map(len, (blocks := {each: reader.take() for each, reader in readers.items()}).values())):
            block = np.zeros((length, len(self._places)), np.float32)
            for column, (decoder, channel) in enumerate(self._places):
                block[: len(blocks[decoder]), column] = blocks[decoder][:, channel]
            position += length
            if all(reader.gap for reader in readers.values()):
                gaps = [reader.gap for reader in readers.values() if reader.gap]
                start_s, end_s = max(gap.start_s for gap in gaps), min(gap.end_s for gap in gaps)
                if start_s < min(end_s, to_seconds(position)) and start_s != missing_since:
                    missing_since = start_s
                    yield Gap(start_s=start_s, end_s=end_s)
            yield block
        yield from {alarm.message: alarm for reader in readers.values() for alarm in reader.alarms}.values()


class _Reader:
    """One track, a second at a time."""

    def __init__(self, decoder: Decoder) -> None:
        self._parts, self._rest = iter(decoder), np.zeros((0, decoder.channels), np.float32)
        self.gap: Gap | None = None
        """The latest."""
        self.alarms: list[Alarm] = []

    def take(self) -> Floats:
        while len(self._rest) < RATE and (part := next(self._parts, None)) is not None:
            if isinstance(part, Gap):
                self.gap = part
            elif isinstance(part, Alarm):
                self.alarms.append(part)
            else:
                self._rest = np.concatenate([self._rest, part])
        taken, self._rest = np.split(self._rest, [RATE])
        return taken


def _named(available: Sequence[str], chosen: Sequence[str], path: Path) -> list[str]:
    if not available:
        raise InputError(f"{path} has no sound that can be read.")
    names: list[str] = []
    for each in chosen:
        if not (found := [name for name in available if each in (name, name.partition(".")[0])]):
            raise InputError(f"{path} has no track {each}. Its channels are {', '.join(available)}.")
        names += found
    if len(names := list(dict.fromkeys(names or available))) > MOST_CHANNELS:
        raise InputError(f"{path} has over {MOST_CHANNELS} channels in its tracks. Choose some with --tracks.")
    return names
