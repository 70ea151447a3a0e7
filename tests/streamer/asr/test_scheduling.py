"""The two passes, for pushed, file and live audio."""

import threading
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest

from asd_stream.streamer.asr.scheduling import BatchScheduler, LiveScheduler, Scheduler


def live(transcriber, wake=bool):
    return LiveScheduler(transcriber, Future.result, wake)


def texts(heard):
    return [each.text for each in heard]


@pytest.mark.parametrize("kind", [Scheduler, BatchScheduler, live])
@pytest.mark.parametrize("seed", range(4))
def test_everything_comes_first_in_order_and_ends_up_settled_once(reader, segment, kind, seed):
    random, scheduler, heard = np.random.default_rng(seed), kind(reader.transcriber()), []
    wordless = set(random.integers(1, 121, 30))
    for id_ in range(1, 121):
        scheduler.submit(each := replace(segment(id_, random.uniform(0.3, 6)), wordless=id_ in wordless))
        heard += scheduler.collect(each.end + int(random.choice([0, 20])) * 16_000)
    heard += scheduler.finish()
    last = {each.segment.id: each.text for each in heard}
    assert list(last.items()) == [(id_, f"en{id_}." * (id_ not in wordless)) for id_ in range(1, 121)]
    assert sum(each.text.endswith(".") for each in heard) == 120 - len(wordless)
    assert scheduler.oldest is None


def test_a_silence_settles_what_was_said_before_it(reader, segment):
    scheduler = Scheduler(reader.transcriber())
    scheduler.submit(said := segment(1))
    sent = [texts(scheduler.collect(said.end + after_s * 16_000)) for after_s in (0, 14, 15, 99)]
    assert sent == [["en1"], [], ["en1."], []]


def test_first_words_do_not_wait_for_the_second_pass(reader, segment):
    scheduler, heard = live(reader.transcriber(), (wake := threading.Event()).set), []
    reader.free["connected"].clear()
    for id_ in range(1, 21):
        wake.clear()
        scheduler.submit(each := segment(id_))
        wake.wait()
        heard += scheduler.collect(each.end)
    assert texts(heard) == [f"en{id_}" for id_ in range(1, 21)]
    reader.free["connected"].set()
    assert set(texts(scheduler.finish())) == {f"en{id_}." for id_ in range(1, 21)}


def test_a_slow_recogniser_holds_nothing_up_and_catches_up_in_one_pass(reader, segment):
    scheduler = live(reader.transcriber())
    reader.free["apart"].clear()
    for id_ in range(1, 16):
        scheduler.submit(segment(id_))
        assert scheduler.collect() == []
    assert scheduler.oldest.id == 1
    reader.free["apart"].set()
    assert len(list(scheduler.finish())) == 17


def test_a_long_utterance_is_drafted_piece_by_piece_while_there_is_time(reader, segment):
    scheduler = live(reader.transcriber(), (wake := threading.Event()).set)

    def draft(after_s):
        so_far = segment(1, after_s)
        return scheduler.draft(so_far.start, so_far.end, lambda: so_far)

    assert (draft(2), reader.calls) == (None, [])
    for after_s, heard_s in ((2.5, 2.5), (5, 4.5)):  # The second goes back to the last word, at 0.5 s.
        wake.clear()
        draft(after_s)
        wake.wait()
        assert draft(after_s).text == "en1"
        assert len(reader.calls[-1][1][0]) == heard_s * 16_000
    reader.free["apart"].clear()
    scheduler.submit(segment(2))
    draft(19)
    reader.free["apart"].set()
    assert texts(scheduler.finish()) == ["en2", "en2."]
    assert len(reader.calls) == 4
