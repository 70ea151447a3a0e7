"""Labelling, on simulated embeddings: each voice is a direction, heard through as much noise as real ones are."""

import numpy as np
import pytest

from asd_stream.models.voice.calibration import BUNDLED_ROLES
from asd_stream.streamer.events.capture import SessionStarted
from asd_stream.streamer.events.commands import RoleCorrected, RolesSwapped, VoiceNamed
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Relabelled, Utterance
from asd_stream.streamer.speakers.labelling import Labeller
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import unit
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.state.session_state import SessionState

AGES = {"c": 9, "a": 20, "o": 20}
NAMES = {"child": "c", "adult": "a", "other": "o"}


class Talk:
    """`say("acac")` hears an adult and a child in turn; `o` is somebody else."""

    def __init__(self, seed=0, *, ages=AGES, likeness=0.3, enrolled=(), **facts):
        self.random, self.ages, self.clock_s = np.random.default_rng(seed), ages, 0
        room, *own = np.linalg.qr(self.random.standard_normal((96, 4)))[0].T
        self.voices = {
            who: likeness**0.5 * room + (1 - likeness) ** 0.5 * each for who, each in zip("cao", own, strict=True)
        }
        self.labeller = Labeller(
            BUNDLED_ROLES, [VoiceExample(role, self.embedding(NAMES[role], 2)) for role in enrolled for _ in range(5)]
        )
        self.state = SessionState([SessionStarted(source="samples", name="", facts=Facts(**facts))])

    def embedding(self, who, seconds):
        return unit(
            self.voices[who] + unit(self.random.standard_normal(96)) / BUNDLED_ROLES.embedding.weight(seconds) ** 0.5
        ).astype(np.float32)

    def say(self, speakers, seconds=2.5, *, asks="", question="Why?", clean=True):
        for who in speakers:
            times = {"start_s": self.clock_s, "end_s": self.clock_s + seconds}
            text = question if who in asks else "So."
            utterance = Utterance(
                id=len(self.state.transcript.by_id) + 1, **times, role="other", role_confidence=0, text=text
            )
            self.clock_s += seconds + 0.5
            self.state.apply(utterance)
            self.labeller.add(utterance, VoicePrint(self.embedding(who, seconds), seconds, clean, self.ages[who]), "en")
            self.relabel()
        return self

    def relabel(self, *corrections, thorough=False):
        for correction in corrections:
            self.state.apply(correction)
        labels, self.roles = self.labeller.relabel(self.state.decisions, thorough=thorough)
        self.state.apply(Relabelled(labels=labels))

    def labels(self, *corrections):
        self.relabel(*corrections, thorough=True)
        return "".join(NAMES[each.role] for each in self.state.utterances)


@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_two_voices_is_recovered(seed):
    order = "".join(np.random.default_rng(seed).choice(["a", "c"], 70))
    talk = Talk(seed).say(order)
    assert talk.labels() == order
    assert (talk.roles.voices, talk.roles.in_doubt, talk.roles.rests_on) == (2, False, ("voice age",))
    assert talk.roles.voice_age == pytest.approx(9, abs=0.2)


@pytest.mark.parametrize("seed", range(8))
def test_one_voice_is_not_split(seed):
    talk = Talk(seed).say("a" * 30).say("a" * 10, 0.8)
    assert (talk.labels(), talk.roles.voices) == ("a" * 40, 1)


def test_a_third_voice_is_other_even_if_it_says_more_than_the_child():
    talk = Talk().say("ac" * 12).say("ao" * 8, 6).say("ac" * 12)
    assert talk.labels() == "ac" * 12 + "ao" * 8 + "ac" * 12


def test_a_voice_keeps_its_label_through_a_long_silence():
    assert Talk().say("acac" + "a" * 300 + "c").labels() == "acac" + "a" * 300 + "c"


def test_overlapped_speech_teaches_nothing():
    talk = Talk().say("ac" * 5).say("o" * 8, clean=False)
    assert talk.roles.voices == 2


