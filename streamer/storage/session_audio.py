"""A session's audio on the session's clock, read from any point, for listening and for transcribing again."""

import io
import wave
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av
import numpy as np

from asd_stream.models.audio import RATE, Floats, finite, to_pcm, to_samples
from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.downmix import Downmix
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.folder import SessionFolder

_HEADER_BYTES = 44
_RUN_UP_S = 0.5  # A decoder needs a moment after a seek, and some containers seek only roughly.


def missing_audio(folder: SessionFolder) -> str | None:
    """Why the session cannot be heard, if it cannot."""
    paths = [part.path for part in folder.recordings()]
    if not paths:
        return "This session has no audio."
    gone = next((path for path in paths if not path.is_file()), None)
    return f"The recording {gone.name} has moved. Give its new place with --audio." if gone else None


def silence(samples: Floats, first: int, spans_s: Iterable[tuple[float, float]]) -> None:
    """Zero the spans in `samples`, which begin at sample `first` of the session."""
    for start_s, end_s in spans_s:
        samples[max(0, to_samples(start_s) - first) : max(0, to_samples(end_s) - first)] = 0


class SessionAudio:
    """Mono. What was paused or redacted is silent, even where a source file outside the folder still holds it."""

    def __init__(self, folder: SessionFolder, state: SessionState) -> None:
        if reason := missing_audio(folder):
            raise InputError(reason)
        self._silent = state.capture.unheard_spans
        self._parts: list[tuple[Path, int, int]] = []
        for part in folder.recordings():
            self._parts.append((part.path, to_samples(part.start_s), to_samples(part.measured()[1] or 0)))
        duration_s = state.ended and state.ended.duration_s
        self.length = to_samples(duration_s) if duration_s else sum(length for *_, length in self._parts)
        path, start, _ = self._parts.pop()  # A file may declare less than it holds.
        self._parts.append((path, start, self.length - sum(length for *_, length in self._parts)))

    def read(self, first: int, count: int) -> Floats:
        samples, begins = np.zeros(count, np.float32), 0
        for path, start, length in self._parts:
            low, high = max(first, begins), min(first + count, begins + length)
            if low < high:
                samples[low - first : high - first] = _decoded(path, start + low - begins, high - low)
            begins += length
        silence(samples, first, self._silent)
        return samples

    @property
    def wav_size(self) -> int:
        return _HEADER_BYTES + 2 * self.length

    def wav_bytes(self, start: int, end: int) -> bytes:
        """A part of the WAV file that the whole would make."""
        first, last = max(0, start - _HEADER_BYTES) // 2, max(0, end - _HEADER_BYTES + 1) // 2
        header = io.BytesIO()
        with wave.open(header, "wb") as file:
            file.setparams((1, 2, RATE, self.length, "NONE", ""))
            file.writeframesraw(b"")
            data = header.getvalue() if start < _HEADER_BYTES else b""
        offset = start if data else start - _HEADER_BYTES - 2 * first
        return (data + to_pcm(self.read(first, last - first)).tobytes())[offset : offset + end - start]


def _decoded(path: Path, first: int, count: int) -> Floats:
    """What cannot be decoded is silence."""
    blocks: list[Floats] = []
    begins = reached = 0
    with av.open(str(path.resolve()), options={"protocol_whitelist": "file"}, metadata_errors="ignore") as container:
        origin_s = (container.start_time or 0) / av.time_base
        resampler = av.AudioResampler("flt", rate=RATE)
        try:
            if first > RATE * _RUN_UP_S:
                container.seek(int((origin_s + first / RATE - _RUN_UP_S) * av.time_base))
            for frame in chain.from_iterable(map(resampler.resample, chain(container.decode(audio=0), [None]))):
                if not blocks:
                    begins = reached = to_samples(frame.time - origin_s) if frame.time is not None else 0
                blocks.append(finite(frame.to_ndarray().reshape(-1, frame.layout.nb_channels)))
                reached += frame.samples
                if reached >= first + count:
                    break
        except (av.FFmpegError, IndexError, ValueError):
            pass
    if not blocks:
        return np.zeros(count, np.float32)
    mono = Downmix(blocks[0].shape[1])(np.concatenate(blocks)[None])[0]
    return np.pad(mono, (max(0, begins - first), max(0, first + count - reached)))[max(0, first - begins) :][:count]
