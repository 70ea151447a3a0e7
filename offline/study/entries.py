"""One session's results as a study lists them, with the flags that say when to look closer."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from asd_stream.models.errors import InputError
from asd_stream.streamer.participants import Spellings
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import SessionInfo
from asd_stream.streamer.storage.summary import summary_of

_FEW_UTTERANCES = 50
_MANY = 0.25
_ADDED_KEYS = ("engines", "fillers_from", "observations")  # A summary that 0.1.0 wrote lacks these.


@dataclass(frozen=True)
class Entry:
    """One session as its study's table and page see it."""

    name: str
    summary: dict[str, Any]
    info: SessionInfo

    def reading(self, side: str, measure: str, part: str = "value") -> float | None:
        found: float | None = self.summary["measures"][side].get(measure, {}).get(part)
        return found

    @property
    def estimate(self) -> dict[str, Any]:
        """A blinded session's stays hidden here too."""
        if self.summary["blind"]:
            return {"status": "hidden", "reason": "The session is blinded.", "items": {}}
        if self.summary["estimate_stale"] or not self.summary["estimate"]:
            return {"status": "withheld", "reason": "It has not been scored since its last change.", "items": {}}
        return dict(self.summary["estimate"])

    @property
    def warnings(self) -> list[str]:
        return list(self.info.imported.warnings) if self.info.imported else []

    @property
    def flags(self) -> list["Flag"]:
        return [flag for flag in FLAGS if flag.raised(self)]

    def model(self, kind: str, part: str) -> str | None:
        identity = self.info.models.get(f"{kind}_again") or self.info.models.get(kind)
        return str(getattr(identity, part)) if identity else None

    def share(self, part: str, whole: str) -> float:
        return float(self.summary["quality"][part] / max(1, self.summary["quality"][whole]))


@dataclass(frozen=True)
class Flag:
    """A reason to look closer at a session before using its numbers."""

    name: str
    meaning: str
    raised: Callable[[Entry], object]


def _silent(entry: Entry, side: str) -> bool:
    return not entry.reading(side, "utterances")


FLAGS = (
    Flag("roles_in_doubt", "Child and adult may be the wrong way round. Confirm them in review.",
         lambda entry: (entry.summary["roles"] or {}).get("in_doubt")),
    Flag("one_speaker", "The child or the adult has no utterances.",
         lambda entry: _silent(entry, "child") or _silent(entry, "adult")),
    Flag("short_sample", f"The child has under {_FEW_UTTERANCES} utterances, so some measures are blank or unsteady.",
         lambda entry: 0 < (entry.reading("child", "utterances") or 0) < _FEW_UTTERANCES),
    Flag("doubtful_roles", f"Over {_MANY:.0%} of the utterances have a doubtful role.",
         lambda entry: entry.share("doubtful_roles", "counted_utterances") > _MANY),
    Flag("doubtful_words", f"The recogniser was unsure of over {_MANY:.0%} of the words.",
         lambda entry: entry.share("doubtful_words", "heard_words") > _MANY),
    Flag("wordless_voice", "Much of what the child or the adult said has no words, so word counts may be too low.",
         lambda entry: entry.summary["quality"].get("wordless_roles")),
    Flag("third_speaker", f"Over {_MANY:.0%} of the utterances are somebody else's, and are not counted.",
         lambda entry: entry.share("other_utterances", "counted_utterances") > _MANY),
    Flag("clipping", "The recording is overloaded in places.",
         lambda entry: "clipping" in entry.summary["quality"]["alarms"]),
    Flag("audio_missing", "Part of the recording is missing, damaged or was not analysed.",
         lambda entry: entry.summary["quality"]["missing_s"] or entry.summary["cut_short"]
         or "damaged" in entry.summary["quality"]["alarms"]),
    Flag("transcript_times", "The transcript's times are incomplete or do not fit its recording.",
         lambda entry: entry.warnings),
    Flag("out_of_scope", "For research only: the estimates are outside the score model's scope.",
         lambda entry: entry.estimate.get("out_of_scope")),
    Flag("outdated", "The input or settings have changed, but the session was kept for its corrections.",
         lambda entry: entry.info.batch and entry.info.batch.outdated),
    Flag("synthetic", "The demo, whose voices are synthetic.", lambda entry: entry.summary["synthetic"]),
)  # fmt: skip


def with_one_spelling(entries: Iterable[Entry]) -> list[Entry]:
    """The entries with each participant's code spelled one way, so that a table groups them as `forget` does."""
    spellings = Spellings()
    return [
        replace(entry, summary=entry.summary | {"participant": spellings.of(code)})
        if (code := entry.summary["participant"])
        else entry
        for entry in entries
    ]


def entry_of(folder: SessionFolder) -> Entry:
    try:
        blank = summary_of(SessionState())
        summary = {key: blank[key] for key in _ADDED_KEYS} | json.loads(folder.summary.read_bytes())
        return Entry(folder.path.name, {key: summary[key] for key in blank}, folder.info())
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder.path} has no whole summary.json: the session is unfinished or damaged.") from None
