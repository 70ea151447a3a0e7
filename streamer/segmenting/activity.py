"""What pyannote hears in the last 10 s: speech that Silero missed, two voices at once, and whose voice is whose.

One look costs as much as a second of all the other stages, so it looks only when a decision is due.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from asd_stream.models.audio import Floats
from asd_stream.models.voice.calibration import Array
from asd_stream.models.voice.model import VoiceModel, VoiceSample
from asd_stream.models.voice.pyannote import ALONE, NOBODY, TOGETHER, WINDOW
from asd_stream.models.voice.xvector import NO_VOICE
from asd_stream.streamer.segmenting.vad import FRAME_S, Frame
from asd_stream.streamer.settings import SpeechSettings

# All in frames of 32 ms.
_LONGEST_WAIT = 78  # For a verdict on sound that Silero does not take for speech.
_SHORTEST_MISSED = 7  # Less than this beside speech is its echo, or fits in the padding that the recogniser gets.
_LONGEST_BREATH = 20
_SETTLED = 47  # The start of a window has no past, so what an earlier look said of it stands.
_HYSTERESIS = 0.15  # Speech that has begun goes on down to this much under the threshold.

FrameSpan = tuple[int, int]


class Activity:
    """Passes frames on, marked as spoken or not. It holds back those that only pyannote could vouch for."""

    def __init__(self, settings: SpeechSettings, pyannote: Callable[[Floats], Floats], voice: VoiceModel) -> None:
        self._threshold, self._pause = settings.threshold, math.ceil(settings.pause_s / FRAME_S)
        self._pyannote, self._voice = pyannote, voice
        self._window: deque[Frame] = deque(maxlen=WINDOW)
        self._held: list[Frame] = []
        self._now = self._looked_at = 0
        self._since_speech = self._since_sound = WINDOW
        self._speakers: Array = np.zeros((0, 3))  # The latest look: each local speaker alone, in each frame.

    @property
    def unseen(self) -> int:
        """How many frames have come since the latest look."""
        return self._now - self._looked_at

    @property
    def pause_left_s(self) -> float:
        """The least audio that must still come before a pause can end a segment."""
        quiet = (since for since in (self._since_speech, self._since_sound) if since < self._pause)
        return (self._pause - max(quiet, default=0)) * FRAME_S

    def push(self, frame: Frame) -> list[Frame]:
        self._window.append(frame)
        self._now += 1
        frame.spoken = frame.speech >= self._threshold - _HYSTERESIS * (self._since_speech < self._pause)
        self._since_speech = 0 if frame.spoken else self._since_speech + 1
        self._since_sound = 0 if frame.audible else self._since_sound + 1
        if frame.spoken or not (self._held or frame.audible):
            return [*self.release(), frame]
        self._held.append(frame)
        paused = self._pause in (self._since_speech, self._since_sound)
        return self.release() if paused or len(self._held) >= _LONGEST_WAIT else []

    def release(self) -> list[Frame]:
        """The frames that are held back, with a verdict on each."""
        held, self._held = self._held, []
        # A short break inside speech is bridged whatever pyannote says, so that needs no look.
        bridged = self._since_speech == 0 and len(held) < self._pause
        if not bridged and sum(frame.audible for frame in held) >= _SHORTEST_MISSED:
            self.look()
            if any(frame.audible and frame.active < self._threshold for frame in held):
                self._hear_alone(held)
            missed = [each for each in held if each.audible and max(each.active, each.active_alone) >= self._threshold]
            for frame in missed if len(missed) >= _SHORTEST_MISSED else ():
                frame.spoken = True
        return held

    def _hear_alone(self, frames: list[Frame]) -> None:
        """Beside a loud voice, pyannote misses a weak one. Alone it hears that, but much noise too, so the voice
        network must agree. Both take an echo or a breath for a voice: the one dies away, and the other is short.
        """
        audio = np.stack([frame.mono for frame in frames])
        earlier, later = (half.var() for half in np.array_split(audio, 2))
        sound = audio[[frame.audible for frame in frames]]
        follows_speech = self._since_speech == self._pause
        is_echo, is_breath = follows_speech and later < earlier / 2, not follows_speech and len(sound) < _LONGEST_BREATH
        if is_echo or is_breath:
            return
        if self._voice.impressions(VoiceSample(sound.ravel())).voices[0, NO_VOICE] < 0.5:
            for frame, nobody in zip(frames, self._pyannote(audio)[:, NOBODY].tolist(), strict=True):
                frame.active_alone = 1 - nobody

    def look(self, until: int | None = None) -> None:
        """Run the model, unless the latest look already reached the frame `until`, by default the newest."""
        if self._looked_at >= (until or self._now):
            return
        frames = list(self._window)
        classes = self._pyannote(np.stack([frame.mono for frame in frames]))
        first = max(0, min(_SETTLED if len(frames) == WINDOW else 0, len(frames) - self.unseen))
        active, overlap = 1 - classes[first:, NOBODY], classes[first:, TOGETHER].sum(1)
        for frame, *found in zip(frames[first:], active.tolist(), overlap.tolist(), strict=True):
            frame.active, frame.overlap = found
        self._speakers, self._looked_at = classes[:, ALONE], self._now

    def differences(self, firsts: Sequence[FrameSpan], seconds: Sequence[FrameSpan]) -> Array:
        """For each two spans of the session: from -1 if the latest look heard one speaker in both, to 1 if two.

        It nears 0 where the look heard little of either.
        """
        totals = np.vstack([np.zeros(3), self._speakers.cumsum(0)])
        origin = self._looked_at - len(self._speakers)
        edges = (
            np.clip(np.array(spans, int).reshape(-1, 2) - origin, 0, len(self._speakers)) for spans in (firsts, seconds)
        )
        heard = [totals[each[:, 1]] - totals[each[:, 0]] for each in edges]
        first, second = (each / (each.sum(1, keepdims=True) + 2) for each in heard)
        return np.asarray(first.sum(1) * second.sum(1) - 2 * (first * second).sum(1))
