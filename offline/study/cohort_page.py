"""`cohort.html`: a study's sessions side by side, on one self-contained page."""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from matplotlib.ticker import MaxNLocator

from asd_stream.models.score.calibration import ITEMS
from asd_stream.offline.study.columns import words_by
from asd_stream.offline.study.entries import FLAGS, Entry
from asd_stream.streamer.conversation.measures import MEASURES, Measure
from asd_stream.streamer.events.estimates import NOTICE

_BY_AGE = ("talk_share", "words_per_turn", "mlu_words", "mattr_50")
_LISTED = ("utterances", "talk_share", "words_per_turn", "mlu_words", "latency_s")
_GOLDEN = 0.618034  # Stepping by the golden ratio spreads any number of dots evenly across a strip.


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, values: Sequence[float]) -> "Axis":
        low, high = min(values), max(values)
        low, high = (low, high) if low < high else (min(0, low), max(1, high))
        whole = all(value == int(value) for value in values)
        return cls([round(float(tick), 6) for tick in MaxNLocator(4, integer=whole).tick_values(low, high)])

    def at(self, value: float, first: float, last: float) -> float:
        """Where a value lies on an axis drawn from `first` to `last`."""
        return round(first + (last - first) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)


@dataclass(frozen=True)
class Dot:
    entry: Entry
    value: float
    across: float
    """From 0 to 1 in a strip, or the age in a plot by age."""


@dataclass(frozen=True)
class Strip:
    side: str
    dots: list[Dot]

    @property
    def median(self) -> float:
        return statistics.median(dot.value for dot in self.dots)


def render_cohort(name: str, entries: Sequence[Entry], failures: Mapping[str, str]) -> str:
    loader = ChoiceLoader([PackageLoader(__package__, "."), PackageLoader("asd_stream.streamer.web", "dashboard")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    measures = {measure.name: measure for measure in MEASURES}
    withheld: dict[str, list[Entry]] = {}
    for entry in entries:
        if not entry.estimate["items"]:
            withheld.setdefault(entry.estimate["reason"], []).append(entry)
    return pages.get_template("cohort.html").render(
        name=name,
        entries=entries,
        failures=failures,
        participants=len({entry.summary["participant"] for entry in entries} - {None}),
        hours=sum(entry.summary["duration_s"] or 0 for entry in entries) / 3600,
        flagged=[(flag, raised) for flag in FLAGS if (raised := [each for each in entries if flag.raised(each)])],
        mixtures=_mixtures(entries),
        measures=[(measure, *plot) for measure in MEASURES if (plot := _measure_plot(measure, entries))],
        by_age=[(measures[each], *dots) for each in _BY_AGE if (dots := _age_plot(each, entries))],
        items=[
            (item, Axis([*codes]), strip) for item, codes in ITEMS.items() if (strip := _item_strip(item, entries)).dots
        ],
        bases=dict.fromkeys(entry.estimate["basis"] for entry in entries if entry.estimate["items"]),
        withheld=withheld,
        listed=[measures[each] for each in _LISTED if any(entry.reading("child", each) for entry in entries)],
        notice=NOTICE,
        words_by=words_by,
    )


def _strip(side: str, entries: Sequence[Entry], value_of: Callable[[Entry], float | None]) -> Strip:
    found = sorted(((value, entry) for entry in entries if (value := value_of(entry)) is not None), key=lambda x: x[0])
    return Strip(side, [Dot(entry, value, (0.5 + rank * _GOLDEN) % 1) for rank, (value, entry) in enumerate(found)])


def _measure_plot(measure: Measure, entries: Sequence[Entry]) -> tuple[Axis, list[Strip]] | None:
    strips = [_strip(side, entries, partial(Entry.reading, side=side, measure=measure.name)) for side in measure.sides]
    values = [dot.value for strip in strips for dot in strip.dots]
    return (Axis.over(values), [strip for strip in strips if strip.dots]) if values else None


def _age_plot(measure: str, entries: Sequence[Entry]) -> tuple[Axis, Axis, list[Dot]] | None:
    dots = [
        Dot(entry, value, entry.summary["age"])
        for entry in entries
        if entry.summary["age"] and (value := entry.reading("child", measure)) is not None
    ]
    if len({dot.across for dot in dots}) < 3:
        return None
    return Axis.over([dot.across for dot in dots]), Axis.over([dot.value for dot in dots]), dots


def _item_strip(item: str, entries: Sequence[Entry]) -> Strip:
    return _strip("child", entries, lambda entry: entry.estimate["items"].get(item, {}).get("expected"))


def _mixtures(entries: Sequence[Entry]) -> list[str]:
    """The ways in which these sessions were not analysed alike."""
    ways: dict[str, Callable[[Entry], object]] = {
        "who wrote the words": words_by,
        "language": lambda entry: entry.summary["language"],
        "speech model": lambda entry: entry.model("asr", "name"),
        "score model": lambda entry: entry.model("score", "revision"),
    }
    counted = {what: Counter(filter(None, map(value_of, entries))) for what, value_of in ways.items()}
    return [
        f"{what} ({', '.join(f'{value}: {count}' for value, count in counts.most_common())})"
        for what, counts in counted.items()
        if len(counts) > 1
    ]
