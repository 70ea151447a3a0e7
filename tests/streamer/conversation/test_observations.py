from asd_stream.streamer.conversation.observations import OBSERVATIONS, examples_of, observations_of, observed
from asd_stream.streamer.conversation.turns import exchanges_of

NAMED = {each.name: each for each in OBSERVATIONS}


def test_a_worked_example(talk):
    turns = [
        ("prompt relevant adds experience", 9),
        ("relevant question asks_back", 4),
        ("prompt relevant", 5),
        ("relevant", 60),
        ("prompt relevant minimal", 1),
        ("prompt echo question", 4),
        ("own_topic", 40),
        ("prompt own_topic question", 30),
    ]
    exchanges = exchanges_of(
        talk(*(line for _, words in turns for line in (("adult", "So"), ("child", "go " * words))))
    )
    tagged, counts = observations_of(
        [observed(each, set(acts.split())) for each, (acts, _) in zip(exchanges, turns, strict=True)]
    )
    assert {name: (each["value"], each["n"]) for name, each in counts.items()} == {
        "questions": (2, 8),
        "asks_back": (1, 8),
        "contributions": (1, 8),
        "initiatives": (3, 8),
        "experiences": (1, 8),
        "replies_to_comments": (2, 3),
        "replies_to_questions": (2, 5),
        "minimal_replies": (1, 8),
        "echoes": (1, 8),
        "own_topic": (2, 8),
        "monologues": (2, 8),
        "reciprocal_runs": (1, 8),
        "longest_reciprocal_run": (4, 8),
    }
    assert [[each.child_words for each in run] for run in examples_of(NAMED["monologues"], tagged)] == [[40, 30], [60]]
    assert [run[0].utterances for run in examples_of(NAMED["echoes"], tagged)] == [(11, 12)]
