"""Tables that name each row's test in one column and give its result in another."""

import re
from collections.abc import Mapping
from itertools import islice

from django.utils.translation import gettext as _

from patients.clinical.catalogue import GLUCOSE, MEASURES
from patients.clinical.parsing import Refused, bare_number, parse
from patients.imports import export_format
from patients.imports.entries import Readings
from patients.tables import headers
from patients.tables.headers import PRESSURE, TEST_NAME, TEST_UNIT, TEST_VALUE, known_unit, recognise
from patients.tables.layout import Layout, Question
from patients.tables.table import Table
from patients.tables.units import units_allowed

_TEST_HEADER = re.compile(r"((lab|laboratory|confirmatory) )?(test( name| type| done)?|investigation|analyte)")
_VALUE_HEADER = re.compile(r"((lab|test) )?(results?|value|reading)( value)?( ?[(\[].*)?")


def columns_of(table: Table) -> dict[str, str]:
    """The keys of such a list's columns, by name. Empty for any other table."""
    known: dict[str, str] = {}
    plain = {name: name.casefold().replace("_", " ") for name in table.names}
    test = next((name for name in plain if _TEST_HEADER.fullmatch(plain[name])), None)
    value = next((name for name in plain if _VALUE_HEADER.fullmatch(plain[name])), None)
    if test and value and _holds_numbers(table, value):
        known |= {test: TEST_NAME, value: TEST_VALUE}
        known |= {name: TEST_UNIT for name in plain if re.fullmatch(r"(result )?(units?|uom)", plain[name])}
    return known


def _holds_numbers(table: Table, name: str) -> bool:
    """Or else it is a verdict, whose “High” is not a meter's HI."""
    cells = [cell for row in islice(table.rows(), 2000) if (cell := row.cells[table.names.index(name)].strip())]
    return sum(any(map(str.isdecimal, cell)) for cell in cells) >= len(cells) / 2


def tests_listed(table: Table, layout: Layout, units_given: Mapping[str, str]) -> set[str]:
    """The tests of a list with one to a row. Also settles the unit of its glucose values, or asks for it."""
    if not (layout.holding(TEST_NAME) and layout.holding(TEST_VALUE)):
        return set()
    names, values, units = layout.holding(TEST_NAME)[0], layout.holding(TEST_VALUE)[0], layout.holding(TEST_UNIT)
    tests, numbers = set(), []
    for row in table.rows():
        tests.add(test := row.cells[names.index])
        has_unit = any(row.cells[column.index].strip() for column in units) or recognise(test).unit
        if recognise(test).key == "glucose" and not has_unit and (number := bare_number(row.cells[values.index])):
            numbers.append(number)
    if written := units_given.get(values.name) or headers.unit_in(values.name, "glucose"):
        allowed = [unit.code for unit in GLUCOSE.units if (unit.code, 1) == known_unit("glucose", written)]
    else:
        allowed = units_allowed(GLUCOSE, numbers[:2000])
    if len(allowed) == 1:
        values.unit, values.unit_from_values = allowed[0], not written
    elif numbers:
        text = _("Column “%(column)s” names no unit for its glucose results.") % {"column": values.name}
        values.question = Question("unit", "glucose", text, [unit.code for unit in GLUCOSE.units])
    return tests


def holds_results(layout: Layout, tests: set[str]) -> bool:
    """Vitals or random glucoses beside the tests mark a screening register, whose readings confirm nothing."""
    is_screening = layout.holding("height", "weight", "waist", "systolic", PRESSURE) or any(
        recognise(test).implied.get("glucose_timing") == "random" for test in tests
    )
    return bool(tests) and not is_screening


def with_listed_test(readings: Readings, text: Mapping[str, str], glucose_unit: str | None) -> Readings:
    meaning, cell = recognise(text.get(TEST_NAME, "")), text[TEST_VALUE]
    if meaning.key not in export_format.VISIT_MEASURES:
        raise Refused(_("“%(test)s” is not a test that DiaScreen keeps.") % {"test": text.get(TEST_NAME, "")[:60]})
    measure, unit = MEASURES[meaning.key], glucose_unit if meaning.key == "glucose" else None
    if written := text.get(TEST_UNIT) or meaning.unit:
        unit, scale = known_unit(measure.key, written) or (None, 0)
        cell = cell if scale == 1 else f"{cell} {written}"
    elif measure.key == "hba1c" and (number := bare_number(cell)):
        unit = next(iter(allowed), None) if len(allowed := units_allowed(measure, [number])) == 1 else None
    if (value := parse(measure, cell, unit)) is None:
        return readings
    listed = {measure.key: value, **meaning.implied}
    return [*readings, listed] if measure.key in readings[0] else [readings[0] | listed, *readings[1:]]
