"""A human transcript as its file gives it, before its speakers have roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from asd_stream.models.errors import AsdStreamError, InputError, first_line


@dataclass(frozen=True)
class Speech:
    """What was said, without annotation codes."""

    text: str = ""
    tokens: tuple[str, ...] = ()
    """Its words, but for those marked as fillers, fragments or retraced."""
    unintelligible: bool = False
    vocal: bool = False
    """It has a sound such as a laugh. A line with no words and no such sound is a gesture or a note."""


@dataclass(frozen=True)
class Line:
    """One utterance, under the speaker's name that the file uses."""

    speaker: str
    speech: Speech
    start_s: float | None = None
    end_s: float | None = None


@dataclass(frozen=True)
class Speaker:
    """What a file declares of a speaker or tier."""

    role: str = ""
    age: float | None = None
    dependent: bool = False
    """An ELAN tier that annotates another. It is read only if asked for by name."""


@dataclass(frozen=True)
class ParsedTranscript:
    """What every format's reader returns."""

    lines: list[Line]
    speakers: dict[str, Speaker] = field(default_factory=dict)
    language: str | None = None
    participant: str | None = None
    play: bool = False
    """Its header says that it is of play."""


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Around another library's parser, none of which has one class of error for a damaged file."""
    try:
        yield
    except (AsdStreamError, OSError):
        raise
    except Exception as error:
        cause = "it is neither UTF-8 nor UTF-16" if isinstance(error, UnicodeError) else first_line(error)[:200]
        raise InputError(f"{path} cannot be read as {kind}: {cause.rstrip('.?')}. Save it again there.") from None
