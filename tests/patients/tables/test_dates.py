from datetime import UTC, date, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical.parsing import Refused
from patients.tables.dates import read_moment, read_time

TODAY = date(2026, 6, 1)
FORMS = {"%d/%m/%Y": "dmy", "%m-%d-%y": "mdy", "%d.%m.%y": "dmy", "%y/%m/%d": "ymd"} | dict.fromkeys(
    ("%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y")
)


@given(st.dates(date(1926, 6, 2), TODAY), st.sampled_from(list(FORMS)))
def test_any_day_of_the_last_century_reads_back(day, form):
    assert read_moment(day.strftime(form), FORMS[form], TODAY) == (day, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("25/12/26", (date(1926, 12, 25), None)),
        ("3rd of March 1970", (date(1970, 3, 3), None)),
        ("46054.5", (date(2026, 2, 1), time(12))),
        ("2026-02-01T00:30:00Z", (date(2026, 2, 1), time(0, 30, tzinfo=UTC))),
        ("13/02/2026 2:05 pm", (date(2026, 2, 13), time(14, 5))),
    ],
)
def test_other_forms(text, expected):
    assert read_moment(text, None, TODAY) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [("01/02/2026", "day or the month"), ("2027-01-01", "future"), ("31/02/2026", "not a date"), ("May", "not a date")],
)
def test_refusals(text, message):
    with pytest.raises(Refused, match=message):
        read_moment(text, None, TODAY)


@given(st.text("0123456789/-.: aprTZ+²", max_size=22))
def test_any_text_gives_a_past_date_or_a_refusal(text):
    try:
        assert read_moment(text, "dmy", TODAY)[0] <= TODAY
    except Refused as refusal:
        assert text.strip() in str(refusal)


@pytest.mark.parametrize("text", ["00:30", "12:30 AM", "0030", "00.30", "0.0208333333"])
def test_times(text):
    assert read_time(text) == time(0, 30)
