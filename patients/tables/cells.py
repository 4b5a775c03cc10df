"""One cell of a recognised column -> its value."""

import re
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cache, lru_cache, partial

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Value
from patients.clinical.parsing import YES, Refused, bare_number, is_blank, parse, split_pressure
from patients.clinical.text import gettext as _
from patients.tables.dates import age_on, read_moment
from patients.tables.headers import (
    AGE_AND_SEX,
    BIRTH_DATE,
    PRESSURE,
    SYMPTOMS,
    VISIT_DATE,
    known_unit,
    label,
    recognise,
)
from patients.tables.layout import Column, Layout
from patients.tables.symptoms import MEASURES_TOLD, read_symptoms

PARTS = {PRESSURE: ("systolic", "diastolic"), AGE_AND_SEX: ("age", "sex"), SYMPTOMS: MEASURES_TOLD}
DITTO_MARKS = ('"', "''", "”", "〃", "ditto", "-do-")
_DATES_KEPT = 50_000
_OLDEST_VISIT_YEARS = 60
_SEX = re.compile(r"(?<![a-z])(female|male|f|m)(?![a-z])|(?<=y)[fm]$", re.IGNORECASE)
# “5.6 (F)”, “RBS 140”: a glucose with its timing in the same cell.
_TIMING = re.compile(r"(?<![a-z/])(non[ -]?fasting|fasting|random|[fr]b[sg]|[fr])(?![a-z/])", re.IGNORECASE)


@dataclass(frozen=True)
class Birth:
    """A birth date, a birth year or an age: whichever the cell holds."""

    day: date | None = None
    year: int | None = None
    age: Value | None = None


class Dates:
    """Reads the birth and visit dates of one table, each distinct cell once."""

    def __init__(self, layout: Layout, today: date) -> None:
        self.birth_column = next(iter(layout.holding(BIRTH_DATE)), None)
        self.visit_column = next(iter(layout.holding(VISIT_DATE)), None)
        self._today = today
        self.visit = lru_cache(_DATES_KEPT)(self._visit)
        self._birth_by_today = lru_cache(_DATES_KEPT)(partial(self._birth, day=today))

    def birth(self, cell: str, visit_day: date | None) -> Birth:
        birth, day = self._birth_by_today(cell), visit_day or self._today
        follows_visit = (birth.day and birth.day > day) or (birth.year and birth.year > day.year)
        return self._birth(cell, day) if follows_visit else birth

    def age(self, birth_cell: str, visit_cell: str) -> Value | None:
        """On the day of the visit, or today if the row has no date."""
        day = (self.visit(visit_cell)[0] if birth_cell.strip() else None) or self._today
        birth = self.birth(birth_cell, day)
        if birth.day:
            return _years(age_on(birth.day, day))
        return _years(day.year - birth.year) if birth.year else birth.age

    def _birth(self, cell: str, day: date) -> Birth:
        return _read_birth(self.birth_column, cell, day) if self.birth_column else Birth()

    def _visit(self, cell: str) -> tuple[date | None, time | None]:
        return _read_visit_date(self.visit_column, cell, self._today) if self.visit_column else (None, None)


def measures_of(column: Column) -> tuple[str, ...]:
    return (column.key,) if column.key in MEASURES else PARTS.get(column.key or "", ())


def code_of(cell: str) -> str:
    """The form in which `Column.codes` lists a cell."""
    return re.sub(r"(?<=\d)[.,]0+$", "", cell.strip().casefold())


def read_value(column: Column, key: str, cell: str, unit_cell: str = "") -> Value | None:
    """The value of one of the column's measures. Raises Refused."""
    text = column.codes.get(code_of(cell), cell) if column.codes else cell
    if is_blank(text) or (key == "bmi" and text.startswith("#")):  # a BMI formula fails wherever height is empty
        return None
    if column.key == SYMPTOMS:
        if code_of(text) in YES and recognise(column.name).key == SYMPTOMS:
            raise Refused(_("Symptoms “%(text)s” does not say which.") % {"text": text.strip()})
        return key in read_symptoms(text).keys or None
    if column.key in PARTS:
        text = _split(column.key, text)[PARTS[column.key].index(key)]
    if key == "glucose":
        text = without_timing(text)
    unit, scale = column.unit, column.scale
    if not is_blank(unit_cell):
        if written := known_unit(key, unit_cell):
            unit, scale = written
        else:
            return parse(MEASURES[key], f"{text} {unit_cell}")
    if scale != 1 and (number := bare_number(text)) is not None:
        text = f"{number * Decimal(scale):f}"
    return parse(MEASURES[key], text, unit)


def timing_in(cell: str) -> Value | None:
    found = _TIMING.findall(cell)
    return (
        parse(MEASURES["glucose_timing"], found[0]) if len(found) == 1 and len(cell.strip()) > len(found[0]) else None
    )


def without_timing(cell: str) -> str:
    return _TIMING.sub("", cell).strip(" ()[]:=,-") if timing_in(cell) else cell


def _read_birth(column: Column, cell: str, day: date) -> Birth:
    """`day` is the day of the visit, which no birth can follow."""
    if is_blank(cell):
        return Birth()
    number = bare_number(cell)
    if number is not None and number % 1 == 0 and day.year - 120 <= number <= day.year:
        return Birth(year=int(number))
    if (len(re.findall(r"\d+", cell)) == 1 and not re.search(r"\d{4}", cell)) or (number is not None and number < 200):
        if number is not None and "year" in column.name.casefold():
            raise Refused(_("Birth year “%(text)s” needs all four digits.") % {"text": cell.strip()})
        return Birth(age=parse(MEASURES["age"], cell))
    return Birth(day=_moment(column, cell, day)[0])


@cache
def _years(count: int) -> Value | None:
    return parse(MEASURES["age"], str(count))


def _read_visit_date(column: Column, cell: str, today: date) -> tuple[date | None, time | None]:
    if is_blank(cell):
        return None, None
    day, clock = _moment(column, cell, today)
    if age_on(day, today) > _OLDEST_VISIT_YEARS:
        raise Refused(_("Visit date “%(text)s” is in the future or too long ago.") % {"text": cell.strip()})
    return day, None if clock == time() else clock  # midnight is how a date with no time is often stored


def _moment(column: Column, cell: str, latest: date) -> tuple[date, time | None]:
    try:
        return read_moment(cell, column.date_order, latest)
    except Refused as refusal:
        raise Refused(f"{label(str(column.key))} {refusal}") from None


def _split(key: str, text: str) -> tuple[str, str]:
    if key == AGE_AND_SEX:
        sex = _SEX.search(text)
        return _SEX.sub("", text, count=1).strip(" /,-()"), sex[0] if sex else ""
    if halves := split_pressure(text):
        return halves
    raise Refused(_("Blood pressure “%(text)s” is not two numbers, such as 140/90.") % {"text": text.strip()[:60]})
