"""Questions that keep a visit from being imported under the wrong date."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from django.utils.translation import gettext as _

from patients.clinical.parsing import Refused, bare_number
from patients.tables.cells import measures_of
from patients.tables.dates import read_moment
from patients.tables.headers import BIRTH_DATE, VISIT_DATE
from patients.tables.layout import IGNORE, Column, Layout, Question


def ask_if_dates(columns: list[Column], today: date) -> None:
    """Old visits under an unknown header must not pass for today's."""
    for column in columns:
        if column.examples and (
            any(_is_date(cell, today) for cell in column.examples) or "date" in column.name.lower()
        ):
            text = _("Column “%(column)s”, with values such as %(value)s, may hold the visits' dates.")
            text %= {"column": column.name, "value": column.examples[0]}
            column.question = Question("column", VISIT_DATE, text, [VISIT_DATE, BIRTH_DATE, IGNORE])


def ask_if_later_visits(layout: Layout, chosen: Mapping[str, str], today: date) -> None:
    """In “Date, FBS, Review date, FBS”, last week's danger must not pass for last year's."""
    measured: set[str | None] = set()
    earlier: set[str | None] = set()  # those to the left of the other date
    other_date: Column | None = None
    has_date = False
    for column in layout.columns:
        if column.key in (VISIT_DATE, None) and any(_is_date(cell, today) for cell in column.examples):
            if has_date:
                other_date, earlier = column, set(measured)
            has_date |= column.key == VISIT_DATE
        elif measures_of(column) and column.examples:
            if other_date and column.key in earlier and column.name not in chosen:
                text = _(
                    "Column “%(column)s” may be of the date in “%(date)s”, but a row has one date. "
                    "Import each date's columns in turn, and ignore the others."
                ) % {"column": column.name, "date": other_date.name}
                column.question = Question("column", str(column.key), text, [IGNORE, str(column.key)])
            measured.add(column.key)


def _is_date(cell: str, today: date) -> bool:
    """A spreadsheet's day number counts too, if it is of this century."""
    for order in ("dmy", "mdy"):
        with suppress(Refused):
            return read_moment(cell, order, today)[0].year >= 2000 or bare_number(cell) is None
    return False
