"""The header of a 16-bit WAV file, for audio that is still growing or is never stored."""

import struct

from asd_stream.models.audio import RATE

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
HEADER_BYTES = _HEADER.size


def wav_header(samples: int, channels: int = 1) -> bytes:
    """`samples` counts those of one channel."""
    width = 2 * channels
    size = width * samples
    form = (b"WAVE", b"fmt ", 16, 1, channels, RATE, RATE * width, width, 16, b"data")
    return _HEADER.pack(b"RIFF", 36 + size, *form, size)
