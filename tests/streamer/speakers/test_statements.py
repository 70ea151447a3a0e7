"""A person's word about the roles lasts, and nothing else renames a voice once a session has ended."""

import random
from contextlib import suppress

import pytest

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.commands import (
    Deleted,
    Marked,
    Merged,
    Redacted,
    RoleCorrected,
    RolesSwapped,
    Split,
    Undone,
    Unmarked,
    VoiceNamed,
    WordsEdited,
)

MISLEADING, TOSS_UP = (19, 8, 20), (15, 15.5, 20)  # How old the child, the adult and a parent sound.
CHANNELS = {"channels": ["child", "adult"]}
EDITS = [Deleted(id=1), Split(id=1, at=3), Merged(id=1), Redacted(start_s=0, end_s=1)]
LATER = [WordsEdited(id=9, text="Later."), Marked(kind="excluded", text="", start_s=30, end_s=36), Undone()]


def roles_at(talk):
    """By the time at which each line starts."""
    return {each.start_s: each.role for each in talk.state.utterances}


def truth(talk):
    """Each line's role, were it that of whoever spoke as it began."""
    names = {"c": "child", "a": "adult", "o": "other"}
    return {start_s: names[talk.spoken[int(start_s // 3)]] for start_s in roles_at(talk)}


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.type)
@pytest.mark.parametrize("facts", [{"first_speaker": "adult"}, {}, {"channels": ["adult", "child"]}], ids=str)
def test_a_statement_outlasts_the_line_that_it_was_made_on(session, facts, edit):
    talk = session(ages=MISLEADING, **facts).say("ac" * 10).end()
    if "first_speaker" not in facts:
        assert talk.labels == "ca" * 10
        talk.obey(VoiceNamed(id=1, role="adult"))
    talk.obey(edit).reopen().obey(*LATER)
    assert roles_at(talk) == truth(talk)
    assert not talk.roles.in_doubt


@pytest.mark.parametrize("edit", EDITS[:3], ids=lambda edit: edit.type)
@pytest.mark.parametrize("said", [[], [VoiceNamed(id=1, role="adult")]], ids=["first speaker", "named"])
def test_it_does_so_while_the_session_runs_too(session, said, edit):
    talk = session(ages=MISLEADING, first_speaker=None if said else "adult").say("ac" * 4)
    talk.obey(*said, edit).say("ac" * 6).end()
    assert roles_at(talk) == truth(talk)


@pytest.mark.parametrize("ended", [False, True])
def test_typed_question_marks_are_no_evidence(session, ended):
    talk = session(ages=TOSS_UP).say("ac" * 10)
    (talk.end() if ended else talk).obey(*(WordsEdited(id=id_, text="Why?") for id_ in range(2, 21, 2)))
    assert (talk if ended else talk.end()).labels == "ac" * 10


def test_merging_two_peoples_lines_and_parting_them_again_changes_no_other_line(session):
    talk = session(ages=TOSS_UP).say("ac" * 10).end()
    for at in (0, 2, 4):
        talk.obey(Merged(id=talk.state.utterances[at].id))
        talk.obey(Split(id=talk.state.utterances[at].id, at=11))
        talk.obey(RoleCorrected(id=talk.state.utterances[at + 1].id, role="child"))
    assert talk.labels == "ac" * 10


def test_corrected_lines_rename_a_doubtful_voice_and_merging_them_does_not_take_it_back(session):
    talk = session(ages=(15.5, 15, 20)).say("aacc" * 5).end()
    assert talk.labels == "ccaa" * 5
    talk.obey(*(RoleCorrected(id=id_, role=role) for id_, role in enumerate(("adult", "adult", "child"), 1)))
    assert talk.labels == "aacc" * 5
    assert talk.obey(Merged(id=1), *LATER).labels == "acc" + "aacc" * 4


@pytest.mark.parametrize("facts", [{}, CHANNELS], ids=str)
@pytest.mark.parametrize("ended", [False, True])
def test_a_swap_leaves_the_lines_that_a_person_put_right(session, facts, ended):
    talk = session(**facts).say("ac" * 20)
    (talk.end() if ended else talk).obey(RoleCorrected(id=1, role="child"), RolesSwapped())
    assert talk.labels == "ca" * 20
    assert talk.obey(Undone()).labels == "cc" + "ac" * 19


@pytest.mark.parametrize("when", ["before", "during", "after"])
def test_a_parent_interview_that_is_left_out_decides_nothing(session, when):
    talk, left_out = session(ages=(14, 20, 15)), Marked(kind="excluded", text="Parent", start_s=0, end_s=300)
    steps = [lambda: talk.say("ao" * 50), lambda: talk.say("ac" * 10), talk.end]
    steps.insert({"before": 0, "during": 2, "after": 3}[when], lambda: talk.obey(left_out))
    for step in steps:
        step()
    assert talk.labels == "ao" * 50 + "ac" * 10
    assert talk.state.measures[None].child["words"]["value"] == 30


def any_edit(chance, talk):
    """Anything but a statement that a voice has another role than it really has."""
    line = chance.choice(talk.state.utterances)
    start_s = chance.uniform(0, talk.clock_s)
    return chance.choice(
        [
            RoleCorrected(id=line.id, role=truth(talk)[line.start_s]),
            VoiceNamed(id=line.id, role=truth(talk)[line.start_s]),
            WordsEdited(id=line.id, text=chance.choice(["", "Was it big?", "Why? Why not?"])),
            Split(id=line.id, at=3),
            Merged(id=line.id),
            Deleted(id=line.id),
            Marked(kind="activity", text="Play", start_s=start_s),
            Marked(kind="excluded", text="", start_s=start_s, end_s=start_s + chance.choice([4, 20, 200])),
            Unmarked(id=chance.choice([*talk.state.decisions.marks, 0])),
            Redacted(start_s=start_s, end_s=start_s + 1),
            Undone(),
            Undone(),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_no_run_of_corrections_undos_marks_and_redactions_renames_a_voice(session, seed):
    """The audio misleads or says nothing, so only what a person said, or the verdict at the end, holds the roles."""
    chance = random.Random(seed)
    facts, said = chance.choice(
        [
            ({"ages": TOSS_UP}, []),
            ({"ages": MISLEADING, "first_speaker": "adult"}, []),
            ({"ages": MISLEADING, "enrolled": ["adult"]}, []),
            ({"ages": MISLEADING}, [VoiceNamed(id=1, role="adult")]),
            ({"ages": MISLEADING}, [RolesSwapped()]),
            ({"channels": ["adult", "child"]}, [RolesSwapped()]),
            ({"channels": ["adult", "child"]}, [VoiceNamed(id=2, role="child")]),
        ]
    )
    talk = session(seed, **facts).say("ac" + "".join(chance.choices("ac", k=38)))
    talk = talk.obey(*said).end() if chance.random() < 0.5 else talk.end().obey(*said)
    whole = {each.id: each.role for each in talk.state.utterances}
    assert talk.labels == talk.spoken
    for _ in range(40):
        edit = any_edit(chance, talk)
        takes_back_the_word = isinstance(edit, Undone) and len(talk.state.corrections.standing) <= len(said)
        # A part of a merged line has two people's voices, so no one role is true of it.
        if takes_back_the_word or (isinstance(edit, VoiceNamed | RoleCorrected) and edit.id not in whole):
            continue
        with suppress(InputError):
            talk.obey(edit)
        if chance.random() < 0.1:
            talk.reopen()
        assert {each.id: each.role for each in talk.state.utterances if each.id in whole}.items() <= whole.items(), edit
