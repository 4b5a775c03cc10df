"""The idempotency key of an imported patient, format version 1.

The text is Python literal syntax. The type names in it are stored data, and do not follow a rename.
"""

from patients.clinical.measure import Quantity, Value
from patients.imports.entries import Entry, content
from patients.imports.people import Person
from patients.imports.rows import Row

_QUANTITY_TEMPLATE = "Quantity(value=Decimal('{value}'), unit='{unit}', comparator='{comparator}')"
_ENUM_LITERALS: dict[tuple[str, Value], str] = {
    ("test", "fasting"): "LabTest.FASTING",
    ("test", "hba1c"): "LabTest.HBA1C",
    ("test", "ogtt"): "LabTest.OGTT",
    ("sample", "valid"): "LabResult.Sample.VALID",
}


def serialize_source_row(person: Person, row: Row, facility_id: int) -> str:
    """Return the text whose MAC is the `Patient.source_key` for `row` of `person` at `facility_id`."""
    return repr([facility_id, row.key or _list_identity_parts(person, row)])


def _list_identity_parts(person: Person, row: Row) -> list[object]:
    """Return built-in values only, since the `repr` of any other type holds its class and field names."""
    identity = row.who
    parts: list[object] = [identity.words, identity.sex, str(row.stated_birth)]
    parts += [identity.phones, identity.village, identity.folder]
    if not identity.is_distinct:
        parts += [person.repeat, str(row.is_dated and row.day), *map(_serialize_entry, row.entries)]
    return parts


def _serialize_entry(entry: Entry) -> list[str]:
    return sorted(f"('{key}', {_serialize_value(key, value)})" for key, value in content(entry))


def _serialize_value(key: str, value: Value) -> str:
    if isinstance(value, Quantity):
        return _QUANTITY_TEMPLATE.format(value=value.value, unit=value.unit, comparator=value.comparator)
    if isinstance(value, bool):
        return str(value)
    return _ENUM_LITERALS.get((key, value), f"'{value}'")
