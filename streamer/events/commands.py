"""What a person can ask of a session. All but an `Order` and `CodesGiven` are logged, and so are events too."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, TypeAdapter, model_validator

from asd_stream.models.score.calibration import HIGHEST_CODE, ITEM_NAME
from asd_stream.streamer.events.base import Event, Role
from asd_stream.streamer.events.facts import Age
from asd_stream.streamer.validation import Frozen

Seconds = Annotated[float, Field(ge=0, le=1e6)]
Text = Annotated[str, Field(max_length=10_000)]
ItemName = Annotated[str, Field(pattern=f"^{ITEM_NAME}$")]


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
    """A person said that child and adult were the wrong way round. Lines corrected one by one stay as they are."""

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


class CodesGiven(Frozen):
    """One rater's codes for the session, or with no rater the consensus. They are kept out of the log."""

    type: Literal["codes_given"] = "codes_given"
    rater: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)] | None
    codes: dict[ItemName, Annotated[int, Field(ge=0, le=HIGHEST_CODE)]] = Field(
        max_length=60, description="By item. They replace the rater's earlier ones, and none withdraws those."
    )


class Coded(Event):
    """A rater gave codes, or with no rater the consensus was given."""

    type: Literal["coded"] = "coded"
    rater: str | None


class Order(Frozen):
    """A command that is not itself logged."""

    type: Literal["stop", "transcribe_again"]


# An edit changes one utterance. A correction is anything that Undo can take back, and Undo itself.
Edit = RoleCorrected | VoiceNamed | WordsEdited | Split | Merged | Deleted
RoleStatement = RoleCorrected | VoiceNamed | RolesSwapped
Correction = Edit | RolesSwapped | AgeGiven | ParticipantGiven | Marked | Unmarked | Undone
Command = Correction | Blinded | Paused | Redacted | CodesGiven | Order
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])
