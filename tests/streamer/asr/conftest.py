"""Segments whose samples say what they hold, and a recogniser that reads them."""

import threading

import numpy as np
import pytest

from asd_stream.models.asr.recogniser import TimedWord
from asd_stream.models.asr.recognisers import Recognisers
from asd_stream.streamer.asr import languages, transcription
from asd_stream.streamer.asr.transcription import Transcriber
from asd_stream.streamer.segmenting.segment import Segment


@pytest.fixture(autouse=True)
def levels_are_kept(monkeypatch):
    for module in (transcription, languages):
        monkeypatch.setattr(module, "at_usual_level", lambda audio: audio)


@pytest.fixture
def segment():
    def make(id_, seconds=2.0, *, value=None, every_s=10):
        """Its speech is the constant `value`, or else its id."""
        start, length = id_ * every_s * 16_000, int(seconds * 16_000)
        audio = np.pad(np.full(length, value or id_, np.float32), 3_000)
        return Segment(start, start + length, audio, 3_000, id=id_, voice=np.eye(2)[id_ % 2])

    return make


class Reader:
    """A run of the value n is the word `<language><n>`, with a full stop if it was heard in context.

    Like Whisper, it starts a word at the end of the one before, and in context it passes over one that it has just
    written. `spoken` gives the language of each value that is not English, and `accents` those that only sound so.
    """

    engine, stretch_s, doubtful_below = "whisper", 22, 0.5

    def __init__(self):
        self.calls, self.spoken, self.accents = [], {}, {}
        self.free = {"apart": threading.Event(), "connected": threading.Event()}
        for each in self.free.values():
            each.set()

    def knows(self, language):
        return True

    def transcriber(self, language="en"):
        return Transcriber(Recognisers([self], self, self.languages, self.languages, workers=2), language)

    def languages(self, audio):
        likeliest = (self.spoken | self.accents).get(int(audio.max()), "en")
        return dict.fromkeys(("en", "zh", "nl"), 0.005) | {likeliest: 0.99}

    def connected(self, stretches, language):
        return self._heard("connected", stretches, language, ".")

    def apart(self, clips, earlier, language):
        return self._heard("apart", [clip.audio for clip in clips], language, "")

    def _heard(self, how, sounds, language, stop):
        if sounds:
            self.free[how].wait()
            self.calls.append((how, sounds))
        return [self._words(np.pad(audio, 1), language, stop) for audio in sounds]

    def _words(self, audio, language, stop):
        words = []
        for start, end in np.flatnonzero(np.diff(audio)).reshape(-1, 2):
            value = int(audio[start + 1])
            text, chance = f" {language}{value}{stop}", 0.9 if self.spoken.get(value, "en") == language else 0.4
            if not words or words[-1].text != text:
                words.append(TimedWord(text, words[-1].end_s if words else 0.5, end / 16_000 - 0.05, chance))
        return words


@pytest.fixture
def reader():
    return Reader()
