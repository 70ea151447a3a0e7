"""The roles, measures and estimates of one session agree with each other."""

from dataclasses import replace

from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.events.capture import SessionStarted
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log


def estimated(utterances, score):
    log = Log()
    for event in (SessionStarted(source="transcript", name="", facts=Facts(age=13)), *utterances):
        log.append(event)
    analysis = Analysis(log, Evidence())
    analysis.use_models(replace(score, card=score.card.model_copy(update={"rests_on": "balance"})))  # As in 0.1.0.
    analysis.finish()
    return log.state


def test_the_estimate_quotes_the_words_that_the_measures_count(talk, models):
    retraced = ("child", "um I I I went um I went home", None, None, {"tokens": ("I", "went", "home")})
    state = estimated(talk(*[("adult", "Uh, where did you go next?"), retraced] * 10), models.score)
    measures = state.measures[None]
    assert (measures.child["words"]["value"], measures.adult["words"]["value"]) == (30, 50)
    assert state.estimates.latest.rests_on == (
        "The balance of talk: the child said 38% of the words, 3.0 a turn to the adult's 5.0."
    )
    assert state.estimates.latest.exchanges == measures.both["runs"]["n"] == 10


def test_the_estimate_says_how_many_words_lie_outside_the_exchanges(talk, models):
    opening = ("child", "trains " * 20)
    state = estimated(
        talk(opening, *[("adult", "Where did you go next?"), ("child", "I went home.")] * 10), models.score
    )
    assert "the child said 50% of the words" in state.estimates.latest.rests_on
    assert "reach the model: 30 of the child's 50, and 50 of the adult's 50" in state.estimates.latest.rests_on
