"""Capture from a microphone, at its own rate. It never waits for a model."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from asd_stream.models.audio import RATE, Floats, to_samples, to_seconds
from asd_stream.models.errors import DeviceError, first_line
from asd_stream.streamer.audio.capture_buffer import CaptureBuffer
from asd_stream.streamer.audio.decoding import MOST_HOURS
from asd_stream.streamer.audio.sources import BLOCK
from asd_stream.streamer.events.capture import Alarm, AlarmKind, Gap, SourceKind
from asd_stream.streamer.faults import explain

_BLOCK_S = 0.04
_BUFFER_S = 1.5  # Loading a library can hold Python up for about a second.
_LOST_AFTER_S = 2.5


@dataclass(frozen=True)
class InputDevice:
    index: int
    name: str
    system: str
    channels: int
    rate: int
    default: bool


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError:
        raise DeviceError(
            "No microphone can be used without PortAudio. On Debian or Ubuntu, install libportaudio2."
        ) from None
    return sounddevice


def input_devices() -> list[InputDevice]:
    audio = _sounddevice()
    devices = [
        InputDevice(
            each["index"],
            each["name"],
            audio.query_hostapis(each["hostapi"])["name"],
            each["max_input_channels"],
            round(each["default_samplerate"]),
            default=each["index"] == audio.default.device[0],
        )
        for each in audio.query_devices()
        if each["max_input_channels"]
    ]
    if not devices:
        raise DeviceError("No microphone was found. Plug one in, and allow this program to use it.")
    return devices


def find_device(wanted: str | None) -> InputDevice:
    """By its number, its name or a part of that. Windows lists each device several times: the first is taken."""
    devices = sorted(input_devices(), key=lambda device: not device.default)
    if wanted is None:
        return devices[0]
    exact = [device for device in devices if wanted.casefold() in (str(device.index), device.name.casefold())]
    partial = [device for device in devices if wanted.casefold() in device.name.casefold()]
    found = exact[:1] or [device for device in partial if device.system == partial[0].system]
    if len(found) != 1:
        raise DeviceError(
            f"{'Several microphones match' if found else 'No microphone matches'} '{wanted}'. See asd-stream devices."
        )
    return found[0]


class Microphone:
    """A `Source` that records from an input device, and reopens it if it is lost.

    PortAudio's callback only queues each block. The capture thread resamples it and writes it to a `CaptureBuffer`.
    """

    kind: SourceKind = "microphone"
    live, cut_short = True, False

    def __init__(self, device: str | None = None, *, keep_audio: bool = True, seconds: float | None = None) -> None:
        """With `seconds`, it stops by itself."""
        found = find_device(device)
        self.name, self.channels = found.name, min(2, found.channels)
        self.paused = False
        """While true, silence stands in for the input: nothing is recorded, and the clock stays true."""
        self._keep_audio, self._seconds = keep_audio, seconds
        self._blocks: queue.SimpleQueue[tuple[Floats, float, bool]] = queue.SimpleQueue()
        self._stopping = False
        self._thread = threading.Thread(target=self._capture, name="capture", daemon=True)
        self._open(found)

    @property
    def taken(self) -> int:
        return self._buffer.written

    def start(
        self, recording: Path, on_samples: Callable[[Floats], None], on_event: Callable[[Alarm | Gap], None]
    ) -> None:
        self._on_samples, self._on_event = on_samples, on_event
        self._buffer = CaptureBuffer(recording if self._keep_audio else None, self.channels, on_event)
        self._began = time.time()
        self._stream.start()
        self._thread.start()
        if self._seconds:
            timer = threading.Timer(self._seconds, self.stop)
            timer.daemon = True
            timer.start()

    def read(self) -> Floats | None:
        capturing = self._thread.is_alive()
        samples = self._buffer.read(BLOCK)
        return samples if capturing or len(samples) else None

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        self.stop()
        if self._thread.ident:
            self._thread.join()
            self._buffer.close()
        self._stream.close()

    def _open(self, device: InputDevice) -> None:
        audio = _sounddevice()
        try:
            self._stream = audio.InputStream(
                device=device.index,
                samplerate=device.rate,
                channels=self.channels,
                blocksize=int(_BLOCK_S * device.rate),
                latency=_BUFFER_S,
                callback=self._arrived,
            )
        except audio.PortAudioError as error:
            raise DeviceError(
                f"Cannot open the microphone '{device.name}': {first_line(error)}. Is it in use?"
            ) from None
        self._rate = device.rate

    def _arrived(self, samples: Floats, count: int, times: object, status: Any) -> None:
        # The wall clock, unlike the monotonic one, runs on while a laptop sleeps.
        self._blocks.put(
            (np.zeros_like(samples) if self.paused else samples.copy(), time.time(), status.input_overflow)
        )

    def _capture(self) -> None:
        try:
            self._capture_until_stopped()
        except Exception as error:  # The audio ends here, and that must not pass for a normal end.
            self._alarm("device", f"Recording has stopped: {explain(error)}.")

    def _capture_until_stopped(self) -> None:
        # A local, since soxr prints a warning of a leak if a resampler is still alive when Python exits.
        resampler = soxr.ResampleStream(self._rate, RATE, self.channels)
        heard_at, lost = self._began, False
        while not (self._stopping and self._blocks.empty()):
            try:
                samples, arrived_at, overflowed = self._blocks.get(timeout=_LOST_AFTER_S)
            except queue.Empty:
                if not lost:
                    self._alarm("device", "The microphone has stopped. Plug it in again, and recording resumes.")
                lost = True
                self._reopen()
                resampler = soxr.ResampleStream(self._rate, RATE, self.channels)
                continue
            if lost:
                self._alarm("device", "The microphone is back.", active=False)
            if overflowed:
                self._alarm("overflow", "The computer was too busy, and a moment of audio was lost.", active=False)
            if arrived_at - heard_at > _LOST_AFTER_S:
                self._fill_gap(arrived_at - heard_at - _BLOCK_S)
            heard_at, lost = arrived_at, False
            self._keep(resampler.resample_chunk(samples))
        self._keep(resampler.resample_chunk(np.zeros((0, self.channels), np.float32), last=True))

    def _keep(self, samples: Floats) -> None:
        if self.taken < MOST_HOURS * 3600 * RATE:
            self._buffer.write(samples)
            self._on_samples(samples)
        elif not self._stopping:
            self._alarm("device", f"Recording has stopped at the limit of {MOST_HOURS} hours.")
            self.stop()

    def _fill_gap(self, seconds: float) -> None:
        start, end = self.taken, self.taken + to_samples(seconds)
        self._on_event(Gap(start_s=to_seconds(start), end_s=to_seconds(end)))
        self._alarm("device", f"No audio arrived for {seconds:.0f} s.", active=False)
        for at in range(start, end, BLOCK):
            self._keep(np.zeros((min(BLOCK, end - at), self.channels), np.float32))

    def _reopen(self) -> None:
        audio = _sounddevice()
        with suppress(DeviceError, audio.PortAudioError):
            self._stream.close()
            audio._terminate()  # PortAudio looks for devices only as it starts.
            audio._initialize()
            self._open(find_device(self.name))
            self._stream.start()

    def _alarm(self, kind: AlarmKind, message: str, *, active: bool = True) -> None:
        self._on_event(Alarm(kind=kind, active=active, at_s=to_seconds(self.taken), message=message))
