"""Decode one sound track of any audio or video file, as a stream, at 16 kHz."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import cast

import av
import numpy as np

from asd_stream.models.audio import RATE, Floats, finite, to_samples, to_seconds
from asd_stream.models.errors import InputError
from asd_stream.streamer.events.capture import Alarm, Gap

MOST_HOURS = 12
MOST_CHANNELS = 32
# A playlist posing as a recording may name addresses, which are never opened. WAV is read in larger packets.
_OPEN_OPTIONS = {"protocol_whitelist": "file", "max_size": "32768"}
_SMALLEST_GAP_S = 0.25  # Timestamps wobble by less than this.
_LARGEST_GAP_S = 600  # A larger jump is a restarted clock, not lost audio.


class Decoder:
    """Opening checks the file. Iterating gives (samples, channels) blocks, and events where some are missing."""

    def __init__(self, path: Path, track: int = 0) -> None:
        """`track` counts the sound tracks that FFmpeg has a decoder for."""
        self.path, self._track = path, track
        if not path.is_file():
            raise InputError(f"{path}: {'this is a folder' if path.is_dir() else 'no such file'}. Give a recording.")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Check that it was copied whole.")
        try:
            self._container = av.open(str(path.resolve()), options=dict(_OPEN_OPTIONS), metadata_errors="ignore")
        except PermissionError:
            raise InputError(f"{path}: no permission to read it.") from None
        except av.FFmpegError:
            raise InputError(
                f"{path} is not audio or video that FFmpeg opens. It is another kind of file, is badly damaged, "
                "or has a rare encoding, such as big-endian floating point: save it again as plain WAV."
            ) from None
        self._streams = [stream for stream in self._container.streams.audio if stream.codec_context]
        self.tracks = len(self._streams)
        try:
            self._frames = self._decoded()
            self._first = next(self._frames, None)
            self._check()
        except InputError:
            self.close()
            raise

    def _check(self) -> None:
        if self._first is None and self.tracks < 2:
            raise InputError(f"{self.path} has no sound that can be read.")
        self._layout = self._first.layout if self._first else av.AudioLayout("mono")
        self.channels, self.empty = self._layout.nb_channels, self._first is None
        stream = self._streams[self._track]
        self.duration_s = (self._container.duration or 0) / av.time_base or None
        """As the file declares it."""
        if stream.duration and stream.time_base:
            self.duration_s = float(stream.duration * stream.time_base)
        if self.channels > MOST_CHANNELS:
            raise InputError(f"{self.path} has {self.channels} channels; the limit is {MOST_CHANNELS}.")
        if (self.duration_s or 0) > MOST_HOURS * 3600:
            raise InputError(f"{self.path} is over {MOST_HOURS} hours long. Split it into sessions.")

    def __iter__(self) -> Iterator[Floats | Alarm | Gap]:
        position, origin_s = 0, (self._container.start_time or 0) / av.time_base
        held: list[Floats] = []  # A codec's frames are a few milliseconds each, too small to pass on one by one.
        for frame in self._resampled():
            missing_s = 0 if (at_s := frame.time) is None else at_s - origin_s - position / RATE
            if not -_SMALLEST_GAP_S < missing_s < _LARGEST_GAP_S:
                origin_s += missing_s
            elif missing_s > _SMALLEST_GAP_S:
                yield from self._emptied(held)
                yield Gap(start_s=to_seconds(position), end_s=to_seconds(position + to_samples(missing_s)))
                yield np.broadcast_to(np.float32(0), (to_samples(missing_s), self.channels))
                position += to_samples(missing_s)
            samples = np.frombuffer(cast(bytes, frame.planes[0]), np.float32, frame.samples * self.channels)
            held.append(samples.reshape(-1, self.channels))
            position += frame.samples
            if position % RATE < frame.samples:  # About once a second.
                yield from self._emptied(held)
        yield from self._emptied(held)
        read_s = to_seconds(position)
        if self._unreadable:
            yield Alarm(
                kind="damaged",
                at_s=read_s,
                message=f"{self.path.name} is damaged or cut short. What could be read was analysed.",
            )
        elif self.duration_s and read_s < 0.9 * self.duration_s - 1:  # Some formats only estimate their length.
            message = f"{self.path.name} ends after {read_s:.0f} s of the {self.duration_s:.0f} s that it declares."
            yield Alarm(kind="damaged", at_s=read_s, message=message)

    def close(self) -> None:
        self._container.close()

    @staticmethod
    def _emptied(held: list[Floats]) -> Iterator[Floats]:
        if held:
            yield finite(np.concatenate(held))
            held.clear()

    def _decoded(self) -> Iterator[av.AudioFrame]:
        self._unreadable = False
        if not self._streams:
            return
        try:
            for packet in self._container.demux(self._streams[self._track]):
                self._unreadable |= packet.is_corrupt
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._unreadable = True
        except av.FFmpegError:
            self._unreadable = True

    def _resampled(self) -> Iterator[av.AudioFrame]:
        """Camera files can change their rate or channels partway, which takes a new resampler."""
        frames = chain([self._first] if self._first else [], self._frames)
        for _, alike in groupby(frames, lambda frame: (frame.sample_rate, frame.layout.name, frame.format.name)):
            resampler = av.AudioResampler("flt", self._layout, RATE)
            for frame in chain(alike, [None]):
                yield from resampler.resample(frame)
