"""A session's state: the result of applying its events in order."""

from collections.abc import Iterable

from asd_stream.streamer.conversation.timeline import Timeline
from asd_stream.streamer.events.acts import Acts, TaggedExchange
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.capture import Alarm, Gap, Level, SessionEnded, SessionStarted
from asd_stream.streamer.events.commands import Blinded, Coded, Correction, Marked, ParticipantGiven, Paused, Redacted
from asd_stream.streamer.events.estimates import Course, Estimate
from asd_stream.streamer.events.facts import Facts, FactsChanged
from asd_stream.streamer.events.measures import Measures, Reading
from asd_stream.streamer.events.transcript import (
    Language,
    Provisional,
    Relabelled,
    Retranscribed,
    Roles,
    Spliced,
    Utterance,
)
from asd_stream.streamer.state.capture import CaptureHistory
from asd_stream.streamer.state.corrections import CorrectionHistory, Decisions
from asd_stream.streamer.state.estimates import EstimateHistory
from asd_stream.streamer.state.transcript import Transcript


class SessionState:
    """A session as it stands after some of its events. Every table, report and export is made from one.

    It hands each event to the part that it concerns. The dashboard keeps its own copy, in `web/dashboard/state.js`.
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.transcript = Transcript()
        self.corrections = CorrectionHistory()
        self.estimates = EstimateHistory()
        self.capture = CaptureHistory()
        self.timeline = Timeline()
        self.started: SessionStarted | None = None
        self.language: str | None = None
        self.language_named = False
        self.roles: Roles | None = None
        self.measures: dict[str | None, Measures] = {}
        """By activity. The whole session's are at None."""
        self.exchanges: list[TaggedExchange] = []
        self.observations: dict[str, Reading] = {}
        self.retranscribed: Retranscribed | None = None
        self.coded = False
        """A rater has given codes. They are in the folder's `codes.json`."""
        self._reached_s = 0.0
        for event in events:
            self.apply(event)

    @property
    def utterances(self) -> list[Utterance]:
        """In the order spoken."""
        return list(self.transcript.by_id.values())

    @property
    def counted(self) -> list[Utterance]:
        """The utterances without those in spans that a person left out."""
        return list(filter(self.timeline.counts, self.utterances))

    @property
    def decisions(self) -> Decisions:
        return self.corrections.decisions

    @property
    def facts(self) -> Facts:
        return self.decisions.facts

    @property
    def ended(self) -> SessionEnded | None:
        return self.capture.ended

    @property
    def touched(self) -> bool:
        """A person has put work into it, which analysing the audio anew would lose."""
        return bool(self.corrections.standing or self.capture.redactions or self.retranscribed or self.coded)

    def apply(self, event: Event) -> None:
        match event:
            case Measures():
                self.measures[event.activity] = event
            case Utterance():
                self.transcript.put(event, first_version=not self.retranscribed)
                self.corrections.note_rewording(event)
                self._reached_s = max(self._reached_s, event.end_s or 0)
            case Provisional():
                self.transcript.provisional = event if event.text else None
            case Relabelled():
                self.corrections.note_labels(event.labels, self.transcript)
                self.transcript.relabel(event.labels, first_version=not self.corrections.roles_touched)
            case Spliced():
                self.corrections.note_splice(event, reverse=self.transcript.splice(event))
            case Estimate() | Course() | Blinded():
                watched = not self.ended and not (self.started and self.started.unattended)
                self.estimates.apply(event, self._reached_s if watched else None)
            case Acts():
                self.exchanges[event.first :], self.observations = event.exchanges, event.counts
            case Level():
                self._reached_s = max(self._reached_s, event.at_s)
            case Coded():
                self.coded = True
            case Language():
                self.language, self.language_named = event.code, not event.heard
            case Roles():
                self.roles = event
            case Alarm():
                self.capture.alarms.append(event)
            case SessionStarted():
                self.started = event
                self.corrections.start_from(event.facts)
            case SessionEnded():
                self.capture.ended, self.transcript.provisional = event, None
            case Paused():
                self.capture.pauses.append(event)
                self._update_timeline()
            case Gap():
                self.capture.gaps.append(event)
                self._update_timeline()
            case Redacted():
                self.capture.redactions.append(event)
                self._update_timeline()
                self._changed_for_good()
            case FactsChanged():
                self.corrections.start_from(event.facts)
                self._changed_for_good()
            case Retranscribed():
                self.retranscribed = event
                self._changed_for_good()
            case _ if isinstance(event, Correction):
                self.corrections.apply(event, self.transcript, self.roles, ended=bool(self.ended))
                self.estimates.stale |= _can_move_estimates(event)
                self._update_timeline()

    def _changed_for_good(self) -> None:
        """Undoing a correction from before this change would bring back what the change replaced."""
        self.corrections.undos.clear()
        self.estimates.stale = True

    def _update_timeline(self) -> None:
        breaks_s = (start_s for start_s, _ in self.capture.unheard_spans)
        self.timeline = Timeline(self.decisions.marks.values(), breaks_s)


def _can_move_estimates(correction: Correction) -> bool:
    if isinstance(correction, Marked):
        return correction.kind == "excluded"
    return not isinstance(correction, ParticipantGiven)
