"""What a coder would want to hear again: each kind's name and definition, and how it is found from the acts."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from asd_stream.streamer.conversation.measures import RUN
from asd_stream.streamer.conversation.turns import Exchange
from asd_stream.streamer.events.acts import TaggedExchange
from asd_stream.streamer.events.measures import Reading

_LONG_TURN = 50  # Words.


@dataclass(frozen=True)
class Observation:
    """How one kind is named and defined. One that counts `runs` has consecutive exchanges for each example."""

    name: str
    label: str
    sample: str
    """What its n counts."""
    definition: str
    runs: bool = False


# fmt: off
OBSERVATIONS = (
    Observation("questions", "Asks a question", "turns",
                "Turns that hold a question of any kind, with or without a question mark. An echo is not one."),
    Observation("asks_back", "Asks about the examiner", "turns",
                "Turns that ask about the examiner's life, views or feelings."),
    Observation("contributions", "Adds something unasked", "turns",
                "Turns that bear on what was said, and go beyond what was asked."),
    Observation("initiatives", "Takes the initiative", "turns",
                "Turns that ask a question or add something unasked."),
    Observation("experiences", "Tells of own experience", "turns",
                "Turns that tell of the child's own experience or feelings."),
    Observation("replies_to_comments", "Takes up a comment", "comments",
                "The examiner's turns with no question whose reply bears on them, and is more than minimal."),
    Observation("replies_to_questions", "Takes up a question", "questions",
                "The examiner's turns with a question whose reply bears on them, and is more than minimal."),
    Observation("minimal_replies", "Minimal reply", "turns",
                "Turns that are a yes, a no, or a bare word or two."),
    Observation("echoes", "Echoes", "turns",
                "Turns that repeat all or part of the examiner's, with nothing of their own."),
    Observation("own_topic", "Keeps to own topic", "turns",
                "Turns that go on with a topic of the child's own in place of the examiner's."),
    Observation("monologues", "Monologues", "turns",
                "Stretches of two or more turns on the child's own topic, and single turns of 50 words or more.", True),
    Observation("reciprocal_runs", "Back-and-forth of 4+", "turns",
                "Stretches of four or more exchanges in which each reply bears on the examiner's turn, and is more "
                "than minimal.", True),
    Observation("longest_reciprocal_run", "Longest back-and-forth", "turns",
                "The most consecutive exchanges in which each reply bears on the examiner's turn, and is more than "
                "minimal.", True),
)
# fmt: on

_Acts = Set[str]


def _takes_up(acts: _Acts) -> bool:
    return "relevant" in acts and not acts & {"minimal", "echo"}


def _asks(acts: _Acts) -> bool:
    return bool(acts & {"question", "asks_back"}) and "echo" not in acts


def _adds(acts: _Acts) -> bool:
    return "adds" in acts and _takes_up(acts)


def _own_topic(acts: _Acts) -> bool:
    return "own_topic" in acts and "relevant" not in acts


_BY_TURN: dict[str, Callable[[_Acts], bool]] = {
    "questions": _asks,
    "asks_back": lambda acts: "asks_back" in acts and _asks(acts),
    "contributions": _adds,
    "initiatives": lambda acts: _asks(acts) or _adds(acts),
    "experiences": lambda acts: "experience" in acts,
    "replies_to_comments": lambda acts: "prompt" not in acts and _takes_up(acts),
    "replies_to_questions": lambda acts: "prompt" in acts and _takes_up(acts),
    "minimal_replies": lambda acts: "minimal" in acts and "echo" not in acts,
    "echoes": lambda acts: "echo" in acts,
    "own_topic": _own_topic,
}


@dataclass(frozen=True)
class Observed:
    """One exchange, as far as it can be judged without those after it."""

    tagged: TaggedExchange
    prompted: bool
    taken_up: bool


def observed(exchange: Exchange, acts: _Acts) -> Observed:
    tagged = TaggedExchange(
        utterances=tuple(each.id for each in exchange.adult + exchange.child),
        child_words=exchange.word_counts[1],
        shows=tuple(name for name, holds in _BY_TURN.items() if holds(acts)),
    )
    return Observed(tagged, "prompt" in acts, _takes_up(acts))


def observations_of(exchanges: Sequence[Observed]) -> tuple[list[TaggedExchange], dict[str, Reading]]:
    """Each exchange with all that it shows, and the count of each observation."""
    tagged = [each.tagged for each in exchanges]
    reciprocal = list(_runs([each.taken_up for each in exchanges]))
    long = [each.child_words >= _LONG_TURN for each in tagged]
    lecturing = _runs([is_long or "own_topic" in each.shows for each, is_long in zip(tagged, long, strict=True)])
    longest = max(reciprocal, key=len, default=range(0))
    runs = {
        "monologues": [run for run in lecturing if len(run) > 1 or long[run[0]]],
        "reciprocal_runs": [run for run in reciprocal if len(run) >= RUN],
        "longest_reciprocal_run": [longest],
    }
    values = {name: sum(name in each.shows for each in tagged) for name in _BY_TURN}
    values |= {name: len(found) for name, found in runs.items()} | {"longest_reciprocal_run": len(longest)}
    for name, found in runs.items():
        for at in (at for run in found for at in run):
            tagged[at] = tagged[at].model_copy(update={"shows": (*tagged[at].shows, name)})
    questions = sum(each.prompted for each in exchanges)
    samples = {"turns": len(tagged), "questions": questions, "comments": len(tagged) - questions}
    return tagged, {each.name: {"value": values[each.name], "n": samples[each.sample]} for each in OBSERVATIONS}


def examples_of(observation: Observation, exchanges: Sequence[TaggedExchange]) -> list[Sequence[TaggedExchange]]:
    """In the order spoken or, for runs, with the child's longest first."""
    shown = [observation.name in each.shows for each in exchanges]
    if not observation.runs:
        return [[each] for each, shows in zip(exchanges, shown, strict=True) if shows]
    runs = [exchanges[run.start : run.stop] for run in _runs(shown)]
    return sorted(runs, key=lambda run: -sum(each.child_words for each in run))


def _runs(flags: Sequence[bool]) -> Iterator[range]:
    for flag, group in groupby(range(len(flags)), flags.__getitem__):
        if flag and (places := list(group)):
            yield range(places[0], places[-1] + 1)
