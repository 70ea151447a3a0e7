"""Packing, settling the language and scheduling, with a recogniser whose words are read from the samples."""

import threading
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest

from asd_stream.models.asr.recogniser import TimedWord
from asd_stream.models.asr.whisper import Whisper
from asd_stream.models.checkpoints import Checkpoint
from asd_stream.streamer.asr import transcription
from asd_stream.streamer.asr.scheduling import BatchScheduler, LiveScheduler, Scheduler
from asd_stream.streamer.asr.transcription import Transcriber
from asd_stream.streamer.segmenting.segment import Segment


def segment(id_, seconds=2.0):
    """Odd ids have one voice, and even ids another."""
    start, length = id_ * 320_000, int(seconds * 16_000)
    audio = np.pad(np.full(length, id_, np.float32), 1600)
    return Segment(start, start + length, audio, 1600, id=id_, voice=np.eye(2)[id_ % 2])


class Reader:
    """Stands in for Whisper's network. A clip of the value n is the word `<language><n>`, from 0.5 s to its end."""

    window_s, workers, device, checkpoint = 7, 2, "cpu", Checkpoint("reader", None, "0")

    def __init__(self, guesses=()):
        self.guesses, self.batches, self.free = list(guesses), [], threading.Event()
        self.free.set()

    def likeliest_language(self, audio):
        return self.guesses.pop(0)

    def transcribe(self, windows, language):
        self.free.wait()
        self.batches += [windows] if windows else []
        clips = (clip for window in windows for clip in window.clips)
        return [[TimedWord(f"{language}{clip.max():.0f}", 0.5, len(clip) / 16_000, 1)] for clip in clips]


@pytest.fixture(autouse=True)
def levels_are_kept(monkeypatch):
    monkeypatch.setattr(transcription, "at_usual_level", lambda audio: audio)


def texts(heard):
    return [each.text for each in heard]


def ids(clips):
    return [int(clip.max()) for clip in clips]


def test_packed_words_go_back_to_their_segments_on_the_sessions_clock():
    segments = [segment(id_, seconds) for id_, seconds in enumerate(np.random.default_rng(0).uniform(0.5, 6, 30), 1)]
    heard = Transcriber(Whisper(reader := Reader()), "en").transcribe(segments)
    assert texts(heard) == [f"en{id_}" for id_ in range(1, 31)]
    assert len(reader.batches[0]) < 15
    for each in heard:
        times = (each.segment.start / 16_000 + 0.4, each.segment.end / 16_000)
        assert (each.words[0].start_s, each.words[0].end_s) == pytest.approx(times, abs=0.002)


def test_a_recogniser_that_reads_only_the_connected_audio_gives_each_segment_its_words():
    class Plain:
        """Each stretch of one value is a word, which it times a little too widely."""

        def transcribe(self, speech, language):
            audio = speech.audio
            edges = np.flatnonzero(np.diff(audio)).reshape(-1, 2) + 1
            return [TimedWord(f"w{audio[a]:.0f}", a / 16_000 - 0.3, b / 16_000 + 0.3, 1) for a, b in edges]

    segments = [segment(1), replace(segment(2), wordless=True), segment(3, 0.4), segment(4, 9)]
    heard = Transcriber(Plain(), "en").transcribe(segments)
    assert texts(heard) == ["w1", "", "w3", "w4"]
    assert [(word.start_s, word.end_s) for each in heard for word in each.words] == [(20, 22), (60, 60.4), (80, 89)]


def test_a_window_is_shared_and_filled_by_the_same_voice_first():
    earlier = [segment(id_) for id_ in range(1, 5)]
    Transcriber(Whisper(reader := Reader()), "en").transcribe([segment(id_, 4) for id_ in range(5, 9)], earlier)
    first, second = reader.batches[0]
    assert (ids(first.clips), ids(first.context)[:2]) == ([5, 7], [3, 1])
    assert (ids(second.clips), ids(second.context)[:2]) == ([6, 8], [4, 2])


def test_words_heard_in_a_wrong_guess_come_again_and_the_language_is_then_held():
    transcriber = Transcriber(Whisper(Reader([("nl", 0.99), ("en", 0.5), ("en", 0.97)])), "auto")
    sent = [texts(transcriber.transcribe([segment(id_)])) for id_ in range(1, 5)]
    assert sent == [["nl1"], ["en2"], ["en1", "en3"], ["en4"]]


@pytest.mark.parametrize("kind", [Scheduler, BatchScheduler, lambda each: LiveScheduler(each, Future.result, bool)])
def test_every_scheduler_returns_everything_once_and_in_order(kind):
    scheduler, heard = kind(Transcriber(Whisper(Reader()), "en")), []
    for id_ in range(1, 121):
        scheduler.submit(segment(id_))
        heard += scheduler.collect()
    assert texts([*heard, *scheduler.finish()]) == [f"en{id_}" for id_ in range(1, 121)]
    assert scheduler.oldest is None


def test_a_slow_whisper_holds_nothing_up_and_catches_up_in_batches():
    scheduler = LiveScheduler(
        Transcriber(Whisper(reader := Reader()), "en"), Future.result, (wake := threading.Event()).set
    )
    reader.free.clear()
    for id_ in range(1, 12):
        scheduler.submit(segment(id_))
        assert scheduler.collect() == []
    assert scheduler.oldest.id == 1
    reader.free.set()
    wake.wait()
    assert len([*scheduler.collect(), *scheduler.finish()]) == 11
    assert len(reader.batches) <= 4


def test_a_long_utterance_is_drafted_piece_by_piece_while_whisper_has_time():
    scheduler = LiveScheduler(
        Transcriber(Whisper(reader := Reader()), "en"), Future.result, (wake := threading.Event()).set
    )

    def draft(after_s):
        so_far = segment(1, after_s)
        return scheduler.draft(so_far.start, so_far.end, lambda: so_far)

    assert (draft(2), reader.batches) == (None, [])
    for after_s, heard_s in ((2.5, 2.5), (5, 4.5)):  # The second goes back to the last word, at 0.5 s.
        wake.clear()
        draft(after_s)
        wake.wait()
        assert draft(after_s).text == "en1"
        assert len(reader.batches[-1][0].clips[0]) == heard_s * 16_000
    reader.free.clear()
    scheduler.submit(segment(0))
    draft(9)
    reader.free.set()
    assert texts(scheduler.finish()) == ["en0"]
    assert len(reader.batches) == 3
