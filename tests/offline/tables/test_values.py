from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asd_stream.offline.tables.values import age_parts, to_age, to_date, to_language, to_number, to_time


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (to_number, "12,5", 12.5),
        (to_number, "1.234", 1.234),
        (to_number, "1.234,5", 1234.5),
        (to_number, "1,234.5", 1234.5),
        (to_number, "1 234", 1234),
        (to_number, "1.25E+01", 12.5),
        (to_time, "75.5", 75.5),
        (to_time, "1:15,5", 75.5),
        (to_time, "01:01:15.500", 3675.5),
        (to_time, "75:30", 4530),
        (to_age, "7,5", 7.5),
        (to_age, "7;06.", 7.5),
        (to_age, "7:6", 7.5),
        (to_age, "7y 6m", 7.5),
        (to_age, "90 months", 7.5),
        (to_age, "1;10.04", 1.844),
        (to_date, "31/01/2024", date(2024, 1, 31)),
        (to_date, "1/31/2024", date(2024, 1, 31)),
        (to_date, "01.02.2024", date(2024, 2, 1)),
        (to_date, "31 Jan 2024", date(2024, 1, 31)),
        (to_date, "45322", date(2024, 1, 31)),
        (to_language, "English", "en"),
        (to_language, "en-GB", "en"),
        (to_language, "zho", "zh"),
        (to_language, "Mandarin", "zh"),
        (to_language, "Cantonese", "yue"),
    ],
)
def test_values_as_people_type_them(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (to_number, "1,234", "thousands"),
        (to_number, "1e999", "a number"),
        (to_time, "-3", "seconds"),
        (to_time, "1:75", "seconds"),
        (to_age, "7;14", "an age"),
        (to_age, "150", "an age"),
        (to_date, "01/02/2024", "day or the month"),
        (to_date, "2024-02-30", "a date"),
        (to_language, "Elvish", "language"),
    ],
)
def test_a_doubtful_value_is_not_guessed(parse, text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 99), st.integers(0, 11), st.integers(0, 29))
def test_an_age_keeps_its_years_months_and_days(years, months, days):
    assert age_parts(to_age(f"{years};{months:02}.{days:02}")) == (years, months, days)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789.,:;/- ey'm٣²", max_size=14))
def test_any_text_gives_a_value_in_range_or_our_own_message(text):
    for parse, valid in (
        (to_time, lambda value: value >= 0),
        (to_age, lambda value: 0 < value <= 120),
        (to_date, bool),
    ):
        try:
            assert valid(parse(text))
        except ValueError as error:
            assert str(error).startswith(("should", "could be", "could have"))
