"""Segmenting from end to end: samples in, segments out."""

from asd_stream.models.audio import Floats
from asd_stream.models.voice.calibration import BUNDLED_ROLES, BUNDLED_SEGMENTING
from asd_stream.models.voice.model import VoiceModel
from asd_stream.models.voice.pyannote import Pyannote
from asd_stream.models.voice.silero import Silero
from asd_stream.streamer.audio.downmix import Downmix
from asd_stream.streamer.segmenting.activity import Activity
from asd_stream.streamer.segmenting.cutting import Cutter
from asd_stream.streamer.segmenting.segment import Segment
from asd_stream.streamer.segmenting.speaker_changes import ChannelChanges, VoiceChanges
from asd_stream.streamer.segmenting.vad import FRAME_S, Detector, Frame
from asd_stream.streamer.settings import SpeechSettings


class Segmenter:
    """Mixes the channels, detects speech and cuts it into segments. The input's block size never changes the result."""

    def __init__(
        self,
        settings: SpeechSettings,
        voice: VoiceModel,
        pyannote: Pyannote,
        channels: int,
        *,
        by_channel: bool = False,
    ) -> None:
        """`by_channel` is for a microphone each: changes of speaker are then found by which channel is louder."""
        self._downmix = Downmix(channels)
        self._detector = Detector(settings, Silero())
        self._activity = Activity(settings, pyannote, voice)
        # Changes are found with the bundled network, whichever embedder the session's roles come from.
        by_voice = VoiceChanges(BUNDLED_SEGMENTING, BUNDLED_ROLES.embedding, self._activity)
        changes = ChannelChanges() if by_channel else by_voice
        self._cutter = Cutter(settings, voice, self._activity, changes, BUNDLED_SEGMENTING.speech)
        self.samples = 0
        """How many have been pushed."""

    @property
    def clock(self) -> int:
        """No segment still to come starts before this sample."""
        return self._cutter.clock

    @property
    def next_cut_s(self) -> float:
        """The least audio that must still come before a pause can end a segment."""
        return self._activity.pause_left_s + FRAME_S / 2

    def push(self, samples: Floats) -> list[Segment]:
        """(samples, channels), at 16 kHz."""
        self.samples += len(samples)
        return self._cut(*self._downmix.push(samples))

    def so_far(self) -> Segment | None:
        """The segment in progress, if it is speech and has not paused."""
        return self._cutter.so_far()

    def finish(self) -> list[Segment]:
        return self._cut(*self._downmix.finish()) + self._gather(self._activity.release()) + self._cutter.finish()

    def _cut(self, mono: Floats, channels: Floats) -> list[Segment]:
        frames = self._detector.push(mono, channels) if len(mono) else []
        return [segment for frame in frames for segment in self._gather(self._activity.push(frame))]

    def _gather(self, frames: list[Frame]) -> list[Segment]:
        return [segment for frame in frames for segment in self._cutter.push(frame)]
