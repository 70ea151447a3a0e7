"""Each measure against an example worked by hand."""

from pathlib import Path

import pytest

from asd_stream.streamer.conversation.measures import MEASURES
from asd_stream.streamer.conversation.tracker import measures_of


@pytest.fixture
def found(talk):
    def read(name, *lines, side="child", language=None):
        reading = getattr(measures_of(talk(*lines), language), side)[name]
        return reading["value"], reading["n"]

    return read


def rounds(count, *lines, every_s=20):
    """The lines again and again, each time 20 s later."""
    return [
        (role, text, start_s + every_s * at, end_s + every_s * at, *more)
        for at in range(count)
        for role, text, start_s, end_s, *more in lines
    ]


def numbered(count, first=0):
    return " ".join(f"w{at}" for at in range(first, first + count))


def test_amount_of_talk(found):
    lines = rounds(
        5,
        ("adult", "What did you see?", 0, 2),
        ("child", "A fox.", 3, 4),
        ("other", "Tell her about the owl.", 4, 5),
        ("child", "It didn't run away.", 5, 9),
        ("child", "", 10, 11),
    )
    assert found("talk_s", *lines) == (30, 15)
    assert found("talk_s", *lines, side="adult") == (10, 5)
    assert found("talk_share", *lines) == (75, 20)
    assert found("utterances", *lines) == (10, 10)
    assert found("vocalisations", *lines) == (5, 5)
    assert found("words", *lines) == (30, 10)
    assert found("words_per_turn", *lines) == (6, 5)  # The parent does not end the child's turn.
    assert found("words_per_turn", *lines[:20]) == (None, 4)


def test_mlu_cuts_the_machines_utterances_at_sentences_and_drops_fillers(found):
    lines = [("child", "Um, I saw Dr. Lee. She was... nice!")] * 25  # 4 words and 3.
    assert found("mlu_words", *lines) == (3.5, 50)
    assert found("mlu_words", *lines[:24]) == (None, 48)


def test_mlu_takes_a_transcribers_utterances_and_words(found):
    retraced = ("child", "um I I want it. Now.", None, None, {"tokens": ("I", "want", "it", "now")})
    short = ("child", "uh no", None, None, {"tokens": ("no",)})
    unclear = ("child", "the xxx", None, None, {"tokens": ("the",), "unintelligible": True})
    lines = [retraced] * 20 + [short] * 30 + [unclear] * 7
    assert found("mlu_words", *lines) == (2.2, 50)
    assert found("words", *lines) == (117, 57)
    assert (found("um", *lines), found("uh", *lines)) == ((20, 57), (30, 57))
    assert found("um", ("child", "Um, yes.")) == (None, 0)


def test_um_is_a_word_in_portuguese(found):
    assert found("words", ("child", "um gato"), language="pt") == (2, 1)
    assert found("words", ("child", "um gato"), language="en") == (1, 1)


def test_mandarin_is_counted_in_words_and_its_questions_are_found(found):
    lines = [("child", "我喜欢学校。你喜欢吗"), ("child", "为什么？")]  # 我 喜欢 学校, 你 喜欢 吗, 为什么
    assert found("words", *lines) == (7, 2)
    assert found("questions", *lines) == (2, 3)


def test_ndw_counts_the_first_hundred_words(found):
    lines = [("child", numbered(30)), ("child", numbered(30).upper()), ("child", numbered(60, first=20))]
    assert found("ndw_100", *lines) == (60, 120)  # w0 to w59.
    assert found("ndw_100", *lines[:2]) == (None, 60)


def test_mattr_averages_every_window(found):
    # Window k of the 11 holds 50 - k of the different words, and "again" from the second on: 50, 50, 49 ... 41.
    lines = [("child", numbered(50)), ("child", "again " * 10)]
    assert found("mattr_50", *lines) == (round((50 + sum(range(41, 51))) / 11 / 50, 2), 60) == (0.92, 60)
    assert found("mattr_50", ("child", numbered(49))) == (None, 49)


def test_echo_takes_runs_from_the_partners_last_turn_alone(found):
    lines = [
        ("adult", "Is the sky blue?"),
        ("child", numbered(40)),
        ("adult", "Here is a cup."),
        ("adult", "Do you want some juice?"),
        ("child", "Want some juice, a cup, the sky blue, here, you"),  # 3 and 2 words of 10.
    ]
    assert found("echo", *lines) == (10, 50)
    assert found("self_repetition", *lines) == (0, 50)


def test_self_repetition(found):
    lines = [
        ("child", numbered(37)),
        ("child", "red train red train"),  # 2 words.
        ("adult", "Yes."),
        ("child", "a red train"),  # 2 words.
        ("child", "no no no"),  # The second run overlaps the first.
        ("child", "the red train"),  # Not in the utterance before.
    ]
    assert found("self_repetition", *lines) == (8, 50)


