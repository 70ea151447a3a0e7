"""A session as it stands after some of its events: the view behind every table, report and export."""

from collections.abc import Iterable

from asd_stream.streamer.estimate_event import Estimate
from asd_stream.streamer.events import (
    AgeGiven,
    Alarm,
    Language,
    Relabelled,
    RoleCorrected,
    Roles,
    RolesSwapped,
    SessionEnded,
    SessionStarted,
    Utterance,
    VoiceNamed,
)
from asd_stream.streamer.facts import Facts
from asd_stream.streamer.schema import OPPOSITE, Event, Role


class Record:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started: SessionStarted | None = None
        self.facts = Facts()
        self.language: str | None = None
        self.by_id: dict[int, Utterance] = {}
        self.corrected_roles: dict[int, Role] = {}
        self.namings: list[dict[int, Role]] = []
        """What people have said of whole voices, oldest first, each as the roles of some of their utterances."""
        self.roles: Roles | None = None
        self.estimate: Estimate | None = None
        self.alarms: list[Alarm] = []
        self.ended: SessionEnded | None = None
        for event in events:
            self.apply(event)

    @property
    def utterances(self) -> list[Utterance]:
        """In the order spoken."""
        return list(self.by_id.values())

    def apply(self, event: Event) -> None:
        match event:
            case SessionStarted():
                self.started, self.facts = event, event.facts
            case Language():
                self.language = event.code
            case Utterance():
                self.by_id[event.id] = event
            case Relabelled():
                for label in event.labels:
                    self.by_id[label.id] = self.by_id[label.id].model_copy(update=label.model_dump())
            case Roles():
                self.roles = event
            case Estimate():
                self.estimate = event
            case AgeGiven():
                self.facts = self.facts.model_copy(update={"age": event.age})
            case RoleCorrected():
                self.corrected_roles[event.id] = event.role
            case RolesSwapped():
                self.corrected_roles = {id_: OPPOSITE[role] for id_, role in self.corrected_roles.items()}
                self.namings.append({id_: OPPOSITE[utterance.role] for id_, utterance in self.by_id.items()})
            case VoiceNamed():
                self.corrected_roles[event.id] = event.role
                self.namings.append({event.id: event.role})
            case Alarm():
                self.alarms.append(event)
            case SessionEnded():
                self.ended = event
