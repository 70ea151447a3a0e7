"""Packing, settling the language and scheduling, with a recogniser whose words are read from the samples."""

import threading
from itertools import groupby

import numpy as np
import pytest

from asd_stream.models.whisper import TimedWord
from asd_stream.streamer.scheduling import BatchScheduler, LiveScheduler, Scheduler
from asd_stream.streamer.segmentation import Segment
from asd_stream.streamer.transcription import Transcriber


def segment(id_, seconds=2.0):
    start, length = id_ * 320_000, int(seconds * 16_000)
    audio = np.pad(np.full(length, id_, np.float32), 1600)
    return Segment(start, start + length, audio, 1600, id=id_)


class Reader:
    """A run of the value n is the word `<language><n>`."""

    def __init__(self, guesses=(), skips=None):
        self.guesses, self.skips, self.batches, self.free = list(guesses), skips, [], threading.Event()
        self.free.set()

    def likeliest_language(self, audio):
        return self.guesses.pop(0)

    def transcribe(self, clips, language):
        self.free.wait()
        self.batches.append(len(clips))
        return [list(self._words(clip[::160], language)) for clip in clips]

    def _words(self, values, language):
        at, shared = 0, len(set(values)) > 2
        for value, run in groupby(values):
            start, at = at, at + len(list(run))
            if value and not (shared and value == self.skips):
                yield TimedWord(f"{language}{value:.0f}", start / 100, at / 100, 1)


def texts(heard):
    return ["".join(word.text for word in each.words) for each in heard]


def test_packed_words_go_back_to_their_segments_on_the_sessions_clock():
    segments = [segment(id_, seconds) for id_, seconds in enumerate(np.random.default_rng(0).uniform(0.2, 6, 30), 1)]
    heard = Transcriber(reader := Reader(skips=4), "en").transcribe(segments)
    assert texts(heard) == [f"en{id_}" for id_ in range(1, 31)]
    assert sum(reader.batches) < 15
    for each in heard:
        times = (each.segment.start / 16_000, each.segment.end / 16_000)
        assert (each.words[0].start_s, each.words[0].end_s) == pytest.approx(times, abs=0.02)


def test_words_heard_in_a_wrong_guess_come_again_and_the_language_is_then_held():
    transcriber = Transcriber(Reader([("nl", 0.99), ("en", 0.5), ("en", 0.97)]), "auto")
    sent = [texts(transcriber.transcribe([segment(id_)])) for id_ in range(1, 5)]
    assert sent == [["nl1"], ["en2"], ["en1", "en3"], ["en4"]]


@pytest.mark.parametrize("kind", [Scheduler, BatchScheduler, lambda each: LiveScheduler(each, threading.Event())])
def test_every_scheduler_returns_everything_once_and_in_order(kind):
    scheduler, heard = kind(Transcriber(Reader(), "en")), []
    for id_ in range(1, 121):
        scheduler.submit(segment(id_))
        heard += scheduler.collect()
    assert texts(heard + scheduler.finish()) == [f"en{id_}" for id_ in range(1, 121)]
    assert scheduler.oldest is None


def test_a_slow_whisper_holds_nothing_up_and_catches_up_in_one_batch():
    scheduler = LiveScheduler(Transcriber(reader := Reader(), "en"), wake := threading.Event())
    reader.free.clear()
    for id_ in range(1, 12):
        scheduler.submit(segment(id_))
        assert scheduler.collect() == []
    assert scheduler.oldest.id == 1
    reader.free.set()
    wake.wait()
    assert len(scheduler.collect() + scheduler.finish()) == 11
    assert reader.batches == [1, 2]
