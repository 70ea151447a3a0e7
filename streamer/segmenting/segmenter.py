"""The stages ahead of Whisper, in a row: samples in, segments out. The block size never changes the result."""

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.voice.model import VoiceModel
from asd_stream.models.voice.silero import FRAME, Silero
from asd_stream.streamer.audio.downmix import Downmix
from asd_stream.streamer.segmenting.cutting import Cutter, Segment
from asd_stream.streamer.segmenting.vad import Detector
from asd_stream.streamer.settings import SpeechSettings


class Segmenter:
    def __init__(self, settings: SpeechSettings, model: VoiceModel, channels: int, *, by_channel: bool = False) -> None:
        self._downmix = Downmix(channels)
        self._detector = Detector(settings, Silero())
        self.segmenter = Cutter(settings, model, by_channel=by_channel)
        self._rest: Floats = np.zeros((0, channels), np.float32)
        self.samples = 0

    def push(self, samples: Floats) -> list[Segment]:
        """(samples, channels), at 16 kHz."""
        self.samples += len(samples)
        return self._frames(samples)

    def finish(self) -> list[Segment]:
        padding = np.zeros((-len(self._rest) % FRAME, self._rest.shape[1]), np.float32)
        return self._frames(padding) + self.segmenter.finish()

    def _frames(self, samples: Floats) -> list[Segment]:
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) // FRAME * FRAME
        self._rest = samples[whole:]
        if not whole:
            return []
        channels = samples[:whole].reshape(-1, FRAME, samples.shape[1])
        frames = self._detector.push(self._downmix(channels), channels)
        return [segment for frame in frames for segment in self.segmenter.push(frame)]
