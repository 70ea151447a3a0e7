"""Connected speech, echoes, languages and doubt, with a recogniser whose words are read from the samples."""

from dataclasses import replace

import numpy as np
import pytest

from asd_stream.models.asr.recogniser import TimedWord
from asd_stream.streamer.asr.doubt import held_against


def settled(transcriber, segments):
    return transcriber.note(transcriber.job(segments, settle=True)())


def texts(heard):
    return [each.text for each in heard]


@pytest.mark.parametrize("seed", range(5))
def test_connected_words_go_back_to_their_segments_on_the_sessions_clock(reader, segment, seed):
    lengths = np.random.default_rng(seed).uniform(0.3, 7, 30)
    segments = [segment(id_, seconds) for id_, seconds in enumerate(lengths, 1)]
    segments[3] = replace(segments[3], wordless=True)
    heard = settled(reader.transcriber(), segments)
    assert texts(heard) == [f"en{id_}." * (id_ != 4) for id_ in range(1, 31)]
    [(_, stretches)] = reader.calls
    assert max(map(len, stretches)) <= 22 * 16_000 and len(stretches) <= 8
    for each in filter(lambda each: each.words, heard):
        assert each.segment.start / 16_000 <= each.words[0].start_s <= each.words[0].end_s
        assert each.words[0].end_s == pytest.approx(each.segment.end / 16_000, abs=0.06)


def test_an_echo_that_the_context_hides_is_heard_apart(reader, segment):
    segments = [segment(id_, value=value) for id_, value in enumerate([5, 7, 7, 7, 9], 1)]
    assert [each.strip(".") for each in texts(settled(reader.transcriber(), segments))] == [
        f"en{value}" for value in (5, 7, 7, 7, 9)
    ]


@pytest.mark.parametrize("asked", ["en", "auto"])
@pytest.mark.parametrize("foreign", [{1, 2}, {15}, {20}])
def test_each_segment_is_written_in_its_own_language(reader, segment, asked, foreign):
    reader.spoken = dict.fromkeys(foreign, "zh")
    heard = settled(reader.transcriber(asked), [segment(id_, 3) for id_ in range(1, 21)])
    assert texts(heard) == [f"{'zh' if id_ in foreign else 'en'}{id_}." for id_ in range(1, 21)]


@pytest.mark.parametrize("asked", ["en", "auto"])
def test_an_accent_is_not_another_language(reader, segment, asked):
    reader.accents = dict.fromkeys(range(1, 21, 2), "zh")
    heard = settled(reader.transcriber(asked), [segment(id_, 3) for id_ in range(1, 21)])
    assert {each.language for each in heard} == {"en"}


def test_a_short_first_word_is_settled_in_the_language_of_what_follows(reader, segment):
    reader.spoken = dict.fromkeys(range(2, 9), "zh")
    transcriber, segments = reader.transcriber("auto"), [segment(1, 0.5), *(segment(id_, 3) for id_ in range(2, 9))]
    first = [transcriber.note(transcriber.job([each], settle=False)())[0].language for each in segments]
    assert first == ["en"] + ["zh"] * 7
    assert {each.language for each in settled(transcriber, segments)} == {"zh"}


def test_a_word_is_doubtful_just_where_the_other_engine_differs():
    def words(*lines):
        return [[TimedWord(f" {text}", 0, 0, chance) for text in line.split()] for line, chance in lines]

    own = words(("The dog, um, ran", 1.0), ("of fast.", 0.6))
    judged = held_against(own, words(("the duck", 1), ("ran off fast", 1)))
    assert [[word.text for word in line if word.probability < 0.5] for line in judged] == [[" dog,"], [" of"]]


@pytest.mark.parametrize(("written", "kept"), [("Uh -uh. Waah!", False), ("Eugh! Achoo!", False), ("Oh, my!", True)])
def test_a_cry_that_is_spelt_out_is_no_words(reader, segment, written, kept):
    reader.connected = lambda stretches, _: [[TimedWord(f" {text}", 0.5, 1, 0.9) for text in written.split()]]
    assert bool(settled(reader.transcriber(), [replace(segment(1), faint=True, cry_like=True)])[0].words) == kept