def test_a_short_answer_gets_a_role_and_less_confidence():
    talk = Talk(likeness=0.6).say("ac" * 8).say("c" * 20, 0.3)
    assert talk.labels()[16:].count("c") > 15
    confidences = [each.role_confidence for each in talk.state.utterances]
    assert np.mean(confidences[16:]) < np.mean(confidences[:16]) - 0.05


@pytest.mark.parametrize("question", ["Why?", "你喜欢吗", "لماذا؟"])
def test_two_grown_voices_are_in_doubt_until_one_asks_the_questions(question):
    talk = Talk(ages={"c": 20, "a": 19}).say("ac" * 5)
    assert (talk.labels(), talk.roles.in_doubt) == ("ca" * 5, True)
    assert talk.say("ac" * 8, asks="a", question=question).labels() == "ac" * 13
    assert (talk.roles.in_doubt, talk.roles.rests_on) == (False, ("who asks the questions",))


@pytest.mark.parametrize(
    ("given", "source"),
    [({"first_speaker": "adult"}, "who speaks first"), ({"enrolled": ["adult"]}, "an enrolled voice")],
)
def test_a_persons_word_wins_over_every_sign(given, source):
    talk = Talk(ages={"c": 21, "a": 6}, **given).say("ac" * 12, asks="c")
    assert (talk.labels(), talk.roles.rests_on, talk.roles.in_doubt) == ("ac" * 12, (source,), False)


def test_five_examples_a_role_part_voices_that_sound_like_one():
    order = "aaaaccccaaaacccc" * 2
    assert len(set(Talk(likeness=0.85).say(order, 4).labels())) == 1
    found = Talk(likeness=0.85, enrolled=["child", "adult"]).say(order, 4).labels()
    assert sum(map(str.__eq__, found, order)) >= 30


def test_the_latest_word_on_a_voice_stands():
    talk = Talk(first_speaker="adult").say("ac" * 6)
    assert talk.labels(RolesSwapped()) == "ca" * 6
    assert talk.say("ac").labels() == "ca" * 7
    assert talk.labels(VoiceNamed(id=3, role="adult")) == "ac" * 7
    assert talk.roles.rests_on[0] == "a correction"


def test_an_early_correction_renames_the_voice_and_a_late_one_only_its_utterance():
    ages = {"c": 19, "a": 17}
    assert Talk(ages=ages).say("acac").labels(RoleCorrected(id=2, role="child")) == "acac"
    assert Talk().say("ac" * 60).labels(RoleCorrected(id=2, role="adult")) == "aa" + "ac" * 59


@pytest.mark.parametrize("seed", range(3))
def test_voices_that_sound_as_one_are_two_only_if_they_answer_each_other(seed):
    assert Talk(seed, likeness=0.8).say("accc" * 12, asks="a").roles.voices == 2
    assert Talk(seed, likeness=0.8).say("a" * 18 + "c" * 18, asks="ac").roles.voices == 1
    assert Talk(seed).say("a" * 36, asks="a").roles.voices == 1


def test_while_the_roles_are_in_doubt_the_two_keep_their_names_until_the_end():
    talk = Talk(ages={"c": 15, "a": 15.5}).say("ac" * 4)
    talk.ages = {"c": 15.5, "a": 14.5}
    talk.say("ac" * 12)
    assert talk.roles.in_doubt
    assert [each.role for each in talk.state.utterances] == ["adult", "child"] * 16
    talk.relabel(thorough=True)
    assert [each.role for each in talk.state.utterances] == ["child", "adult"] * 16


@pytest.mark.parametrize("ages", [AGES, {"c": 19, "a": 19.5, "o": 20}])
def test_late_in_a_long_session_labels_are_right_at_once_without_a_look_at_all_the_others(ages):
    talk = Talk(ages=ages).say("ac" * 410)
    before = {who: talk.state.utterances[at].role for at, who in enumerate("ac")}
    looks = 0
    for who in "accaacca":
        assert talk.say(who).state.utterances[-1].role == before[who]
        looks += talk.roles is not None
    assert looks == 4
    talk.say("o" * 6)
    assert [each.role for each in talk.state.utterances[-6:]] == ["other"] * 6
