"""Everything that happens in a session. The log, stdout and the WebSocket carry these same objects."""

from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, model_validator
from pydantic.dataclasses import dataclass
from typing_extensions import TypedDict

from asd_stream.streamer.events.estimates import Estimate, ItemEstimate
from asd_stream.streamer.events.facts import Age, Facts
from asd_stream.streamer.validation import Event, Frozen, Role

SourceKind = Literal["microphone", "file", "demo", "samples", "transcript"]
AlarmKind = Literal["silence", "clipping", "device", "overflow", "disk", "damaged", "stage"]
Seconds = Annotated[float, Field(ge=0, le=1e6)]
Text = Annotated[str, Field(max_length=10_000)]

DOUBTFUL_ROLE = 0.7  # A role or a word less sure than this is marked for a person to check.
DOUBTFUL_WORD = 0.5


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


@dataclass(slots=True, kw_only=True, config=Frozen.model_config)
class Word:
    # A session holds all of its words, and this takes a third of the memory of a model.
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
    overlap: bool = Field(default=False, description="Two voices were heard at once.")
    words: tuple[Word, ...] = Field(
        default=(), description="As Whisper heard them. Empty once a person has changed the text."
    )
    tokens: tuple[str, ...] | None = Field(
        default=None,
        description="From a human transcript: the words that count, without fillers, fragments or retracings.",
    )
    unintelligible: bool = Field(default=False, description="A transcriber could not make out some or all of it.")
    pitch_hz: float | None = Field(default=None, description="The median over its voiced frames.")
    pitch_range_st: float | None = Field(
        default=None, description="From the 10th to the 90th percentile, in semitones."
    )


class Provisional(Event):
    """The words so far of an utterance still in progress: for showing, never for counting.

    It stands until the next one, an `utterance` that ends after `start_s`, or the session's end.
    """

    type: Literal["provisional"] = "provisional"
    start_s: float
    end_s: float
    text: str = Field(description="Empty to take back the one before.")


class Spliced(Event):
    """What a correction did to the transcript: take out `removed`, then put `utterances` in after `after`."""

    type: Literal["spliced"] = "spliced"
    after: int | None = Field(description="An utterance's id, or null for the transcript's start.")
    removed: tuple[int, ...]
    utterances: tuple[Utterance, ...]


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
    voice_age: float | None = Field(
        default=None, description="How old the child's voice sounds, up to 20. A rough guide."
    )


class Reading(TypedDict):
    """A measure's value, which is null below its minimum, and its sample size."""

    value: int | float | None
    n: int


class Measures(Event):
    """Replaces the measures before it that have the same `activity`. Each part is keyed by a measure's name."""

    type: Literal["measures"] = "measures"
    activity: str | None = Field(default=None, description="Null for the whole session.")
    child: dict[str, Reading]
    adult: dict[str, Reading]
    both: dict[str, Reading]


class Point(Frozen):
    exchanges: int
    at_s: float | None
    items: dict[str, ItemEstimate]


class Course(Event):
    """What the estimates would have been through the session, had its present roles and words been known."""

    type: Literal["course"] = "course"
    points: tuple[Point, ...]


class FactsChanged(Event):
    """A batch's manifest or options changed. An age or a code that a person gave in review still holds."""

    type: Literal["facts_changed"] = "facts_changed"
    facts: Facts


class AgeGiven(Event):
    """A person gave the participant's age."""

    type: Literal["age_given"] = "age_given"
    age: Age


class ParticipantGiven(Event):
    """A person gave the participant's code."""

    type: Literal["participant_given"] = "participant_given"
    participant: str = Field(min_length=1, max_length=200)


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


class WordsEdited(Event):
    """A person typed what was said."""

    type: Literal["words_edited"] = "words_edited"
    id: int
    text: Text


class Split(Event):
    """A person cut an utterance in two. The parts get new ids."""

    type: Literal["split"] = "split"
    id: int
    at: int = Field(description="How many characters (code points) of the text go to the first part.")


class Merged(Event):
    """A person joined an utterance to the one after it. The whole gets a new id and the first one's role."""

    type: Literal["merged"] = "merged"
    id: int


class Deleted(Event):
    """A person took an utterance out of the transcript. The log and the audio still hold it."""

    type: Literal["deleted"] = "deleted"
    id: int


class Marked(Event):
    """A person began an activity, wrote a note, or left a span out of the measures and estimates."""

    type: Literal["marked"] = "marked"
    id: int | None = Field(default=None, description="Leave it out for a new mark. With an id, it replaces that mark.")
    kind: Literal["activity", "note", "excluded"]
    text: Text = Field(description="The activity's name, the note, or the reason.")
    start_s: Seconds | None = Field(default=None, description="Leave it out for now. An activity lasts until the next.")
    end_s: Seconds | None = Field(default=None, description="Of an excluded span. Null while it lasts.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end_s is not None and (self.kind != "excluded" or self.start_s is None or self.end_s < self.start_s):
            raise ValueError("only an excluded span has an end, and it comes after the start")
        return self


class Unmarked(Event):
    """A person removed a mark."""

    type: Literal["unmarked"] = "unmarked"
    id: int


class Undone(Event):
    """A person took back the latest correction that still stands."""

    type: Literal["undone"] = "undone"


class Blinded(Event):
    """Estimates are hidden from now on in the terminal, dashboard and report, or, with `blind` false, shown."""

    type: Literal["blinded"] = "blinded"
    blind: bool = True


class Paused(Event):
    """Silence is recorded in place of the input from now on, or, with `paused` false, the input again."""

    type: Literal["paused"] = "paused"
    paused: bool = True
    at_s: Seconds = Field(default=0, description="Set by the server.")


class Redacted(Event):
    """A person erased a span. The log was rewritten, so a client drops what it holds and reads it again."""

    type: Literal["redacted"] = "redacted"
    start_s: Seconds
    end_s: Seconds


class Erased(Event):
    """Holds the place of an event that a redaction took out."""

    type: Literal["erased"] = "erased"


class Retranscribed(Event):
    """How far transcribing again has come. The new words come as `utterance` events."""

    type: Literal["retranscribed"] = "retranscribed"
    model: str
    done: int
    total: int


class Level(Event):
    """Twice a second, while audio arrives in real time."""

    type: Literal["level"] = "level"
    at_s: float
    peak_db: float = Field(description="Relative to full scale.")
    lag_s: float = Field(description="How long the oldest audio still to be analysed has waited.")


class Alarm(Event):
    """Something is wrong with the recording, or, with `active` false, is right again or was over at once."""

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
    cut_short: bool = Field(default=False, description="A file was stopped before its end.")


class Order(Frozen):
    """A command that is not itself logged."""

    type: Literal["stop", "transcribe_again"]


# What a person may change. Each goes into the log as it came, followed by its consequences.
Edit = RoleCorrected | VoiceNamed | WordsEdited | Split | Merged | Deleted
Correction = Edit | RolesSwapped | AgeGiven | ParticipantGiven | Marked | Unmarked | Undone
Command = Correction | Blinded | Paused | Redacted | Order

AnyEvent = Annotated[
    SessionStarted
    | Language
    | Utterance
    | Provisional
    | Spliced
    | Relabelled
    | Roles
    | Measures
    | Estimate
    | Course
    | FactsChanged
    | Correction
    | Blinded
    | Paused
    | Redacted
    | Erased
    | Retranscribed
    | Level
    | Alarm
    | Gap
    | SessionEnded,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[AnyEvent] = TypeAdapter(AnyEvent)
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])
