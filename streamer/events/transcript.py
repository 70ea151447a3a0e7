"""Events that say who said what."""

from collections.abc import Iterable
from typing import Literal, Protocol

from pydantic import Field
from pydantic.dataclasses import dataclass

from asd_stream.streamer.events.base import Event, Role
from asd_stream.streamer.validation import Frozen

DOUBTFUL_ROLE = 0.7  # A role or a word less sure than this is marked for a person to check.
DOUBTFUL_WORD = 0.5

Mark = Literal["filler", "fragment", "retraced"]


class Language(Event):
    """The session's language. Speech in any other is written as spoken, and adds no words to the measures."""

    type: Literal["language"] = "language"
    code: str
    heard: bool = Field(
        default=False,
        description="Nobody named it. Most of the speech that counts is in it. If that changes, it is sent again.",
    )


@dataclass(slots=True, kw_only=True, config=Frozen.model_config)
class Word:
    # A session holds all of its words, and this takes a third of the memory of a model.
    text: str = Field(description="With its leading space, if it has one.")
    start_s: float
    end_s: float
    probability: float = Field(description="A score for how sure the word is. Under 0.5, it is marked as doubtful.")
    mark: Mark | None = Field(default=None, description="A word with a mark is not counted.")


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
        default=(), description="As the recogniser heard them. Empty once a person has changed the text."
    )
    engine: str | None = Field(default=None, description="The recogniser that wrote it: whisper or parakeet.")
    language: str | None = Field(default=None, description="What it was heard to be in. Null means the session's.")
    tokens: tuple[str, ...] | None = Field(
        default=None,
        description="From a human transcript: the words that count, without fillers, fragments or retracings.",
    )
    unintelligible: bool = Field(default=False, description="A transcriber could not make out some or all of it.")
    pitch_hz: float | None = Field(default=None, description="The median over its voiced frames.")
    pitch_range_st: float | None = Field(
        default=None, description="From the 10th to the 90th percentile, in semitones."
    )


def text_of_words(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()


class Recognised(Protocol):
    """What a recogniser made of one utterance."""

    @property
    def words(self) -> tuple[Word, ...]: ...
    @property
    def engine(self) -> str | None: ...
    @property
    def language(self) -> str | None: ...


def with_words(utterance: Utterance, heard: Recognised) -> Utterance:
    """The utterance with a recogniser's words. With none, it is a vocalisation."""
    written = {"text": text_of_words(heard.words), "kind": "speech" if heard.words else "vocalisation"}
    return utterance.model_copy(
        update=written | {"words": heard.words, "engine": heard.engine, "language": heard.language}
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


class Retranscribed(Event):
    """How far transcribing again has come. The new words come as `utterance` events."""

    type: Literal["retranscribed"] = "retranscribed"
    model: str
    done: int
    total: int


class Erased(Event):
    """Holds the place of an event that a redaction took out."""

    type: Literal["erased"] = "erased"
