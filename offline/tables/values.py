"""Numbers, times, ages, dates and languages as people type them. A parser's ValueError says what it expected."""

import math
import re
from collections.abc import Collection
from datetime import date, timedelta

DAYS_A_YEAR = 365.25

_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ,.'’])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
_YEARS_MONTHS_DAYS = re.compile(r"(\d{1,3}) ?[;:] ?(\d{1,2})?(?:[.;:](\d{1,2})?)?")
_WITH_UNITS = re.compile(r"(?:([\d.,]+) ?(?:y|yrs?|years?|岁),? ?)?(?:([\d.,]+) ?(?:m|mos?|mths?|months?|个月))?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年]?(\d{1,2})[-/.月]?(\d{1,2})日?(?:[ t]\d\d?:\d\d.*)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4})(?: \d\d?:\d\d.*)?")
_CHINESE = ("cmn", "putonghua", "中文", "普通话")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this number or time proves, if any: 1,234 proves none."""
    found = re.fullmatch(r"[-+\d .,:'’]*?([.,])\d+", text)
    return found[1] if found and text.count(found[1]) == 1 and not _EITHER_MARK.fullmatch(text) else None


def to_number(text: str, marks: Collection[str] = ".") -> float:
    """`marks` are those known to be decimal marks here. They settle what 1,234 and 1.234 mean."""
    if either := _EITHER_MARK.fullmatch(text):
        if either[1] not in marks:
            raise ValueError("could be thousands or a fraction. Write it with no thousands separator")
    elif grouped := _GROUPED.fullmatch(text):
        text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not _PLAIN.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError("should be a number")
    return number


def to_time(text: str, marks: Collection[str] = ".") -> float:
    """Seconds, from 75.5, 1:15.5 or 0:01:15.5."""
    if clock := _CLOCK.fullmatch(text):
        return round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), 6)
    number = text.removesuffix("s").strip()
    if not re.fullmatch(r"\+?[\d.,][\d .,'’]*([eE][+-]?\d+)?", number):
        raise ValueError("should be seconds, or a time such as 1:15.5 or 0:01:15.5")
    return to_number(number, marks)


def to_age(text: str, marks: Collection[str] = ".") -> float:
    """Years, from 7.5, 7;06, 7;06.15, 7y 6m or 90 months."""
    if (parts := _YEARS_MONTHS_DAYS.fullmatch(text)) and int(parts[2] or 0) < 12:
        years = int(parts[1]) + int(parts[2] or 0) / 12 + int(parts[3] or 0) / DAYS_A_YEAR
    elif parts := _WITH_UNITS.fullmatch(text.lower()):
        years = to_number(parts[1] or "0", marks) + to_number(parts[2] or "0", marks) / 12
    else:
        years = to_number(text, marks) if _PLAIN.fullmatch(text) else 0
    if not 0 < round(years, 3) <= 120:
        raise ValueError("should be an age in years, such as 7.5 or 7;06")
    return round(years, 3)


def day_is_first(text: str) -> bool | None:
    """The order that this date proves, if any: 01/02/2024 proves none."""
    if found := _YEAR_LAST.fullmatch(text):
        if found[2] == "." or int(found[1]) > 12:
            return True
        if int(found[3]) > 12:
            return False
    return None


def to_date(text: str, day_first: bool | None = None) -> date:
    """`day_first` is the order that the dates around it prove."""
    text = text.lower()
    months = [number for number, name in enumerate(_MONTHS, 1) if name in text]
    numbers = sorted(re.findall(r"\d+", text), key=len)
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        return date(1899, 12, 30) + timedelta(days=int(text[:5]))  # A spreadsheet's serial number.
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = map(int, found.groups())
    elif found := _YEAR_LAST.fullmatch(text):
        day, month, year = int(found[1]), int(found[3]), int(found[4])
        if day_first is None and day != month and (day_first := day_is_first(text)) is None:
            raise ValueError("could have the day or the month first. Write it as YYYY-MM-DD")
        if not day_first:
            day, month = month, day
    elif len(months) == 1 and len(numbers) == 2 and len(numbers[0]) <= 2 and len(numbers[1]) == 4:
        year, month, day = int(numbers[1]), months[0], int(numbers[0])
    else:
        year = month = day = 0
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError("should be a date, such as 2024-01-31") from None


def to_language(text: str) -> str:
    """The two-letter code where there is one, from en, en-GB, eng or English."""
    from iso639 import Lang, is_language

    name = re.split(r"[-_,(]", text.lower())[0].strip()
    if name in _CHINESE or name.startswith("mandarin"):
        return "zh"
    for spelling in (name.replace("cantonese", "yue"), name.title()):
        if is_language(spelling):
            return str(Lang(spelling).pt1 or Lang(spelling).pt3 or name)
    raise ValueError("should be a language's code or English name, such as en or Mandarin")


def age_parts(years: float) -> tuple[int, int, int]:
    """Whole years, months and days."""
    months = int(years * 12 + 0.01)  # Ages are kept to three decimals.
    return *divmod(months, 12), max(0, round((years - months / 12) * DAYS_A_YEAR))


def age_between(birth: date, day: date) -> float:
    if not 0 < (years := round((day - birth).days / DAYS_A_YEAR, 3)) <= 120:
        raise ValueError("should be up to 120 years before the session")
    return years
