"""A file, with what its columns hold."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from django.utils.translation import gettext as _

from clinic.serialization import declare_json_format, deserialize_dataclass, serialize_dataclass
from patients.imports import export_format, laboratory_lists
from patients.imports.outcome import REJECTION_COLUMNS
from patients.imports.visit_dates import ask_if_dates, ask_if_later_visits
from patients.tables.headers import (
    PRESSURE,
    SYMPTOMS,
    TEST_NAME,
    TEST_VALUE,
    VISIT_DATE,
    recognise,
)
from patients.tables.layout import IGNORE, Layout, Options
from patients.tables.limits import MEGABYTE, Limits, TableError
from patients.tables.proposal import propose
from patients.tables.table import Table, open_table

LARGEST_UPLOAD = 50 * MEGABYTE
LIMITS = Limits(text_bytes=200 * MEGABYTE, rows=500_000, columns=300)  # an import holds its rows in memory

_WHO = ("name", "given_name", "family_name", "folder_number", "clinic_number")


@declare_json_format(
    *("sheet", "encoding", "columns", "units", "codes", "date_order", "date", "results", "unusual_confirmed"), version=1
)
@dataclass
class Choices:
    """A person's answers to what the file leaves open."""

    sheet: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    date_order: str | None = None
    date: str | None = None  # in ISO form, for rows that have none
    results: bool | None = None  # glucose and HbA1c are confirmatory results, and not screening readings
    unusual_confirmed: bool = False  # someone has checked the values that are possible but unlikely

    def to_json(self) -> str:
        return json.dumps(serialize_dataclass(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Choices:
        return deserialize_dataclass(cls, json.loads(text or "{}"))


@dataclass
class Source:
    table: Table
    layout: Layout
    choices: Choices
    today: date
    holds_results: bool

    @property
    def is_export(self) -> bool:
        return export_format.is_export(self.table.names)

    @property
    def date_for_undated(self) -> date | None:
        """A file with no dates at all is today's list. A gap among dates is a mistake."""
        if self.choices.date:
            return date.fromisoformat(self.choices.date)
        return None if self.layout.holding(VISIT_DATE) else self.today

    def require_usable(self) -> None:
        self.layout.require_settled()
        if not self.layout.holding(*_WHO):
            raise TableError(
                _("No column says who each row is about. It takes a name, a folder number or a clinic number.")
            )
        if bool(self.layout.holding(TEST_NAME)) != bool(self.layout.holding(TEST_VALUE)):
            raise TableError(_("A column that names each test goes with one that holds its result. Choose both."))
        if (self.date_for_undated or self.today) > self.today:
            raise TableError(_("The date for rows that have none is in the future."))


def open_file(file: Path | bytes, choices: Choices) -> Table:
    table = open_table(file, sheet=choices.sheet, encoding=choices.encoding, limits=LIMITS)
    for _chunk in table.chunks():  # too many rows, or a broken line, stop it here and not after the slow reading
        pass
    return table


def read_source(table: Table, choices: Choices, today: date) -> Source:
    """Questions are left on their columns, for `require_usable` to raise."""
    columns = {**_known_columns(table), **choices.columns}
    values = [name for name, key in columns.items() if key == TEST_VALUE]
    units = {name: unit for name, unit in choices.units.items() if name not in values}
    layout = propose(table, Options(columns, units, choices.codes, choices.date_order), today=today)
    ask_if_later_visits(layout, columns, today)
    for column in layout.holding(VISIT_DATE)[1:]:
        column.key, column.question, column.note = None, None, _("Another column holds the visit's date.")
    for column in layout.holding(VISIT_DATE):
        column.carried_down &= not choices.date or column.name in columns
    if layout.holding(*export_format.VISIT_MEASURES, PRESSURE, SYMPTOMS, TEST_VALUE) and not (
        layout.holding(VISIT_DATE) or choices.date
    ):
        ask_if_dates([c for c in layout.columns if not c.key and c.name not in columns], today)
    tests = laboratory_lists.tests_listed(table, layout, choices.units)
    source = Source(table, layout, choices, today, laboratory_lists.holds_results(layout, tests))
    return source if choices.results is None else replace(source, holds_results=choices.results)


def _known_columns(table: Table) -> dict[str, str]:
    if export_format.is_export(table.names):
        return export_format.column_keys(table.names)
    known = {name: IGNORE for name in table.names if name in REJECTION_COLUMNS}
    plain = {name: name.casefold().replace("_", " ") for name in table.names}
    if (own := next((name for name in plain if plain[name] == "id"), None)) and _numbers_people(table, own):
        known[own] = "folder_number"
    return known | laboratory_lists.columns_of(table)


def _numbers_people(table: Table, name: str) -> bool:
    """A bare “ID” may only count the rows. If one comes again, it stands for a person."""
    if any(recognise(other).key == "folder_number" for other in table.names):
        return False
    at = table.names.index(name)
    cells = [cell for chunk in table.chunks() for cell in chunk.columns[at] if cell.strip()]
    return len(set(cells)) < len(cells)
