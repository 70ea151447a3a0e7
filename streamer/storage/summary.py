"""`summary.json`: a session's results in brief."""

import math
from collections import Counter
from typing import Any

from asd_stream.streamer.conversation.tally import Tally
from asd_stream.streamer.conversation.words import is_foreign
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, DOUBTFUL_WORD
from asd_stream.streamer.state.session_state import SessionState

WORDLESS_SHARE, WORDLESS_LINES = 0.3, 3  # From this share of a voice's time, in this many lines, it is flagged.


def cautions(state: SessionState) -> list[str]:
    """What a reader of the session's figures must be told first."""
    if not state.transcript.by_id:
        return ["No speech was found in this recording."]
    found = [
        f"Much of what the {role} said has no words. Listen to it: the voice may be too quiet or unclear, and "
        "counts of words too low."
        for role in _wordless_roles(state)
    ]
    if state.roles and state.roles.in_doubt:
        found.insert(0, "It is in doubt which voice is the child's. Check the roles before using any figure.")
    if foreign := _foreign(state):
        found.append(f"Another language was heard in {foreign} of the utterances, whose words are not counted.")
    return found


def _foreign(state: SessionState) -> int:
    return sum(is_foreign(each, state.language) for each in state.counted if each.role != "other")


def _wordless_roles(state: SessionState) -> list[str]:
    seconds, lines = dict[tuple[str, str], float](), Counter[tuple[str, str]]()
    for each in state.counted:
        seconds[each.role, each.kind] = seconds.get((each.role, each.kind), 0) + (each.end_s or 0) - (each.start_s or 0)
        lines[each.role, each.kind] += 1
    return [
        role
        for role in ("child", "adult")
        if lines[role, "vocalisation"] >= WORDLESS_LINES
        and (wordless_s := seconds[role, "vocalisation"])
        > WORDLESS_SHARE * (wordless_s + seconds.get((role, "speech"), 0))
    ]


def summary_of(state: SessionState) -> dict[str, Any]:
    events = {"estimate": state.estimates.latest, "roles": state.roles}
    names = dict.fromkeys(name for _, name in state.timeline.activities if name in state.measures)
    measures = state.measures.get(None) or Tally().read()
    return {
        "participant": state.facts.participant,
        "visit": state.facts.visit,
        "examiner": state.facts.examiner,
        "module": state.facts.module,
        "source": state.started and state.started.source,
        "age": state.facts.age,
        "language": state.language,
        "duration_s": state.ended and state.ended.duration_s,
        "cut_short": bool(state.ended and state.ended.cut_short),
        "synthetic": bool(state.started and state.started.source == "demo"),
        "engines": sorted({each.engine for each in state.utterances if each.engine}),
        "fillers_from": list(measures.fillers_from),
        "measures": _sides(measures),
        "observations": state.observations,
        "activities": {name: _sides(state.measures[name]) for name in names},
        **{name: event and event.model_dump(mode="json") for name, event in events.items()},
        "estimate_stale": state.estimates.stale,
        "blind": state.estimates.blind,
        "estimates_shown": {"ever": state.estimates.shown, "during_session": state.estimates.shown_live},
        "corrected": _corrected(state),
        "quality": _quality(state),
    }


def _sides(measures: Measures) -> dict[str, Any]:
    return {"child": measures.child, "adult": measures.adult, "both": measures.both}


def _corrected(state: SessionState) -> dict[str, Any]:
    """`utterances` counts those of the first version that are now gone or have another role or other words."""
    kinds = Counter(each.type for each in state.corrections.standing)
    pairs = [(first, state.transcript.by_id.get(id_)) for id_, first in state.transcript.first_version.items()]
    changed = sum(
        now is None
        or (now.id in state.decisions.edited and now.text != first.text)
        or (now.role != first.role and bool(state.decisions.corrected_roles or state.decisions.named_voices))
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
        "redactions": len(state.capture.redactions),
        "transcribed_again_with": state.retranscribed and state.retranscribed.model,
    }


def _quality(state: SessionState) -> dict[str, Any]:
    counted = state.counted
    words = [word for each in counted for word in each.words]
    return {
        "doubtful_roles": sum(each.role_confidence < DOUBTFUL_ROLE for each in counted),
        "doubtful_words": sum(word.probability < DOUBTFUL_WORD for word in words),
        "heard_words": len(words),
        "counted_utterances": len(counted),
        "excluded_utterances": len(state.transcript.by_id) - len(counted),
        "other_utterances": sum(each.role == "other" for each in counted),
        "other_language_utterances": _foreign(state),
        "wordless_roles": _wordless_roles(state),
        "paused_s": round(sum(end - start for start, end in state.capture.paused_spans if end < math.inf), 1),
        "missing_s": round(sum(gap.end_s - gap.start_s for gap in state.capture.gaps), 1),
        "alarms": dict(Counter(alarm.kind for alarm in state.capture.alarms if alarm.active)),
    }
