"""What a model is trained to estimate, beyond the four items: `--target NAME`, or `NAME=LOW-HIGH`."""

import re
from collections.abc import Sequence

from asd_stream.models.errors import SettingsError
from asd_stream.models.score.calibration import HIGHEST_CODE, ITEM_NAME, ITEMS, NOT_SEVERITIES, Items
from asd_stream.offline.tables.reading import key_of

_ITEM = r"(.*_)?({})(_(code|score|raw|item|[a-z]?\d+))*"
_TOTAL = r"(ados_?2?_)?({})(_(total|score|raw))*"
# The headings under which each is kept, as `key_of` gives them, and its codes.
_KNOWN = {
    _ITEM.format("oinf|offers_information"): ITEMS["OINF"],
    _ITEM.format("conv|conversation"): ITEMS["CONV"],
    _ITEM.format("ins|insight(_into_.*)?"): ITEMS["INS"],
    _ITEM.format(r"arsc|amount_of_reciprocal_social_comm\w*"): ITEMS["ARSC"],
    _TOTAL.format("sa|social_affect"): range(21),
    _TOTAL.format(r"rrb|restricted_and_repetitive_behaviou?rs?"): range(9),
    _TOTAL.format("overall|total"): range(29),
    _TOTAL.format("css|calibrated_severity|comparison"): range(1, 11),
}
_ANY_ITEM = range(4)
_NEVER_CODES = (99, 999, -9, -99, -999)


def targets_of(options: Sequence[str]) -> Items:
    targets: dict[str, range] = {}
    for option in options:
        found = re.fullmatch(rf"({ITEM_NAME}?)\s*(?:=\s*(\d+)\s*(?:-|–|to|\.\.)\s*(\d+))?", option.strip())
        if not found or (found[2] and not int(found[2]) < int(found[3]) <= HIGHEST_CODE):
            raise SettingsError(f"--target {option} should be a name, or NAME=LOW-HIGH with HIGH up to {HIGHEST_CODE}.")
        name = next((each for each in (*ITEMS, *targets) if is_named(found[1], each)), found[1].strip())
        usual = _KNOWN.get(headings_of(name), _ANY_ITEM)
        targets[name] = range(int(found[2]), int(found[3]) + 1) if found[2] and name not in ITEMS else usual
    return targets


def headings_of(name: str) -> str:
    """A regular expression for `key_of` the headings that mean this item."""
    key = key_of(name)
    known = (pattern for pattern in _KNOWN if re.fullmatch(pattern, key))
    return next(known, rf"(ados_?2?_)?{re.escape(key)}(_(code|score))?")


def is_named(heading: str, item: str) -> bool:
    return bool(re.fullmatch(headings_of(item), key_of(heading)))


def checked_code(number: int, codes: range) -> int | None:
    """None if it stands for no code. In a total, 7, 8 and 9 are scores like any other."""
    if number in _NEVER_CODES or (not _is_total(codes) and number in NOT_SEVERITIES):
        return None
    if number not in codes:
        raise ValueError(what_is_wanted(codes))
    return number


def what_is_wanted(codes: range) -> str:
    missing = "empty" if _is_total(codes) else "7, 8, 9 or empty"
    return f"should be a code from {codes[0]} to {codes[-1]}, or {missing} if it was not scored"


def _is_total(codes: range) -> bool:
    return codes[-1] >= min(NOT_SEVERITIES)
