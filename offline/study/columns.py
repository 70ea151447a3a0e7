"""The columns of `sessions.csv`. The table and its data dictionary are both made from this one list."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from asd_stream.models.score.calibration import ITEMS, Items
from asd_stream.offline.study.entries import FLAGS, Entry
from asd_stream.offline.tables.writing import Rows, write_xlsx
from asd_stream.streamer.conversation.measures import MEASURES
from asd_stream.streamer.conversation.observations import OBSERVATIONS
from asd_stream.streamer.events.estimates import NOTICE
from asd_stream.streamer.storage.files import write_csv


@dataclass(frozen=True)
class Column:
    """One column of the table: its row in the dictionary, and how to get its value."""

    name: str
    kind: str
    unit: str
    meaning: str
    value: Callable[[Entry], object]
    private: bool = False
    """It may hold a name, a date or a file's name."""


def _told(name: str, kind: str, unit: str, meaning: str) -> Column:
    return Column(name, kind, unit, meaning, lambda entry: entry.summary[name])


def _about() -> Iterator[Column]:
    yield Column("session", "text", "", "The session's name.", lambda entry: entry.name)
    yield _told("participant", "text", "", "The participant's code.")
    yield _told("visit", "text", "", "The participant's visit.")
    yield _told("age", "number", "years", "The participant's age.")
    yield _told("language", "text", "", "The ISO 639 code, as given or as settled from the speech.")
    yield replace(_told("examiner", "text", "", "The examiner, as given."), private=True)
    yield _told("module", "text", "", "The ADOS module, as given.")
    yield Column("files", "text", "", "What it was made from.", lambda entry: entry.info.source, True)
    yield Column(
        "words_by",
        "text",
        "",
        "Who wrote the words: whisper, parakeet or transcriber. Compare like with like.",
        words_by,
    )
    yield _told("duration_s", "number", "s", "The session's length. Blank for a transcript with no times.")
    meanings = " ".join(f"{flag.name}: {flag.meaning}" for flag in FLAGS)
    yield Column(
        "flags",
        "text",
        "",
        f"Reasons to look closer. {meanings}",
        lambda entry: " ".join(flag.name for flag in entry.flags),
    )
    yield Column(
        "corrected",
        "integer",
        "utterances",
        "How many a person changed in review.",
        lambda entry: entry.summary["corrected"]["utterances"],
    )


def words_by(entry: Entry) -> str:
    return (
        "transcriber"
        if entry.summary["source"] == "transcript"
        else "+".join(entry.summary.get("engines") or ["whisper"])
    )


def _measures(*, sizes: bool) -> Iterator[Column]:
    for measure in MEASURES:
        for side in measure.sides:
            name = measure.name if side == "both" else f"{side}_{measure.name}"
            read = partial(Entry.reading, side=side, measure=measure.name)
            if sizes:
                yield Column(
                    f"{name}_n", "integer", measure.sample, f"The sample size of {name}.", partial(read, part="n")
                )
                continue
            whose = "" if side == "both" else f", of the {side}"
            least = f" Blank below {measure.minimum} {measure.sample}." if measure.minimum > 1 else ""
            meaning = f"{measure.label}{whose}. {measure.definition}{least}"
            yield Column(name, "number" if measure.digits else "integer", measure.unit, meaning, read)


def _observed(entry: Entry, *, name: str, part: str) -> Any:
    return entry.summary["observations"].get(name, {}).get(part)


def _observations() -> Iterator[Column]:
    for each in OBSERVATIONS:
        name, read = f"observed_{each.name}", partial(_observed, name=each.name)
        meaning = f"{each.label}, as a model tags the child's turns. {each.definition}"
        yield Column(name, "integer", "", meaning, partial(read, part="value"))
        yield Column(f"{name}_n", "integer", each.sample, f"The sample size of {name}.", partial(read, part="n"))


def _item(entry: Entry, *, item: str, part: str, place: int | None = None) -> Any:
    found = entry.estimate["items"].get(item, {}).get(part)
    return found if found is None or place is None else found[place] if place < len(found) else 0


def _estimates() -> Iterator[Column]:
    def said(name: str, meaning: str, *, private: bool = False) -> Column:
        return Column(f"estimate_{name}", "text", "", meaning, lambda entry: entry.estimate.get(name), private)

    yield said("status", "final, withheld, or hidden for a blinded session.")
    yield said("reason", "Why the estimates are withheld.", private=True)
    yield said("basis", "The evidence behind the score model.")
    yield Column("estimate_notice", "text", "", "Keep it and the basis with the estimates.", lambda _: NOTICE)
    yield from _of_items(ITEMS)


def _of_items(items: Items) -> Iterator[Column]:
    for item, codes in items.items():
        of = partial(_item, item=item)
        yield Column(
            f"{item}_expected",
            "number",
            "code",
            f"The mean of the estimated codes of {item}.",
            partial(of, part="expected"),
        )
        for place, end in enumerate(("low", "high")):
            meaning = f"The {end}est code in the 80% interval of {item}."
            yield Column(f"{item}_{end}", "integer", "code", meaning, partial(of, part="interval", place=place))
        for code in codes:
            meaning = f"The estimated probability that {item} is coded {code}."
            yield Column(f"{item}_p{code}", "number", "0 to 1", meaning, partial(of, part="probabilities", place=code))


def _models() -> Iterator[Column]:
    for kind, what in (("asr", "speech"), ("score", "score")):
        yield Column(
            f"{kind}_model", "text", "", f"The {what} model's name.", partial(Entry.model, kind=kind, part="name"), True
        )
        yield Column(
            f"{kind}_revision",
            "text",
            "",
            f"The {what} model's revision.",
            partial(Entry.model, kind=kind, part="revision"),
        )


COLUMNS = (*_about(), *_measures(sizes=False), *_estimates(), *_models(), *_measures(sizes=True), *_observations())


def write_table(path: Path, dictionary: Path, entries: Sequence[Entry], columns: Sequence[Column] = COLUMNS) -> None:
    """A workbook has the dictionary as its second sheet. A CSV file has it at `dictionary`."""
    # A site's model may estimate more than the four items.
    estimated = {name: item for entry in entries for name, item in entry.estimate["items"].items() if name not in ITEMS}
    columns = [*columns, *_of_items({name: range(len(item["probabilities"])) for name, item in estimated.items()})]
    sheets: dict[str, tuple[Sequence[str], Rows]] = {
        "sessions": ([each.name for each in columns], [[each.value(entry) for each in columns] for entry in entries]),
        "dictionary": (
            ("column", "type", "unit", "meaning"),
            [(each.name, each.kind, each.unit, each.meaning) for each in columns],
        ),
    }
    if path.suffix.lower() == ".xlsx":
        write_xlsx(path, sheets)
    else:
        write_csv(dictionary, *sheets["dictionary"])
        write_csv(path, *sheets["sessions"])
