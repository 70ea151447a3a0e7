"""Finding the voices and their roles, on simulated embeddings."""

import numpy as np
import pytest

from asd_stream.streamer.events.commands import RoleCorrected

GROWN = (20, 19.5, 20)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_two_voices_is_recovered(session, seed):
    order = "".join(np.random.default_rng(seed).choice(["a", "c"], 70))
    talk = session(seed).say(order).end()
    assert talk.labels == order
    assert (talk.roles.voices, talk.roles.in_doubt, talk.roles.rests_on) == (2, False, ("voice age",))
    assert talk.roles.voice_age == pytest.approx(9, abs=0.2)


@pytest.mark.parametrize("seed", range(6))
def test_one_steady_voice_is_not_split(session, seed):
    talk = session(seed).say("a" * 30).say("a" * 10, 0.8).end()
    assert (talk.labels, talk.roles.voices) == ("a" * 40, 1)


@pytest.mark.parametrize("seed", range(3))
def test_alike_voices_are_two_where_pyannote_parts_them(session, seed):
    order = "aacacc" * 8
    talk = session(seed, likeness=0.85, ages=GROWN, first_speaker="adult").say(order).end()
    assert (talk.labels, talk.roles.voices) == (order, 2)


def test_a_third_voice_is_other_even_if_it_says_more_than_the_child(session):
    talk = session().say("ac" * 12).say("ao" * 8, 6).say("ac" * 12).end()
    assert talk.labels == "ac" * 12 + "ao" * 8 + "ac" * 12


def test_a_voice_keeps_its_label_through_a_long_silence(session):
    assert session().say("acac" + "a" * 200 + "c").end().labels == "acac" + "a" * 200 + "c"


def test_overlapped_speech_teaches_nothing(session):
    assert session().say("ac" * 5).say("o" * 8, clean=False).roles.voices == 2


def test_a_short_answer_gets_a_role_and_less_confidence(session):
    talk = session(likeness=0.6).say("ac" * 8).say("aca" * 10, 0.15).end()
    assert sum(map(str.__eq__, talk.labels[16:], "aca" * 10)) > 24
    confidences = [each.role_confidence for each in talk.state.utterances]
    assert np.mean(confidences[16:]) < np.mean(confidences[:16]) - 0.02


@pytest.mark.parametrize("question", ["Why?", "你喜欢吗", "لماذا؟"])
def test_questions_decide_between_two_grown_voices_but_leave_the_doubt(session, question):
    talk = session(ages=GROWN).say("ac" * 20, asks="a", question=question).end()
    assert (talk.labels, talk.roles.in_doubt, talk.roles.rests_on) == ("ac" * 20, True, ("who asks the questions",))


def test_a_child_who_asks_all_the_questions_is_still_the_child(session):
    talk = session(ages=(11, 20, 20)).say("ac" * 20, asks="c").end()
    assert (talk.labels, talk.roles.in_doubt) == ("ac" * 20, False)


@pytest.mark.parametrize(
    ("given", "source"),
    [
        ({"first_speaker": "adult"}, "who speaks first"),
        ({"enrolled": ["adult"]}, "an enrolled voice"),
        ({"channels": ["child", "adult"]}, "a microphone each"),
    ],
)
def test_a_persons_word_wins_over_every_sign(session, given, source):
    talk = session(ages=(21, 6, 20), **given).say("ac" * 12, asks="c").end()
    assert (talk.labels, talk.roles.rests_on, talk.roles.in_doubt) == ("ac" * 12, (source,), False)


def test_a_correction_renames_a_voice_in_doubt_and_is_only_an_exception_to_a_sure_one(session):
    assert session(ages=(18, 17, 20)).say("acac").obey(RoleCorrected(id=2, role="child")).labels == "acac"
    assert session().say("ac" * 30).obey(RoleCorrected(id=2, role="adult")).labels == "aa" + "ac" * 29


def test_while_it_is_a_toss_up_the_two_keep_their_names_until_the_end(session):
    talk = session(ages=(15, 15.5, 20)).say("ac" * 4)
    talk.ages = (15.5, 14.5, 20)
    assert (talk.say("ac" * 12).labels, talk.roles.in_doubt) == ("ac" * 16, True)
    assert talk.end().labels == "ca" * 16


def test_late_in_a_long_session_labels_are_right_at_once_and_a_newcomer_is_found(session):
    talk = session().say("ac" * 410)
    for who in "accaacca":
        assert talk.say(who).labels[-1] == who
    assert talk.say("oa" * 8).labels.endswith("oa" * 8)
