"""When two codes name one participant. Lists, tables, training and `forget` all ask here."""

import re
import unicodedata


def participant_key(code: str) -> str:
    """Equal for any two spellings of one code: P04 and p04, or 007 and the 7 or 7.0 that a spreadsheet makes of it."""
    folded = " ".join(unicodedata.normalize("NFKC", code).split()).casefold()
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", folded)


def same_participant(first: str | None, second: str | None) -> bool:
    """False if either has no code."""
    return bool(first and second and participant_key(first) == participant_key(second))


class Spellings:
    """Gives each code the spelling in which it first came, so that one participant is one in a table."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def of(self, code: str) -> str:
        return self._first.setdefault(participant_key(code), code)
