"""Everything that happens in a session. The log, stdout and the WebSocket carry these same objects."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from asd_stream.streamer.estimate_event import Estimate
from asd_stream.streamer.facts import Age, Facts
from asd_stream.streamer.schema import Event, Frozen, Role

SourceKind = Literal["microphone", "file", "demo", "samples", "transcript"]
AlarmKind = Literal["silence", "clipping", "device", "overflow", "disk", "damaged", "stage"]


class SessionStarted(Event):
    """Sent as the first sample is taken. Times count from that sample."""

    type: Literal["session_started"] = "session_started"
    source: SourceKind = Field(description="The demo's voices are synthetic.")
    name: str = Field(description="The file or device.")
    facts: Facts


class Language(Event):
    """The language, as given or once settled from speech. It is then held."""

    type: Literal["language"] = "language"
    code: str


class Word(Frozen):
    text: str = Field(description="With its leading space, if it has one.")
    start_s: float
    end_s: float
    probability: float


class Utterance(Event):
    """One person's speech between pauses. Sent again with the same id, it replaces the earlier one."""

    type: Literal["utterance"] = "utterance"
    id: int
    start_s: float | None = Field(description="Null only in a transcript imported without times.")
    end_s: float | None
    role: Role
    role_confidence: float = Field(ge=0, le=1)
    text: str = Field(description="Empty for a vocalisation.")
    kind: Literal["speech", "vocalisation"] = "speech"
    overlap: bool = Field(False, description="Two voices were heard at once.")
    words: tuple[Word, ...] = ()


class Label(Frozen):
    id: int
    role: Role
    role_confidence: float = Field(ge=0, le=1)


class Relabelled(Event):
    """New roles or confidences for utterances already sent."""

    type: Literal["relabelled"] = "relabelled"
    labels: tuple[Label, ...]


class Roles(Event):
    """Which voice is taken for the child, and why."""

    type: Literal["roles"] = "roles"
    voices: int
    confidence: float = Field(description="That child and adult are the right way round.")
    in_doubt: bool
    rests_on: tuple[str, ...]
    voice_age: float | None = Field(None, description="How old the child's voice sounds, up to 20. A rough guide.")


class AgeGiven(Event):
    """A person gave the participant's age."""

    type: Literal["age_given"] = "age_given"
    age: Age


class RoleCorrected(Event):
    """A person said who spoke one utterance. It keeps that role, and teaches the prototypes."""

    type: Literal["role_corrected"] = "role_corrected"
    id: int
    role: Role


class VoiceNamed(Event):
    """A person said whose voice this utterance's is. All that the voice says takes that role."""

    type: Literal["voice_named"] = "voice_named"
    id: int
    role: Role


class RolesSwapped(Event):
    """A person said that child and adult were the wrong way round."""

    type: Literal["roles_swapped"] = "roles_swapped"


class Level(Event):
    """Twice a second, while audio arrives in real time."""

    type: Literal["level"] = "level"
    at_s: float
    peak_db: float = Field(description="Relative to full scale.")
    lag_s: float = Field(description="How long the oldest audio still to be analysed has waited.")


class Alarm(Event):
    """Something is wrong with the recording, or, with `active` false, is right again."""

    type: Literal["alarm"] = "alarm"
    kind: AlarmKind
    active: bool = True
    at_s: float | None
    message: str


class Gap(Event):
    """No audio arrived for this span. Silence stands in for it, so that later times stay true."""

    type: Literal["gap"] = "gap"
    start_s: float
    end_s: float


class SessionEnded(Event):
    """The audio has ended and all of it is analysed."""

    type: Literal["session_ended"] = "session_ended"
    duration_s: float | None
    cut_short: bool = Field(False, description="A file was stopped before its end.")


# What a person may send. Each goes into the log as it came, followed by its consequences.
Correction = AgeGiven | RoleCorrected | VoiceNamed | RolesSwapped

AnyEvent = Annotated[
    SessionStarted
    | Language
    | Utterance
    | Relabelled
    | Roles
    | Estimate
    | Correction
    | Level
    | Alarm
    | Gap
    | SessionEnded,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[AnyEvent] = TypeAdapter(AnyEvent)
CORRECTION: TypeAdapter[Correction] = TypeAdapter(Annotated[Correction, Field(discriminator="type")])
