"""Turns and the tracker, over conversations made at random."""

import math
import random
from itertools import pairwise

import pytest

from asd_stream.streamer.conversation import tracker as tracker_module
from asd_stream.streamer.conversation.tally import Tally
from asd_stream.streamer.conversation.timeline import Timeline
from asd_stream.streamer.conversation.tracker import ConversationTracker, measures_of
from asd_stream.streamer.conversation.turns import SILENCE_S, exchanges_of
from asd_stream.streamer.events.capture import Gap
from asd_stream.streamer.events.commands import Marked, Paused, Redacted
from asd_stream.streamer.state.session_state import SessionState

TEXTS = ("", "Yes.", "Is it a red train?", "A red train. It is fast.", "No, it is not.")


def conversation(talk, chance, count):
    lines, at_s = [], 0
    for _ in range(count):
        start_s = at_s + chance.choice((0, 0.3, 1, 4, 6, 11))
        at_s = start_s + chance.choice((0.5, 2))
        lines.append(
            (chance.choice(("child", "child", "adult", "adult", "other")), chance.choice(TEXTS), start_s, at_s)
        )
    return talk(*lines)


def tracked(utterances, marks):
    tracker = ConversationTracker()
    tracker.revise(utterances, marks, math.inf)
    return tracker


def outcome(tracker):
    return [each.content for each in tracker.exchanges], list(tracker.measures([None, "Play", "Story"]))


@pytest.mark.parametrize("seed", range(20))
def test_exchanges_are_an_adults_turn_then_a_childs_whatever_the_clock_does(talk, seed):
    chance = random.Random(seed)
    utterances = conversation(talk, chance, 60)
    tracker = ConversationTracker()
    for utterance in utterances:
        tracker.advance(utterance.start_s - chance.choice((0, 0.1, 20)))
        tracker.step(utterance, Timeline())
    tracker.advance(math.inf)
    assert tracker.exchanges == exchanges_of(utterances) != []
    used = [each for exchange in tracker.exchanges for each in exchange.adult + exchange.child]
    assert all(first.id < second.id for first, second in pairwise(used))
    for exchange in tracker.exchanges:
        assert ({each.role for each in exchange.adult}, {each.role for each in exchange.child}) == (
            {"adult"},
            {"child"},
        )
        assert all(b.start_s - a.end_s < SILENCE_S for a, b in pairwise(exchange.adult + exchange.child))
    worded = [each for each in utterances if each.text and each.role != "other"]
    replies = [(a, b) for a, b in pairwise(worded) if (a.role, b.role) == ("adult", "child")]
    assert len(tracker.exchanges) == sum(b.start_s - a.end_s < SILENCE_S for a, b in replies)


@pytest.mark.parametrize("seed", range(20))
def test_a_revised_tracker_equals_a_new_one(talk, seed, monkeypatch):
    monkeypatch.setattr(tracker_module, "_SAVE_EVERY", 5)
    chance = random.Random(seed)
    utterances, marked = conversation(talk, chance, 40), []
    tracker = tracked(utterances, Timeline())
    for _ in range(8):
        at = chance.randrange(len(utterances))
        start_s = utterances[at].start_s
        match chance.randrange(5):
            case 0:
                del utterances[at : at + chance.choice((1, 1, 9))]
            case 1:
                marked.append(Marked(kind="activity", text=chance.choice(("Play", "Story")), start_s=start_s))
            case 2:
                marked.append(Marked(kind="excluded", text="", start_s=start_s, end_s=start_s + 15))
            case _:
                changes = {"role": chance.choice(("child", "adult")), "text": chance.choice(TEXTS[1:])}
                utterances[at] = utterances[at].model_copy(update=changes | {"kind": "speech"})
        tracker.revise(utterances, Timeline(marked), math.inf)
        assert outcome(tracker) == outcome(tracked(utterances, Timeline(marked)))


