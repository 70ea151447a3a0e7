"""`summary.json`: a session's results in brief."""

from collections import Counter
from typing import Any

from asd_stream.streamer.conversation.tally import Tally
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, DOUBTFUL_WORD
from asd_stream.streamer.state.session_state import Record


def summary_of(record: Record) -> dict[str, Any]:
    events = {"estimate": record.estimate, "roles": record.roles}
    names = dict.fromkeys(name for _, name in record.timeline.activities if name in record.measures)
    return {
        "participant": record.facts.participant,
        "visit": record.facts.visit,
        "examiner": record.facts.examiner,
        "module": record.facts.module,
        "source": record.started and record.started.source,
        "age": record.facts.age,
        "language": record.language,
        "duration_s": record.ended and record.ended.duration_s,
        "cut_short": bool(record.ended and record.ended.cut_short),
        "synthetic": bool(record.started and record.started.source == "demo"),
        "measures": _sides(record.measures.get(None) or Tally().read()),
        "activities": {name: _sides(record.measures[name]) for name in names},
        **{name: event and event.model_dump(mode="json") for name, event in events.items()},
        "estimate_stale": record.stale,
        "blind": record.blind,
        "estimates_shown": {"ever": bool(record.first_shown), "during_session": record.shown_live},
        "corrected": _corrected(record),
        "quality": _quality(record),
    }


def _sides(measures: Measures) -> dict[str, Any]:
    return {"child": measures.child, "adult": measures.adult, "both": measures.both}


def _corrected(record: Record) -> dict[str, Any]:
    """`utterances` counts those of the first version that are now gone or have another role or other words."""
    kinds = Counter(each.type for each in record.corrections)
    pairs = [(first, record.by_id.get(id_)) for id_, first in record.first_version.items()]
    changed = sum(
        now is None
        or (now.id in record.edited and now.text != first.text)
        or (now.role != first.role and bool(record.corrected_roles or record.namings))
        for first, now in pairs
    )
    return {
        "utterances": changed,
        "of": len(pairs),
        "roles": kinds["role_corrected"] + kinds["voice_named"],
        "swaps": kinds["roles_swapped"],
        "edits": kinds["words_edited"],
        "splits": kinds["split"],
        "merges": kinds["merged"],
        "deletions": kinds["deleted"],
        "redactions": len(record.redactions),
        "transcribed_again_with": record.retranscribed and record.retranscribed.model,
    }


def _quality(record: Record) -> dict[str, Any]:
    counted = record.counted
    words = [word for each in counted for word in each.words]
    return {
        "doubtful_roles": sum(each.role_confidence < DOUBTFUL_ROLE for each in counted),
        "doubtful_words": sum(word.probability < DOUBTFUL_WORD for word in words),
        "heard_words": len(words),
        "counted_utterances": len(counted),
        "excluded_utterances": len(record.by_id) - len(counted),
        "other_utterances": sum(each.role == "other" for each in counted),
        "paused_s": round(sum(end_s - start_s for start_s, end_s in record.paused_spans), 1),
        "missing_s": round(sum(gap.end_s - gap.start_s for gap in record.gaps), 1),
        "alarms": dict(Counter(alarm.kind for alarm in record.alarms if alarm.active)),
    }
