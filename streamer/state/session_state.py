"""A session as it stands after some of its events: the view behind every table, report and export."""

from collections.abc import Iterable
from dataclasses import dataclass

from asd_stream.streamer.conversation.timeline import Timeline
from asd_stream.streamer.events.base import OPPOSITE, Event, Role
from asd_stream.streamer.events.capture import Alarm, Gap, SessionEnded, SessionStarted
from asd_stream.streamer.events.commands import (
    AgeGiven,
    Blinded,
    Correction,
    Marked,
    ParticipantGiven,
    Paused,
    Redacted,
    RoleCorrected,
    RolesSwapped,
    Undone,
    Unmarked,
    VoiceNamed,
    WordsEdited,
)
from asd_stream.streamer.events.estimates import Course, Estimate, Point
from asd_stream.streamer.events.facts import Facts, FactsChanged
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import (
    Language,
    Provisional,
    Relabelled,
    Retranscribed,
    Roles,
    Spliced,
    Utterance,
)


@dataclass
class Undo:
    """How things stood before a correction."""

    facts: Facts
    corrected_roles: dict[int, Role]
    namings: list[dict[int, Role]]
    edited: set[int]
    marked: dict[int, Marked]
    splice: Spliced | None = None


class Record:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started: SessionStarted | None = None
        self.facts = Facts()
        self.language: str | None = None
        self.by_id: dict[int, Utterance] = {}
        self.first_version: dict[int, Utterance] = {}
        """The transcript as it would be had nobody corrected it."""
        self.provisional: Provisional | None = None
        self.roles: Roles | None = None
        self.measures: dict[str | None, Measures] = {}
        """By activity. The whole session's are at None."""
        self.estimate: Estimate | None = None
        self.course: list[Point] = []
        """The estimates through the session, by their count of exchanges."""
        self.stale = False
        """A correction has come since the last estimate."""
        self.corrections: list[Correction] = []
        """Those that stand, oldest first."""
        self.undos: list[Undo] = []
        """One for each of the latest corrections that can still be undone."""
        self.corrected_roles: dict[int, Role] = {}
        self.namings: list[dict[int, Role]] = []
        """What people have said of whole voices, oldest first, each as the roles of some of their utterances."""
        self.edited: set[int] = set()
        """The utterances whose words a person has typed."""
        self.marked: dict[int, Marked] = {}
        self.timeline = Timeline()
        self.blind = False
        self.first_shown: Estimate | None = None
        """The first estimate with items that was not hidden."""
        self.shown_live = False
        """That was before the session had ended."""
        self.pauses: list[Paused] = []
        self.gaps: list[Gap] = []
        self.redactions: list[Redacted] = []
        self.retranscribed: Retranscribed | None = None
        self.alarms: list[Alarm] = []
        self.ended: SessionEnded | None = None
        self._roles_touched = self._undoing = False
        for event in events:
            self.apply(event)

    @property
    def utterances(self) -> list[Utterance]:
        """In the order spoken."""
        return list(self.by_id.values())

    @property
    def counted(self) -> list[Utterance]:
        """Without those in spans that a person left out."""
        return list(filter(self.timeline.counts, self.by_id.values()))

    @property
    def touched(self) -> bool:
        """A person has put work into it, which analysing the audio anew would lose."""
        return bool(self.corrections or self.redactions or self.retranscribed)

    @property
    def paused(self) -> bool:
        return bool(self.pauses and self.pauses[-1].paused and not self.ended)

    @property
    def paused_spans(self) -> list[tuple[float, float]]:
        """A pause that never ended lasts until the session's end."""
        times = [each.at_s for each in self.pauses]
        end_s = (self.ended and self.ended.duration_s) or max(times, default=0)
        return list(zip(times[::2], [*times[1::2], end_s], strict=False))

    @property
    def unheard_spans(self) -> list[tuple[float, float]]:
        """Paused, missing or redacted."""
        return [*self.paused_spans, *((each.start_s, each.end_s) for each in self.gaps + self.redactions)]

    def apply(self, event: Event) -> None:
        match event:
            case Measures():
                self.measures[event.activity] = event
            case Utterance():
                self.by_id[event.id] = event
                if not self.retranscribed:
                    self.first_version[event.id] = event
                if self.provisional and (event.end_s or 0) > self.provisional.start_s:
                    self.provisional = None
            case Provisional():
                self.provisional = event if event.text else None
            case Relabelled():
                for label in event.labels:
                    self.by_id[label.id] = relabelled = self.by_id[label.id].model_copy(update=dict(label))
                    if (first := self.first_version.get(label.id)) and not self._roles_touched:
                        same = first.text == relabelled.text
                        self.first_version[label.id] = relabelled if same else first.model_copy(update=dict(label))
            case Estimate():
                self.estimate, self.stale = event, False
                while self.course and self.course[-1].exchanges >= event.exchanges:
                    self.course.pop()
                if event.items:
                    self.course.append(Point(exchanges=event.exchanges, at_s=event.at_s, items=event.items))
                self._note_shown()
            case Course():
                self.course = list(event.points)
            case FactsChanged():
                self.facts, self.undos, self.stale = event.facts, [], True
                for correction in self.corrections:
                    self._amend_facts(correction)
            case Spliced():
                self._splice(event)
            case SessionStarted():
                self.started, self.facts = event, event.facts
            case Language():
                self.language = event.code
            case Roles():
                self.roles = event
            case Blinded():
                self.blind = event.blind
                self._note_shown()
            case Paused():
                self.pauses.append(event)
                self._remark()
            case Gap():
                self.gaps.append(event)
                self._remark()
            case Redacted():
                self.redactions.append(event)
                self.undos, self.stale = [], True
                self._remark()
            case Retranscribed():
                self.retranscribed, self.undos, self.stale = event, [], True
            case Alarm():
                self.alarms.append(event)
            case SessionEnded():
                self.ended, self.provisional = event, None
            case _ if isinstance(event, Correction):
                self._correct(event)

    def _note_shown(self) -> None:
        if self.estimate and self.estimate.items and not self.blind and not self.first_shown:
            self.first_shown, self.shown_live = self.estimate, not self.ended

    def _correct(self, event: Correction) -> None:
        self._undoing = isinstance(event, Undone)
        self.stale |= not (
            isinstance(event, ParticipantGiven) or (isinstance(event, Marked) and event.kind != "excluded")
        )
        self._roles_touched |= isinstance(event, RoleCorrected | VoiceNamed | RolesSwapped)
        if isinstance(event, Undone):
            undo = self.undos.pop()
            self.corrections.pop()
            self.facts, self.corrected_roles, self.namings = undo.facts, undo.corrected_roles, undo.namings
            self.edited, self.marked = undo.edited, undo.marked
        else:
            self.corrections.append(event)
            self.undos.append(
                Undo(self.facts, {**self.corrected_roles}, [*self.namings], {*self.edited}, {**self.marked})
            )
        self._amend_facts(event)
        match event:
            case RoleCorrected():
                self.corrected_roles[event.id] = event.role
            case VoiceNamed():
                self.corrected_roles[event.id] = event.role
                self.namings.append({event.id: event.role})
            case RolesSwapped():
                self.corrected_roles = {id_: OPPOSITE[role] for id_, role in self.corrected_roles.items()}
                self.namings.append({id_: OPPOSITE[utterance.role] for id_, utterance in self.by_id.items()})
            case WordsEdited():
                self.edited.add(event.id)
            case Marked():
                self.marked[event.id or event.seq] = event
            case Unmarked():
                del self.marked[event.id]
        self._remark()

    def _remark(self) -> None:
        self.timeline = Timeline(self.marked.values(), (start_s for start_s, _ in self.unheard_spans))

    def _amend_facts(self, event: Correction) -> None:
        if isinstance(event, AgeGiven | ParticipantGiven):
            self.facts = self.facts.model_copy(update=event.model_dump(exclude={"seq", "type"}))
        elif isinstance(event, RolesSwapped) and self.facts.channels:
            self.facts = self.facts.model_copy(update={"channels": self.facts.channels[::-1]})

    def _splice(self, event: Spliced) -> None:
        removed = tuple(self.by_id.pop(id_) for id_ in event.removed)
        kept = list(self.by_id.items())
        place = 0 if event.after is None else list(self.by_id).index(event.after) + 1
        self.by_id = dict([*kept[:place], *((each.id, each) for each in event.utterances), *kept[place:]])
        if self._undoing or not self.undos:
            return
        ids = tuple(each.id for each in event.utterances)
        self.undos[-1].splice = Spliced(after=event.after, removed=ids, utterances=removed)
        # The parts of a split and the whole of a merge keep what a person said of their sources.
        if role := self.corrected_roles.get(event.removed[0]):
            self.corrected_roles |= dict.fromkeys(ids, role)
        if self.edited.intersection(event.removed):
            self.edited.update(ids)