def test_a_late_revision_steps_only_the_last_utterances(talk, monkeypatch):
    utterances = conversation(talk, random.Random(0), 950)
    tracker, stepped = tracked(utterances, Timeline()), []
    monkeypatch.setattr(Tally, "step", lambda self, utterance, turn, language: stepped.append(utterance))
    tracker.revise(utterances[:-1], Timeline(), math.inf)
    assert len(stepped) == 49


def test_activities_get_their_own_measures_and_nothing_bridges_a_span_left_out(talk):
    utterances = talk(
        ("adult", "Shall we play?", 0, 1),
        ("child", "Yes please.", 2, 3),
        ("adult", "Ready?", 4, 5),
        ("adult", "Hold on, the door.", 5.5, 6),
        ("child", "Once there was a fox.", 7, 8),
    )
    marks = [
        Marked(kind="activity", text="Play", start_s=0),
        Marked(kind="excluded", text="A knock", start_s=5.2, end_s=6.2),
        Marked(kind="activity", text="Story", start_s=6.5),
    ]
    tracker = tracked(utterances, Timeline(marks))
    whole, play, story = tracker.measures([None, "Play", "Story"])
    assert [each.texts for each in tracker.exchanges] == [("Shall we play?", "Yes please.")]
    assert (whole.adult["words"]["value"], whole.both["conversational_turns"]["value"]) == (4, 1)
    assert (play.child["words"]["value"], story.child["words"]["value"]) == (2, 5)
    assert story.child == measures_of(utterances[-1:]).child | {"initiations": {"value": 0, "n": 1}}


@pytest.mark.parametrize(
    "between",
    [
        [Paused(at_s=2), Paused(paused=False, at_s=59)],
        [Gap(start_s=2, end_s=59)],
        [Redacted(start_s=2, end_s=59)],
        [Marked(id=1, kind="excluded", text="Break", start_s=2, end_s=59)],
    ],
    ids=lambda events: events[0].type,
)
def test_what_was_not_heard_is_not_taken_for_silence(talk, between):
    utterances = talk(("adult", "Who is that?", 0, 1), ("child", "My aunt.", 60, 61))

    def read(events):
        (found,) = tracked(utterances, SessionState(events).timeline).measures([None])
        return found.adult["unanswered"], found.child["initiations"]["value"]

    assert read([]) == ({"value": 1, "n": 1}, 1)
    assert read(between) == ({"value": None, "n": 0}, 0)


def test_a_reply_that_happens_to_begin_an_activity_is_no_initiation(talk):
    utterances = talk(("adult", "Ready?", 0, 1), ("child", "Yes.", 2, 3), ("child", "Look.", 20, 21))
    marks = [Marked(kind="activity", text=name, start_s=at_s) for name, at_s in (("Play", 1.5), ("Story", 10))]
    found = tracked(utterances, Timeline(marks)).measures([None, "Play", "Story"])
    assert [each.child["initiations"]["value"] for each in found] == [1, 0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_the_measures_count_the_very_exchanges_that_the_estimates_read(talk, seed):
    chance = random.Random(seed)
    utterances = [
        each.model_copy(update={"text": "Um."}) if each.text and chance.random() < 0.2 else each
        for each in conversation(talk, chance, 80)
    ]
    left_out = Marked(kind="excluded", text="", start_s=(at_s := chance.uniform(0, 200)), end_s=at_s + 8)
    tracker = tracked(utterances, Timeline([left_out], [chance.uniform(0, 300) for _ in range(5)]))
    assert next(tracker.measures([None])).both["runs"]["n"] == len(tracker.exchanges) > 0


def test_a_turn_ends_at_a_long_silence_and_an_exchange_at_a_pause(talk):
    monologue = talk(*(("child", "A red train.", at_s, at_s + 1) for at_s in (0, 5, 20, 40, 60, 80)))
    assert measures_of(monologue).child["words_per_turn"] == {"value": 3.6, "n": 5}
    asked = talk(("adult", "Who is that?", 0, 1), ("child", "My aunt.", 5, 6))
    assert [len(tracked(asked, Timeline([], unheard_s)).exchanges) for unheard_s in ([], [2])] == [1, 0]
