"""Cut the stream into segments: one person's sound between pauses. It never waits for the recogniser."""

from collections import deque

import numpy as np

from asd_stream.models.audio import FRAME, Floats
from asd_stream.models.voice.calibration import BUNDLED_ROLES, SegmentingCalibration
from asd_stream.models.voice.model import VoiceModel
from asd_stream.models.voice.xvector import NO_VOICE, TWO_VOICES
from asd_stream.streamer.segmenting.open_speech import OpenSpeech
from asd_stream.streamer.segmenting.segment import Segment
from asd_stream.streamer.segmenting.speaker_changes import ChangeDetector, ChannelChanges, VoiceChanges, possible_cuts
from asd_stream.streamer.segmenting.vad import FRAME_S, Frame
from asd_stream.streamer.settings import SpeechSettings

# All in frames of 32 ms.
_PAD = 6  # Given to the recogniser on each side, for the soft edges of words.
_CHECK_EVERY = 16  # How often open speech is searched for a change.
_CONFIRMED_AFTER = 20  # Speech needed after a change, unless a pause follows.
_LOOK_BACK = 64  # How much of what was searched before is searched again.
_SHORTEST_WORD = 4
_SHORTEST_VOCALISATION = 7
_SURELY_SPEECH = 8  # With fewer frames of speech, a sound is brief.


class Cutter:
    """Gathers frames of speech, and cuts a segment off at a pause, at a change of speaker, or at the longest length."""

    def __init__(
        self,
        settings: SpeechSettings,
        model: VoiceModel,
        calibration: SegmentingCalibration,
        *,
        by_channel: bool = False,
    ) -> None:
        self._settings, self._model, self._calibration, self._by_channel = settings, model, calibration, by_channel
        # Changes are found with the bundled network, whichever embedder the session's roles come from.
        self._changes: ChangeDetector = (
            ChannelChanges() if by_channel else VoiceChanges(calibration, BUNDLED_ROLES.embedding)
        )
        self._before: deque[Frame] = deque(maxlen=_PAD)  # The silence just before the open speech.
        self._open: OpenSpeech | None = None
        self._after: list[Frame] = []  # The silence since it.
        self._has_speech = False
        self._checked = 0  # How many of its frames have been searched for a change.
        self._start = self._now = 0  # In frames of the session.

    @property
    def clock(self) -> int:
        """No segment still to come starts before this sample."""
        return (self._start if self._open else self._now) * FRAME

    @property
    def pause_left_s(self) -> float:
        """The least audio that must still come before a pause can end a segment."""
        return self._settings.pause_s - len(self._after) * FRAME_S

    def push(self, frame: Frame) -> list[Segment]:
        self._now += 1
        speech = frame.speech >= self._settings.threshold - (0.15 if self._has_speech else 0)
        # Pitch alone does not prolong speech, or echoes and music would fill every pause.
        if not (speech or (frame.period and not self._has_speech)):
            (self._after if self._open else self._before).append(frame)
            return self.finish() if len(self._after) * FRAME_S >= self._settings.pause_s else []
        if self._open is None:
            self._open, self._start = OpenSpeech(self._model, []), self._now - 1
        self._open.frames += [*self._after, frame]
        self._after.clear()
        self._has_speech |= speech
        length = len(self._open.frames)
        if length * FRAME_S >= self._settings.longest_s:
            return self._cut(self._open, length // 2 + int(_dips(self._open)[length // 2 : -_PAD].argmax()))
        if length >= max(self._checked, _CHECK_EVERY * 2) + _CHECK_EVERY:
            at = self._change(self._open)
            return self._cut(self._open, at) if at and self._open.sounding()[at:].sum() >= _CONFIRMED_AFTER else []
        return []

    def so_far(self) -> Segment | None:
        """The segment in progress, if it is speech and has not paused."""
        if not (self._open and self._has_speech) or self._after:
            return None
        return next(iter(self._segment(self._open, len(self._open.frames), [], learn=False)), None)

    def finish(self) -> list[Segment]:
        """Close what is open, at a pause or at the end of the audio."""
        segments = []
        while self._open and (at := self._change(self._open)):
            segments += self._cut(self._open, at)
        if self._open:
            segments += self._segment(self._open, len(self._open.frames), self._after[:_PAD])
            self._before = deque(self._after, _PAD)
        self._open, self._after, self._has_speech, self._checked = None, [], False, 0
        return segments

    def _change(self, stretch: OpenSpeech) -> int | None:
        cuts = possible_cuts(stretch, max(0, self._checked - _LOOK_BACK))
        self._checked = len(stretch.frames)
        if not cuts:
            return None
        log_odds = self._changes.log_odds(stretch, cuts) + _dips(stretch)[cuts]
        best = int(log_odds.argmax())
        return cuts[best] if log_odds[best] > self._calibration.change_log_odds else None

    def _cut(self, stretch: OpenSpeech, at: int) -> list[Segment]:
        sounding = np.flatnonzero(stretch.sounding())
        end = int(sounding[sounding < at].max(initial=0)) + 1
        start = int(sounding[sounding >= at].min(initial=len(stretch.frames) - 1))
        segments = self._segment(stretch, end, stretch.frames[end:at][:_PAD])
        self._before = deque(stretch.frames[at:start], _PAD)
        self._open, self._start, self._checked = OpenSpeech(self._model, stretch.frames[start:]), self._start + start, 0
        return segments

    def _segment(self, stretch: OpenSpeech, length: int, after: list[Frame], *, learn: bool = True) -> list[Segment]:
        """The stretch's first `length` frames as a segment, unless they are noise."""
        frames = stretch.frames[:length]
        speech = sum(frame.speech >= self._settings.threshold for frame in frames)
        periods = [frame.period for frame in frames if frame.period]
        # A voice never holds its pitch as a beep or a motor does.
        vocal = len(periods) >= _SHORTEST_VOCALISATION and np.ptp(np.percentile(periods, [10, 90])) > 1.5
        if speech < _SHORTEST_WORD and not vocal:
            return []
        # The first span is the whole segment. The short ones after it are for finding overlap.
        heard, seconds = stretch.hear([(0, length), *((at, min(length, at + 20)) for at in range(0, length - 12, 8))])
        wordless = speech < _SHORTEST_WORD
        limits = self._calibration
        if heard.voices[0, NO_VOICE] > (limits.no_voice_brief if speech < _SURELY_SPEECH else limits.no_voice):
            return []
        alone = bool(heard.voices[0, TWO_VOICES] < limits.two_voices_throughout)
        if learn and alone and not wordless:
            self._changes.learn(stretch, length)
        segment = Segment(
            start=self._start * FRAME,
            end=(self._start + length) * FRAME,
            audio=np.concatenate([frame.mono for frame in (*self._before, *frames, *after)]),
            lead=len(self._before) * FRAME,
            wordless=wordless,
            overlap=bool(heard.voices[:, TWO_VOICES].max() > limits.two_voices_anywhere),
            alone=alone,
            voiced_s=float(seconds[0]),
            impressions=heard,
            balance_db=stretch.balance_db(length) if self._by_channel else None,
        )
        return [segment]


def _dips(stretch: OpenSpeech) -> Floats:
    """How good a place each frame is to cut: people take over, and words end, where it is quiet."""
    level = np.log10(np.convolve(stretch.audio().reshape(-1, FRAME).var(1), np.ones(2))[:-1] + 1e-10)
    return np.asarray(np.clip(np.percentile(level, 90) - level, 0, 3) + 2 * (1 - stretch.sounding()), np.float32)
