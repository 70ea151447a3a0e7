"""A stored session's audio as one WAV file, any part of which can be read, for listening in review."""

import threading
from collections.abc import Sequence
from contextlib import closing, suppress

from asd_stream.models.audio import RATE, at_usual_level, to_pcm, to_samples
from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.reading import clips_of, mono_of, samples_of, with_silences
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.audio.wav import HEADER_BYTES, wav_header
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.recordings import source_of

_UNASKED_BYTES = 2 * 2 * 3600 * RATE  # Up to two hours are decoded before anybody asks for them.
_LONGEST_CLIP = 5 * RATE


def clip_of(folder: SessionFolder, state: SessionState, utterance: Utterance) -> bytes:
    """The first seconds of an utterance as a WAV file, at a level that can be heard."""
    start, end = samples_of(utterance)
    with closing(mono_of(source_of(folder))) as blocks:
        [clip] = clips_of(
            with_silences(blocks, state.capture.unheard_spans), [(start, min(end, start + _LONGEST_CLIP))]
        )
    return wav_header(len(clip)) + to_pcm(at_usual_level(clip) if len(clip) else clip).astype("<i2").tobytes()


class SessionAudio:
    """The samples that the analysis heard, in 16 bits. Any thread may read it.

    A thread of its own decodes the recording from its start, as `mono_of` must, and a read waits until that has come
    far enough. The samples stay in memory, 115 MB an hour, since a file of them would be a copy that nobody erases.
    """

    def __init__(self, folder: SessionFolder, state: SessionState) -> None:
        source = source_of(folder)
        samples = to_samples((state.ended and state.ended.duration_s) or source.duration_s or 0)
        self.size = HEADER_BYTES + 2 * samples
        """Of the WAV file, in bytes."""
        self._wav = bytearray(wav_header(samples))
        self._wanted, self._ended = _UNASKED_BYTES, False
        self._progress = threading.Condition()
        # A recording outside the folder still holds what was paused or redacted.
        silent_s = state.capture.unheard_spans
        self._thread = threading.Thread(target=self._decode, args=(source, silent_s), name="audio", daemon=True)
        self._thread.start()

    def read(self, start: int, end: int) -> bytes:
        """Bytes of the WAV file. What the recording no longer holds is silence."""
        with self._progress:
            self._wanted = max(self._wanted, end)
            self._progress.notify_all()
            self._progress.wait_for(lambda: self._ended or len(self._wav) >= end)
            return bytes(self._wav[start:end]).ljust(end - start, b"\0")

    def close(self) -> None:
        self._end()
        self._thread.join()
        self._wav = bytearray()

    def _decode(self, source: FileSource, silent_s: Sequence[tuple[float, float]]) -> None:
        try:
            with suppress(InputError, OSError), closing(mono_of(source)) as blocks:
                for block in with_silences(blocks, silent_s):
                    with self._progress:
                        self._wav += to_pcm(block).astype("<i2").tobytes()
                        self._progress.notify_all()
                        self._progress.wait_for(lambda: self._ended or len(self._wav) < self._wanted)
                        if self._ended or len(self._wav) >= self.size:
                            return
        finally:
            self._end()

    def _end(self) -> None:
        with self._progress:
            self._ended = True
            self._progress.notify_all()
