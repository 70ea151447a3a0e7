"""Cut the stream into segments: one person's sound between pauses. It never waits for Whisper."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.voice.model import VoiceModel
from asd_stream.models.voice.silero import FRAME
from asd_stream.models.voice.xvector import NO_VOICE, TWO_VOICES
from asd_stream.streamer.segmenting.speaker_changes import (
    FRAME_S,
    Changes,
    ChannelChanges,
    OpenSpeech,
    VoiceChanges,
    possible_cuts,
)
from asd_stream.streamer.segmenting.vad import Frame
from asd_stream.streamer.settings import SpeechSettings

# All in frames of 32 ms.
_PAD = 6  # Given to Whisper on each side, for the soft edges of words.
_CHECK_EVERY = 16
_CONFIRMED_AFTER = 20  # Speech needed after a change, unless a pause follows.
_LOOK_BACK = 64
_SHORTEST_WORD = 4
_SHORTEST_VOCALISATION = 7
_SURELY_SPEECH = 8
_CHANGE_LOG_ODDS = 4.5


def _nothing() -> Floats:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Segment:
    """Whisper needs only its place, its audio and its id. The rest is what the voice network heard."""

    start: int
    end: int
    audio: Floats
    """From `lead` samples before the start until a little after the end."""
    lead: int
    wordless: bool = False
    overlap: bool = False
    alone: bool = True
    """Mostly one voice, whether or not its edge overlaps another."""
    voiced_s: float = 0
    xvector: Floats = field(default_factory=_nothing)
    embedding: Floats = field(default_factory=_nothing)
    age: float = 0
    balance_db: float | None = None
    id: int = 0
    """Its utterance's, given by the engine."""

    @property
    def unpadded(self) -> Floats:
        return self.audio[self.lead : self.lead + self.end - self.start]


class Cutter:
    def __init__(self, settings: SpeechSettings, model: VoiceModel, *, by_channel: bool = False) -> None:
        self._settings, self._model, self._by_channel = settings, model, by_channel
        self._changes: Changes = ChannelChanges() if by_channel else VoiceChanges()
        self._before: deque[Frame] = deque(maxlen=_PAD)
        self._open: OpenSpeech | None = None
        self._after: list[Frame] = []
        self._has_speech = False
        self._checked = 0
        self._start = self._now = 0

    @property
    def clock(self) -> int:
        """No segment still to come starts before this sample."""
        return (self._start if self._open else self._now) * FRAME

    @property
    def pause_left_s(self) -> float:
        """No pause can end a segment within so much more audio."""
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
        """What is open, if it is speech and has not paused."""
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
        return cuts[best] if log_odds[best] > _CHANGE_LOG_ODDS else None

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
        heard, seconds = stretch.hear([(0, length), *((at, min(length, at + 20)) for at in range(0, length - 12, 8))])
        wordless = speech < _SHORTEST_WORD
        # Silero takes the odd sneeze for a syllable, and Whisper would then make a word of it.
        if heard.voices[0, NO_VOICE] > (0.2 if speech < _SURELY_SPEECH else 0.8):
            return []
        alone = bool(heard.voices[0, TWO_VOICES] < 0.7)
        if learn and alone and not wordless:
            self._changes.learn(stretch, length)
        segment = Segment(
            start=self._start * FRAME,
            end=(self._start + length) * FRAME,
            audio=np.concatenate([frame.mono for frame in (*self._before, *frames, *after)]),
            lead=len(self._before) * FRAME,
            wordless=wordless,
            overlap=bool(heard.voices[:, TWO_VOICES].max() > 0.8),
            alone=alone,
            voiced_s=float(seconds[0]),
            xvector=heard.xvectors[0],
            embedding=heard.embeddings[0],
            age=float(heard.ages[0]),
            balance_db=stretch.balance_db(length) if self._by_channel else None,
        )
        return [segment]


def _dips(stretch: OpenSpeech) -> Floats:
    """How good a place each frame is to cut: people take over, and words end, where it is quiet."""
    level = np.log10(np.convolve(stretch.audio().reshape(-1, FRAME).var(1), np.ones(2))[:-1] + 1e-10)
    return np.asarray(np.clip(np.percentile(level, 90) - level, 0, 3) + 2 * (1 - stretch.sounding()), np.float32)
