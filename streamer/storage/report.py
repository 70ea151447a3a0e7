"""`report.html`: one self-contained page that prints well."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asd_stream.streamer.conversation.measures import MEASURES
from asd_stream.streamer.conversation.observations import OBSERVATIONS, examples_of
from asd_stream.streamer.conversation.words import is_foreign
from asd_stream.streamer.events.estimates import Point
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, DOUBTFUL_WORD
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.info import FORMAT_VERSION, SessionInfo
from asd_stream.streamer.storage.summary import cautions, summary_of

if TYPE_CHECKING:
    from jinja2 import Template

ITEM_NAMES = {
    "OINF": "Offering information",
    "CONV": "Conversation",
    "INS": "Insight",
    "ARSC": "Reciprocal communication",
}
_BY_ACTIVITY = ("talk_s", "talk_share", "words", "words_per_turn", "latency_s", "questions", "initiations")
_LANE_WIDTH = 640
_TICKS_S = (5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 86_400)


def clock(seconds: float | None) -> str:
    return "" if seconds is None else f"{int(seconds) // 60:02}:{int(seconds) % 60:02}"


def percent(chance: float) -> str:
    return "<1%" if chance < 0.005 else f"{chance:.0%}"


def render_report(state: SessionState, info: SessionInfo | None, *, transcript: bool = False) -> str:
    """A playback has no folder, and so no `info`."""
    summary = summary_of(state)
    return _template().render(
        state=state,
        summary=summary,
        info=info or SessionInfo(format_version=FORMAT_VERSION),
        measures=[
            each for each in MEASURES if each.name not in ("um", "uh") or summary["measures"]["child"]["um"]["n"]
        ],
        observations=[(each, examples_of(each, state.exchanges)) for each in OBSERVATIONS if state.observations],
        timeline=_timeline(state),
        cautions=cautions(state),
        marks=sorted(state.decisions.marks.values(), key=lambda mark: mark.start_s or 0),
        transcript=transcript,
    )


@cache
def _template() -> "Template":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"clock": clock, "ord": ord, "percent": percent}
    pages.globals |= {"ITEM_NAMES": ITEM_NAMES, "BY_ACTIVITY": _BY_ACTIVITY, "course": _course}
    pages.globals |= {"DOUBTFUL_ROLE": DOUBTFUL_ROLE, "DOUBTFUL_WORD": DOUBTFUL_WORD, "is_foreign": is_foreign}
    return pages.get_template("storage/report.html")


def _timeline(state: SessionState) -> dict[str, Any] | None:
    """Everything as (x, width) on a lane. None for a transcript without times."""
    timed = [each for each in state.utterances if each.start_s is not None]
    if not timed:
        return None
    length_s = max([(state.ended and state.ended.duration_s) or 1, *(each.end_s or 0 for each in timed)])

    def placed(spans: Iterable[tuple[float | None, float | None]]) -> list[tuple[float, float]]:
        edges = ([_LANE_WIDTH * min(1, (at_s or 0) / length_s) for at_s in span] for span in spans)
        return [(round(left, 1), round(max(0.3, right - left), 1)) for left, right in edges]

    starts = [start_s for start_s, _ in state.timeline.activities]
    activities = zip(placed(zip(starts, [*starts[1:], length_s], strict=False)), state.timeline.activities, strict=True)
    step_s = next((each for each in _TICKS_S if length_s / each <= 10), _TICKS_S[-1])
    return {
        "lanes": {
            role: placed((each.start_s, each.end_s) for each in timed if each.role == role)
            for role in ("adult", "child", "other")
        },
        "activities": [(x, width, name) for (x, width), (_, name) in activities if name],
        "excluded": placed(state.timeline.excluded),
        "silent": placed(state.capture.unheard_spans),
        "ticks": [(round(_LANE_WIDTH * at_s / length_s, 1), at_s) for at_s in range(0, int(length_s) + 1, step_s)],
    }


def _course(points: Sequence[Point], item: str, width: float, height: float) -> dict[str, str] | None:
    """The SVG points of an item's expected code and of its interval, by exchange."""
    found = [(point.exchanges, point.items[item]) for point in points if item in point.items]
    if len(found) < 2:
        return None
    first, last, top = found[0][0], found[-1][0], len(found[0][1].probabilities) - 1

    def drawn(codes: Iterable[tuple[int, float]]) -> str:
        return " ".join(
            f"{width * (at - first) / (last - first):.1f},{height * (1 - code / top):.1f}" for at, code in codes
        )

    edges = [(at, each.interval[1]) for at, each in found] + [(at, each.interval[0]) for at, each in found[::-1]]
    return {"trace": drawn((at, each.expected) for at, each in found), "band": drawn(edges)}
