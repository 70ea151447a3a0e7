from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pytest

from asd_stream.models.score.card import Scope
from asd_stream.offline.recipes.garbling import garbled, unpunctuated, words_in
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Roles, Utterance
from asd_stream.streamer.loading import load_score
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.storage.evidence import Evidence

TEEN = Facts(age=13)
# The examiner's turn, an apt reply, and a lecture. Only the last two are about relationships.
SCRIPT = [
    (
        "How did you get here today?",
        "On my bike. I got a puncture last week, so I had to mend it first.",
        "Diesel trains have an engine that drives a generator.",
    ),
    (
        "I had soup for lunch.",
        "I love soup, especially when it's cold out. What kind did you have?",
        "The fastest diesel train reached a hundred and forty eight miles an hour.",
    ),
    (
        "Which lesson do you like best?",
        "Art, because we get to use clay. I made a bowl for my gran.",
        "Electric trains take their power from overhead wires.",
    ),
    (
        "It has been raining all week.",
        "I know, our match was cancelled and I was really fed up.",
        "Some trains tilt so that they can take the curves faster.",
    ),
    (
        "Do you have any pets?",
        "A rabbit called Toffee. He chews everything. Have you got any?",
        "Freight trains can have more than fifty wagons.",
    ),
    (
        "I never learnt to cook.",
        "I could show you pancakes. I make them every Sunday.",
        "Steam trains had to stop to take on water.",
    ),
    (
        "What makes somebody a good friend?",
        "They listen when you're upset, and you do the same for them.",
        "The signals tell the train driver when the line is clear.",
    ),
    (
        "Do you ever fall out with your friends?",
        "Sometimes. I said sorry to Sam, because I could see I had hurt him.",
        "Sleeper trains have beds in the carriages.",
    ),
]
ADULT, GOOD, LECTURE = zip(*SCRIPT, strict=True)


@pytest.fixture(scope="module")
def bundled():
    return load_score("bundled", 2)


@pytest.fixture(scope="module")
def evidence():
    return Evidence()


def talk(adult=ADULT, child=GOOD, count=24):
    texts = [text for pair in islice(cycle(zip(adult, child, strict=True)), count) for text in pair]
    return exchanges_of(
        [
            Utterance(
                id=at, role=("adult", "child")[at % 2], role_confidence=1, text=text, start_s=5 * at, end_s=5 * at + 4
            )
            for at, text in enumerate(texts)
        ]
    )


def heard(model, exchanges, evidence=None):
    estimator = Estimator(model, evidence or Evidence())
    estimator.follow(exchanges)
    return estimator


def expected(estimator):
    items = estimator.estimate(TEEN, None, final=True).items
    return np.array([items[name].expected for name in ("OINF", "CONV", "ARSC")])


def roles(**changes):
    return Roles(**{"voices": 2, "confidence": 0.99, "in_doubt": False, "rests_on": ()} | changes)


def with_card(model, **changes):
    return replace(model, card=model.card.model_copy(update=changes))


@pytest.mark.parametrize(
    ("child", "observation"),
    [
        (LECTURE, "own_topic"),
        (ADULT, "echoes"),
        (["Yeah.", "Dunno."] * 4, "minimal_replies"),
        (GOOD[3:] + GOOD[:3], None),
    ],
    ids=["lecture", "echo", "minimal", "unrelated"],
)
def test_a_child_who_does_not_take_up_what_is_said_gets_higher_codes(bundled, evidence, child, observation):
    good, other = heard(bundled, talk(), evidence), heard(bundled, talk(child=child), evidence)
    assert (expected(other) - expected(good)).min() >= (0.4 if observation else 0.2)
    if observation:
        assert [each.observations()[1][observation]["value"] >= 18 for each in (good, other)] == [False, True]


@pytest.mark.parametrize("child", [GOOD, LECTURE])
def test_a_wordier_examiner_and_word_errors_hardly_move_an_item(bundled, evidence, child):
    wordier = [f"Right, let me see now, there is no hurry at all. {turn}" for turn in ADULT]
    vocabulary, random = words_in(" ".join(ADULT + GOOD + LECTURE)), np.random.default_rng(0)
    misheard = [[garbled(turn, 0.2, vocabulary, random) for turn in side * 3] for side in (ADULT, child)]
    plain = expected(heard(bundled, talk(ADULT, child), evidence))
    for changed in ((wordier, child), misheard, [[*map(unpunctuated, side)] for side in (ADULT, child)]):
        assert np.abs(expected(heard(bundled, talk(*changed), evidence)) - plain).max() <= 0.2


def test_no_output_gives_an_interval_of_one_code(bundled):
    for calibration in bundled.card.calibrations.values():
        assert calibration.probabilities(np.linspace(-9, 9, 999), 10**6).max() < 0.8