@pytest.mark.parametrize(
    ("roles", "step_s", "turns"),
    [("cac", 2, 1), ("caca", 2, 2), ("caac", 2, 2), ("ccc", 2, 0), ("coa", 2, 1), ("ca", 5.999, 1), ("ca", 6, 0)],
)
def test_conversational_turns_follow_lenas_rule(found, roles, step_s, turns):
    names = {"c": "child", "a": "adult", "o": "other"}
    lines = [(names[role], "", step_s * at, step_s * at + 1) for at, role in enumerate(roles)]
    assert found("conversational_turns", *lines, side="both")[0] == turns


def test_runs_end_at_a_silence(found):
    exchange = [("adult", "And then?", 0, 1), ("child", "More.", 2, 3)]
    lines = []
    for start_s, count in ((0, 3), (100, 4), (200, 9)):
        lines += [
            (role, text, start + start_s, end + start_s)
            for role, text, start, end in rounds(count, *exchange, every_s=4)
        ]
    assert found("runs", *lines, side="both") == (2, 16)
    assert found("longest_run", *lines, side="both") == (9, 16)
    late = [("adult", "Well?", -20, -19), ("child", "Yes.", -12, -1)]  # An exchange, but one with a silence inside.
    assert found("longest_run", *late, *lines[:6], side="both") == (3, 4)


def test_latency_is_a_median_that_keeps_overlaps_and_drops_late_starts(found):
    lines = []
    for at, delay_s in enumerate((-0.4, 0.2, 0.5, 0.7, 1.0, 4.9, 5.0)):
        lines += [("adult", "Well?", 20 * at, 20 * at + 2), ("child", "Yes.", 20 * at + 2 + delay_s, 20 * at + 8)]
    assert found("latency_s", *lines) == (0.6, 6)
    assert found("latency_s", *lines[:8]) == (None, 4)
    assert found("latency_s", *lines, side="adult") == (None, 0)
    assert (found("initiations", *lines), found("initiations", *lines, side="adult")) == ((1, 7), (7, 7))


def test_questions_and_those_left_unanswered(found):
    lines = [
        ("adult", "Hello. How are you? Tired?", 0, 2),
        ("child", "", 3, 4),  # A sound answers both.
        ("adult", "Who is that?", 5, 6),
        ("adult", "Is it Tom?", 8, 9),
        ("child", "Why?", 12, 13),  # Too late for the first of these.
        ("other", "Because.", 14, 15),
        ("adult", "Shall we stop?", 30, 31),  # Nobody has spoken after it.
    ]
    assert found("questions", *lines, side="adult") == (5, 6)
    assert found("unanswered", *lines, side="adult") == (1, 4)
    assert found("unanswered", *lines) == (1, 1)


def test_overlap_by_times_or_by_ear(found):
    lines = rounds(
        3,
        ("adult", "So", 0, 2),
        ("child", "no", 1.5, 3),
        ("child", "no", 4, 5, {"overlap": True}),
        ("child", "no", 6, 7),
        ("child", "no", 8, 9),
    )
    assert found("overlap", *lines) == (50, 12)


def test_speaking_rate_leaves_out_pauses_and_vocalisations(found):
    lines = rounds(10, ("child", "one two three four five", 0, 2), ("child", "", 3, 9))
    assert found("words_per_minute", *lines) == (150, 50)


def test_pitch_leaves_out_overlaps(found):
    voices = [
        (200, 3.0, False),
        (220, 9.0, False),
        (250, 5.5, False),
        (260, 4.0, False),
        (400, 6.0, False),
        (90, 1, True),
    ]
    lines = [("child", "Oh", 0, 1, {"pitch_hz": hz, "pitch_range_st": st, "overlap": both}) for hz, st, both in voices]
    assert (found("pitch_hz", *lines), found("pitch_range_st", *lines)) == ((250, 5), (5.5, 5))
    assert found("pitch_hz", *lines[1:]) == (None, 4)


def test_what_a_transcript_cannot_tell_is_blank(talk):
    def given(measures):
        return {name for name, reading in (measures.child | measures.both).items() if reading["value"] is not None}

    untimed = given(measures_of(talk(*[("adult", "What is it?"), ("child", "A big cat.")] * 60)))
    wordless = given(measures_of(talk(*rounds(60, ("adult", "", 0, 1), ("child", "", 2, 3, {"kind": "speech"})))))
    assert untimed & wordless == {"utterances", "vocalisations"}
    assert {"mlu_words", "echo", "questions"} <= untimed
    assert {"talk_s", "latency_s", "conversational_turns"} <= wordless


def test_the_manual_gives_every_definition():
    manual = (Path(__file__).parents[3] / "docs" / "measures.md").read_text(encoding="utf-8")
    assert [each.name for each in MEASURES if f"`{each.name}`" not in manual or each.definition not in manual] == []
