from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pytest
import soxr

from asd_stream.models.acoustics import describe
from asd_stream.models.score.card import Scope
from asd_stream.offline.recipes.score_model import LEAST_SPREAD, TABLE_1, spread_of, turn_lengths
from asd_stream.streamer.conversation.tracker import measures_of
from asd_stream.streamer.conversation.turns import exchanges_of
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Roles, Utterance
from asd_stream.streamer.loading import load_score
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.storage.evidence import Evidence

TEEN = Facts(age=13)
TOPICS = {
    "school": "we had a long lesson about rivers and then the teacher let us draw a map of our town",
    "trouble": "nobody likes me and I hate being alone so I shout and cry until they go away again",
    "mandarin": "我 昨天 和 朋友 去 了 公园 我们 喜欢 学校 老师 说 明天 可以 回家 吃饭",
}


@pytest.fixture(scope="module")
def bundled():
    return load_score("bundled", 2)


@pytest.fixture(scope="module")
def evidence():
    return Evidence()


@pytest.fixture(scope="module")
def voices(demo_audio, demo_script):
    """Descriptors of the adult and the child, as recorded and changed."""
    lines = [
        max((line for line in demo_script if line["role"] == role), key=lambda line: len(line["text"]))
        for role in ("adult", "child")
    ]
    adult, child = (demo_audio[int(line["start_s"] * 16_000) : int(line["end_s"] * 16_000)] for line in lines)
    pairs = {
        "recorded": (adult, child),
        "swapped": (child, adult),
        "higher": (adult, soxr.resample(child, 16_000, 11_000)),
        "quiet": (adult / 20, child / 20),
        "quiet child": (adult, child / 20),
    }
    return {name: [*map(describe, pair)] for name, pair in pairs.items()} | {"none": None}


def talk(adult=12, child=10, count=24, topic="school", timed=True):
    """Exchanges whose turns are about so many words long."""
    utterances = []
    for id_ in range(2 * count):
        length = max(1, round((adult, child)[id_ % 2] * (1, 0.5, 1.5)[id_ // 2 % 3]))
        words = islice(cycle(TOPICS[topic].split()), id_ % 6, id_ % 6 + length)
        times = {"start_s": 5.0 * id_, "end_s": 5.0 * id_ + 4} if timed else {"start_s": None, "end_s": None}
        text = ("" if topic == "mandarin" else " ").join(words)
        utterances.append(Utterance(id=id_, role=("adult", "child")[id_ % 2], role_confidence=1, text=text, **times))
    return exchanges_of(utterances)


def heard(model, exchanges, frames=None, evidence=None):
    evidence = evidence or Evidence()
    for exchange in exchanges if frames else ():
        for (utterance,), rows in zip((exchange.adult, exchange.child), frames, strict=True):
            evidence.put_descriptors(utterance.id, rows[utterance.id :])
    estimator = Estimator(model, evidence)
    estimator.follow(exchanges)
    return estimator


def expected(estimator):
    return np.array([item.expected for item in estimator.estimate(TEEN, None, final=True).items.values()])


def roles(**changes):
    return Roles(**{"voices": 2, "confidence": 0.99, "in_doubt": False, "rests_on": ()} | changes)


def with_card(model, **changes):
    return replace(model, card=model.card.model_copy(update=changes))


@pytest.mark.parametrize("lengths", [(8, 16), (12, 10), (18, 5)])
def test_voices_topic_language_and_loudness_move_no_item(bundled, voices, evidence, lengths):
    found = [expected(heard(bundled, talk(*lengths), frames, evidence)) for frames in voices.values() if frames]
    found.append(expected(heard(bundled, talk(*lengths, timed=False))))
    for topic in TOPICS:
        exchanges = talk(*lengths, topic=topic)
        assert [each.word_counts for each in exchanges] == [each.word_counts for each in talk(*lengths)]
        found.append(expected(heard(bundled, exchanges, voices["recorded"], evidence)))
    assert np.ptp(found, axis=0).max() <= 0.15


def test_reversing_the_balance_moves_every_item_as_table_3_says(bundled):
    talkative, quiet = (expected(heard(bundled, talk(*lengths))) for lengths in ((5, 18), (18, 5)))
    assert (quiet - talkative > 0.3).all()


def test_the_balance_counts_for_more_than_the_number_of_words(bundled):
    assert np.abs(expected(heard(bundled, talk(8, 6))) - expected(heard(bundled, talk(16, 12)))).max() <= 0.15


def test_the_bundled_model_is_hardly_surer_than_the_base_rates(bundled, evidence):
    severities = np.quantile(np.random.default_rng(0).normal(size=9999), np.arange(0.05, 1, 0.1))
    estimates = [
        heard(bundled, talk(*turn_lengths(each), 90), None, evidence).estimate(TEEN, None, final=True)
        for each in severities
    ]
    for item, counts in TABLE_1.items():
        spreads = spread_of(np.array([estimate.items[item].probabilities for estimate in estimates]))
        assert LEAST_SPREAD <= spreads.mean() / spread_of(np.array(counts) / sum(counts)) < 1


def test_an_estimate_says_what_it_rests_on(bundled):
    estimator = heard(bundled, exchanges := talk(18, 6))
    measures = measures_of([each for exchange in exchanges for each in exchange.adult + exchange.child])
    live, final = (estimator.estimate(TEEN, roles(), final=final, measures=measures) for final in (False, True))
    assert (live.status, final.status) == ("provisional", "final")
    assert live.items == final.items
    assert "25% of the words, 6.0 a turn to the adult's 18.0" in final.rests_on
    assert "not validated on clinical sessions" in final.basis
    assert "not a diagnosis" in final.notice
    assert {name: len(item.probabilities) for name, item in final.items.items()} == {
        "OINF": 3,
        "CONV": 4,
        "INS": 4,
        "ARSC": 4,
    }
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
        (8, Facts(), roles(voice_age=11), "age is not known"),
    ],
)
def test_withheld_with_a_reason_and_no_numbers(bundled, evidence, count, facts, given, reason):
    estimate = heard(bundled, talk(count=count), None, evidence).estimate(facts, given, final=True)
    assert (estimate.status, estimate.items, estimate.rests_on) == ("withheld", {}, None)
    assert reason in estimate.reason
    assert estimate.needs_age == (facts.age is None)


@pytest.mark.parametrize(
    ("facts", "given"),
    [(Facts(age=9), None), (Facts(), roles(voice_age=19.5)), (Facts(age=30, module="ADOS-2 module 4"), None)],
)
def test_shown_within_scope(bundled, evidence, facts, given):
    estimate = heard(bundled, talk(count=8), None, evidence).estimate(facts, given, final=True)
    assert (estimate.status, estimate.out_of_scope, estimate.needs_age) == ("final", False, False)


@pytest.mark.parametrize("age", [4, None])
def test_the_research_option_overrides_the_scope_and_marks_the_basis(bundled, evidence, age):
    estimate = heard(bundled, talk(), None, evidence).estimate(Facts(age=age, ignore_scope=True), None, final=True)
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
