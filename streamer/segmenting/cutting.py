"""Cut the stream into segments: one person's sound between pauses. It never waits for the recogniser."""

from collections import deque

import numpy as np

from asd_stream.models.audio import FRAME
from asd_stream.models.voice.calibration import Weights
from asd_stream.models.voice.model import VoiceModel
from asd_stream.models.voice.xvector import NO_VOICE
from asd_stream.streamer.segmenting.activity import Activity, FrameSpan
from asd_stream.streamer.segmenting.judging import Kind, kind_of, may_be_a_cry, may_be_a_voice
from asd_stream.streamer.segmenting.open_speech import OpenSpeech
from asd_stream.streamer.segmenting.segment import Segment
from asd_stream.streamer.segmenting.speaker_changes import ChangeDetector
from asd_stream.streamer.segmenting.vad import FRAME_S, Frame
from asd_stream.streamer.settings import SpeechSettings

# All in frames of 32 ms.
_PAD = 6  # Given to the recogniser on each side, for the soft edges of words.
_CHECK_EVERY = 16  # How often open speech is searched for a change.
_CONFIRMED_AFTER = 16  # Speech needed after a change, unless a pause follows.
_SHORTEST_OVERLAP = 4
_LINKED = 4  # How many earlier segments each is compared with.


class Cutter:
    """Gathers frames of speech, and cuts a segment off at a pause, at a change of speaker, or at the longest length."""

    def __init__(
        self, settings: SpeechSettings, model: VoiceModel, activity: Activity, changes: ChangeDetector, speech: Weights
    ) -> None:
        self._settings, self._model, self._activity, self._changes = settings, model, activity, changes
        self._speech = speech
        self._before: deque[Frame] = deque(maxlen=_PAD)  # The silence just before the open speech.
        self._open: OpenSpeech | None = None
        self._after: list[Frame] = []  # The silence since it.
        self._has_speech = False
        self._checked = 0  # How many of its frames have been searched for a change.
        self._now = 0  # In frames of the session.
        self._earlier: deque[FrameSpan] = deque(maxlen=_LINKED)  # The latest segment first.

    @property
    def clock(self) -> int:
        """No segment still to come starts before this sample."""
        return (self._open.start if self._open else self._now) * FRAME

    def push(self, frame: Frame) -> list[Segment]:
        self._now += 1
        # Pitch alone does not prolong speech, or echoes and music would fill every pause.
        if not (frame.spoken or (frame.period and not self._has_speech)):
            (self._after if self._open else self._before).append(frame)
            return self.finish() if len(self._after) * FRAME_S >= self._settings.pause_s else []
        self._open = self._open or OpenSpeech(self._model, self._now - 1, [])
        self._open.frames += [*self._after, frame]
        self._after.clear()
        self._has_speech |= frame.spoken
        length = len(self._open.frames)
        if length * FRAME_S >= self._settings.longest_s:
            return self._cut(self._open, length // 2 + int(self._open.dips()[length // 2 : -_PAD].argmax()))
        if length < max(self._checked, _CHECK_EVERY) + _CHECK_EVERY:
            return []
        self._checked, segments = length, []
        if (at := self._changes.find(self._open, whole=False)) and self._open.sounding()[at:].sum() >= _CONFIRMED_AFTER:
            segments = self._cut(self._open, at)
        return segments

    def so_far(self) -> Segment | None:
        """The segment in progress, if it is speech and has not paused. Asking changes nothing."""
        if not (self._open and self._has_speech) or self._after:
            return None
        return self._segment(self._open, [], "speech")

    def finish(self) -> list[Segment]:
        """Close what is open, at a pause or at the end of the audio."""
        segments = self._close(self._open, self._after[:_PAD]) if self._open else []
        self._before = deque(self._after, _PAD) if self._open else self._before
        self._open, self._after, self._has_speech, self._checked = None, [], False, 0
        return segments

    def _cut(self, stretch: OpenSpeech, at: int) -> list[Segment]:
        """Close what comes before the frame `at`, and keep the rest open."""
        first, between, self._open = stretch.parted(at)
        segments = self._close(first, between[:_PAD])
        self._before, self._checked = deque(between, _PAD), 0
        return segments

    def _close(self, stretch: OpenSpeech, after: list[Frame]) -> list[Segment]:
        """The segments of a stretch that has ended: one for each speaker in it, and none if it is noise."""
        if not may_be_a_voice(stretch.frames):
            return []
        self._activity.look(stretch.start + len(stretch.frames))
        if at := self._changes.find(stretch, whole=True):
            first, between, second = stretch.parted(at)
            segments = self._close(first, between[:_PAD])
            self._before = deque(between, _PAD)
            return segments + self._close(second, after)
        if (kind := self._judge(stretch)) == "noise":
            return []
        segment = self._segment(stretch, after, kind)
        self._changes.learn(segment)
        self._earlier.appendleft(stretch.span)
        return [segment]

    def _judge(self, stretch: OpenSpeech) -> Kind:
        no_voice = float(stretch.hear_all()[0].voices[0, NO_VOICE])
        return kind_of(stretch.frames, no_voice, self._speech, self._settings.threshold)

    def _segment(self, stretch: OpenSpeech, after: list[Frame], kind: Kind) -> Segment:
        (heard, seconds), (start, end) = stretch.hear_all(), stretch.span
        overlapped = sum(frame.overlap > 0.5 for frame in stretch.frames)
        links = self._activity.differences([stretch.span] * len(self._earlier), self._earlier)
        return Segment(
            start=start * FRAME,
            end=end * FRAME,
            audio=np.concatenate([frame.mono for frame in (*self._before, *stretch.frames, *after)]),
            lead=len(self._before) * FRAME,
            wordless=kind == "vocalisation",
            faint=kind == "faint speech",
            cry_like=may_be_a_cry(stretch.frames),
            overlap=overlapped >= _SHORTEST_OVERLAP,
            alone=overlapped < len(stretch.frames) / 2,
            voiced_s=float(seconds[0]),
            links=tuple(links.round(2).tolist()),
            impressions=heard,
            balance_db=stretch.balance_db(),
        )