def test_insight_waits_for_talk_about_relationships(bundled, evidence):
    without = heard(bundled, talk(ADULT[:6], GOOD[:6], 12), evidence).estimate(TEEN, None, final=True)
    assert (list(without.items), list(without.withheld_items)) == (["OINF", "CONV", "ARSC"], ["INS"])
    later = heard(bundled, talk(ADULT[:6] * 2 + ADULT[6:], GOOD[:6] * 2 + GOOD[6:], 14), evidence)
    assert ["INS" in point.items for point in later.course().points] == [False] * 6 + [True]


def test_the_estimate_is_the_same_whether_exchanges_come_singly_or_together(bundled, evidence):
    exchanges, singly = talk(count=12), Estimator(bundled, evidence)
    for count in range(1, 13):
        singly.follow(exchanges[:count])
    together = heard(bundled, exchanges, evidence)
    assert expected(singly) == pytest.approx(expected(together), abs=0.002)
    assert singly.observations() == together.observations()


def test_an_estimate_says_what_it_rests_on(bundled, evidence):
    estimator = heard(bundled, talk(child=ADULT), evidence)
    live, final = (estimator.estimate(TEEN, roles(), final=final) for final in (False, True))
    assert (live.status, final.status, live.items) == ("provisional", "final", final.items)
    assert "Echoes: 24." in final.rests_on
    assert "not validated on clinical sessions" in final.basis and "cannot screen" in final.basis
    assert "not a diagnosis" in final.notice
    assert [len(item.probabilities) for item in final.items.values()] == [3, 4, 4, 4]
    assert all(sum(item.probabilities) == pytest.approx(1) for item in final.items.values())


@pytest.mark.parametrize(
    ("count", "facts", "given", "reason"),
    [
        (0, TEEN, None, "needs 8 exchanges"),
        (7, TEEN, roles(), "needs 8 exchanges"),
        (8, TEEN, roles(voices=1), "one voice"),
        (8, TEEN, roles(in_doubt=True), "in doubt"),
        (8, Facts(age=13, ignore_scope=True), roles(in_doubt=True), "in doubt"),
        (8, Facts(age=8.99), roles(voice_age=20), "is 8.99, and this model is for ages 9 and over"),
        (8, Facts(age=13, module="Module 2"), roles(), "fluent"),
        (8, Facts(age=13, module="T"), roles(), "fluent"),
        (8, Facts(), None, "age is not known"),
        (8, Facts(), roles(voice_age=20), "age is not known"),
    ],
)
def test_withheld_with_a_reason_and_no_numbers(bundled, evidence, count, facts, given, reason):
    estimate = heard(bundled, talk(count=count), evidence).estimate(facts, given, final=True)
    assert (estimate.status, estimate.items, estimate.rests_on) == ("withheld", {}, None)
    assert reason in estimate.reason
    assert estimate.needs_age == (facts.age is None)


@pytest.mark.parametrize(
    ("facts", "given"),
    [(Facts(age=9), None), (Facts(age=30, module="ADOS-2 module 4"), None)],
)
def test_shown_within_scope(bundled, evidence, facts, given):
    estimate = heard(bundled, talk(count=8), evidence).estimate(facts, given, final=True)
    assert (estimate.status, estimate.out_of_scope, estimate.needs_age) == ("final", False, False)


@pytest.mark.parametrize("age", [4, None])
def test_the_research_option_overrides_the_scope_and_marks_the_basis(bundled, evidence, age):
    estimate = heard(bundled, talk(), evidence).estimate(Facts(age=age, ignore_scope=True), None, final=True)
    assert estimate.items
    assert estimate.out_of_scope
    assert estimate.basis.startswith("FOR RESEARCH ONLY")


@pytest.mark.parametrize(
    ("scope", "facts", "reason"),
    [
        (Scope(youngest=6, under=13), TEEN, "for ages 6 to 12"),
        (Scope(youngest=6, under=30), Facts(), "age is not known"),
        (Scope(languages=("zh",)), TEEN, "in 'en'"),
        (Scope(needs_audio=True), TEEN, "trained with audio"),
    ],
)
def test_a_sites_scope(bundled, scope, facts, reason):
    estimator = heard(with_card(bundled, scope=scope), talk(count=8))
    assert reason in estimator.estimate(facts, roles(voice_age=20), final=True, language="en").reason


def test_a_sites_model_leaves_out_its_withheld_items(bundled):
    estimate = heard(with_card(bundled, withheld_items={"INS": "Chance."}), talk()).estimate(TEEN, None, final=True)
    assert list(estimate.items) == ["OINF", "CONV", "ARSC"]
    assert estimate.withheld_items == {"INS": "Chance."}
