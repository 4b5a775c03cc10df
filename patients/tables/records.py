"""A table and its layout -> one checked record a row, with who and when as well as the measures."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time

from patients.clinical.measure import Kind, Measure, Section, Value
from patients.clinical.parsing import Refused, is_blank, parse
from patients.tables.cells import DITTO_MARKS, Dates
from patients.tables.dates import local_today, read_moment, read_time
from patients.tables.headers import (
    BIRTH_DATE,
    DIED_ON,
    FIELDS,
    NOTE,
    SYMPTOMS,
    TEST_NAME,
    TEST_UNIT,
    TEST_VALUE,
    VISIT_DATE,
    VISIT_TIME,
    recognise,
)
from patients.tables.layout import Column, Layout
from patients.tables.table import Table
from patients.tables.values import ROW, batches

_NAME_PARTS = ("given_name", "middle_name", "family_name")
_TEXT_FIELDS = (
    *("name", *_NAME_PARTS, "phone", "village", "second_contact", "folder_number", "clinic_number"),
    *("site", "meter", NOTE, SYMPTOMS, TEST_NAME, TEST_VALUE, TEST_UNIT),
)
_CONSENT = Measure("consent_to_call", FIELDS["consent_to_call"], Kind.YES_NO, Section.OFF_PAGE)


@dataclass
class Record:
    position: int
    line: int
    cells: Sequence[str]
    observations: dict[str, Value]  # the valid values, age and sex among them; nothing is derived but age
    further_readings: list[dict[str, Value]]  # such as an RBS beside an FBS, or a second pressure
    problems: dict[str, str]  # by measure or field key, or "row". Any at all means that the row is refused.
    text: dict[str, str] = field(default_factory=dict)  # name, phone, note and the like, by key
    birth_date: date | None = None  # None where only an age or a birth year is known: see observations["age"]
    birth_year: int | None = None  # where that is all the row gives
    died_on: date | None = None
    consent_to_call: bool | None = None
    visit_date: date | None = None
    visit_time: time | None = None  # has a zone only if the cell names one


def records(table: Table, layout: Layout, *, today: date | None = None) -> Iterator[Record]:
    today = today or local_today()
    dates = Dates(layout, today)
    text_columns = layout.holding(*_TEXT_FIELDS)
    parsed = (VISIT_DATE, VISIT_TIME, BIRTH_DATE, DIED_ON, _CONSENT.key)
    other_columns = [column for key in parsed for column in layout.holding(key)[:1]]
    for batch in batches(table, layout, today=today, dated=True):
        chunk = batch.chunk
        for place, cells in enumerate(chunk.rows):
            further = [reading for coded in batch.further if (reading := batch.observations(place, coded))]
            problems = batch.problems.get(place, {})
            record = Record(
                chunk.start + place, chunk.lines[place], cells, batch.observations(place), further, problems
            )
            if dates.visit_column and (day := batch.dittoed.get(place)):  # written out, for a refused row too
                at = dates.visit_column.index
                record.cells = (*cells[:at], day, *cells[at + 1 :])
            if ROW not in problems:
                record.text = _text(text_columns, cells)
                for column in other_columns:
                    _add_field(record, column, dates, today)
            yield record


def _text(columns: list[Column], cells: Sequence[str]) -> dict[str, str]:
    text: dict[str, str] = {}
    for column in columns:
        cell = " ".join(unicodedata.normalize("NFC", cells[column.index].replace("\0", "")).split())
        if cell.casefold() in DITTO_MARKS:  # which would otherwise be somebody's village
            continue
        # “Na” and “Nan” are names too.
        if not is_blank(cell) or (str(column.key).endswith("name") and cell in ("Na", "Nan")):
            if column.key == "family_name" and text.get(column.key, cell) != cell:  # the father's and the mother's
                text[column.key] += f" {cell}"
            if column.key in (NOTE, SYMPTOMS):
                cell = f"{column.name}: {cell}" if recognise(column.name).key == SYMPTOMS else cell
                text[NOTE] = f"{text[NOTE]}; {cell}" if NOTE in text else cell
            else:
                text.setdefault(str(column.key), cell)
    whole = text.get("name", "")
    parts = [text.pop(key, "") for key in _NAME_PARTS]
    # Beside a surname, a “Name” column holds the given names, unless it already has the surname in it.
    missing = [part if not set(part.casefold().split()) <= set(whole.casefold().split()) else "" for part in parts]
    if name := " ".join(filter(None, [missing[0], whole, *missing[1:]])):
        text["name"] = name
    return text


def _add_field(record: Record, column: Column, dates: Dates, today: date) -> None:
    cell = record.cells[column.index]
    try:
        if column.key == VISIT_DATE:
            record.visit_date, record.visit_time = dates.visit(cell)
        elif column.key == BIRTH_DATE:
            birth = dates.birth(cell, record.visit_date)
            record.birth_date, record.birth_year = birth.day, birth.year
        elif is_blank(cell):
            return
        elif column.key == VISIT_TIME:
            record.visit_time = read_time(cell)
        elif column.key == DIED_ON:
            record.died_on = read_moment(cell, column.date_order, today)[0]
        else:
            record.consent_to_call = bool(parse(_CONSENT, cell))
    except Refused as refusal:
        if record.problems.get("age") == str(refusal):  # the same fault, met while working the age out
            del record.problems["age"]
        record.problems[str(column.key)] = str(refusal)
