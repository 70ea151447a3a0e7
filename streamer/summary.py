"""`summary.json`: a session's results in brief."""

from typing import Any

from asd_stream.streamer.record import Record


def summary_of(record: Record) -> dict[str, Any]:
    measures = {}
    for role in ("child", "adult"):
        own = [each for each in record.utterances if each.role == role]
        talk_s = sum((each.end_s or 0) - (each.start_s or 0) for each in own)
        measures[role] = {"utterances": len(own), "talk_s": round(talk_s, 1)}
    events = {"estimate": record.estimate, "roles": record.roles}
    return {
        "participant": record.facts.participant,
        "age": record.facts.age,
        "language": record.language,
        "duration_s": record.ended and record.ended.duration_s,
        "cut_short": bool(record.ended and record.ended.cut_short),
        "synthetic": bool(record.started and record.started.source == "demo"),
        "measures": measures,
        **{name: event and event.model_dump(mode="json") for name, event in events.items()},
    }
