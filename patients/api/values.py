"""Measured values in JSON. What may be sent follows from the catalogue, and is read as pages and files read it."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, ValidationError

from clinic.api.inputs import unknown_fields
from patients.clinical import checks, danger, parsing
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Kind, Measure, Observations, Quantity, Value

Measures = Mapping[str, Measure]  # by the name that the value has in JSON

_NUMBERS = (int, Decimal)
_COMPARATORS = ("", "<", ">")
_PARTS = {"value", "unit", "comparator"}


def read_values(sent: Mapping[str, Any], measures: Measures) -> tuple[dict[str, Value | None], dict[str, Any]]:
    """The values, with None for a blank, and the errors, both by name."""
    values, errors = {}, unknown_fields(sent, measures)
    for name, given in sent.items():
        if measure := measures.get(name):
            try:
                values[name] = None if given is None else _read(measure, given)
            except parsing.Refused as refusal:
                errors[name] = [ErrorDetail(str(refusal), "invalid")]
    return values, errors


def without_blanks(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def unsaved_alerts(values: Observations, limits: danger.Limits) -> list[danger.Alert]:
    """For values that were refused as a whole. A pressure that is the wrong way round raises none."""
    if "systolic" in checks.impossible(values):
        values = {key: value for key, value in values.items() if key not in ("systolic", "diastolic")}
    return danger.alerts(values, limits)


def _read(measure: Measure, given: Any) -> Value | None:
    kind = type(given)
    if kind is str or (kind in _NUMBERS and measure.kind != Kind.CHOICE):
        text = str(given)
        return _parsed(measure.key, text) if len(text) <= parsing.MAX_LENGTH else parsing.parse(measure, text)
    if kind is bool and measure.kind == Kind.YES_NO:
        return bool(given)
    if kind is dict and measure.kind == Kind.NUMBER and given.keys() <= _PARTS:
        value, unit, comparator = given.get("value"), given.get("unit"), given.get("comparator", "")
        if type(value) in _NUMBERS and type(unit) is str and comparator in _COMPARATORS:
            if not (found := parsing.find_unit(measure, unit[: parsing.MAX_LENGTH])):
                units = ", ".join(known.code for known in measure.units)
                raise parsing.Refused(_("%(measure)s is in %(units)s.") % {"measure": measure.name, "units": units})
            return parsing.parse(measure, f"{comparator}{value}", found.code)
    expected = {
        Kind.NUMBER: _("a number, text such as “70 kg”, or an object with `value` and `unit`"),
        Kind.YES_NO: _("true or false"),
        Kind.CHOICE: ", ".join(f'"{choice.code}"' for choice in measure.choices),
    }
    raise parsing.Refused(
        _("For %(measure)s, send %(what)s.") % {"measure": measure.name, "what": expected[measure.kind]}
    )


@lru_cache(maxsize=8192)
def _parsed(key: str, text: str) -> Value | None:
    """People's values are few and come again and again."""
    return parsing.parse(MEASURES[key], text)


def _shown(value: Value) -> Any:
    if not isinstance(value, Quantity):
        return value
    number = int(value.value) if value.value % 1 == 0 else float(value.value)
    return {"value": number, "unit": value.unit} | ({"comparator": value.comparator} if value.comparator else {})


def values_schema(measures: Measures, *, sent: bool) -> dict[str, Any]:
    properties = {name: (_sent_schema if sent else _shown_schema)(measure) for name, measure in measures.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _shown_schema(measure: Measure) -> dict[str, Any]:
    if measure.kind == Kind.YES_NO:
        return {"title": measure.label, "type": "boolean"}
    if measure.kind == Kind.CHOICE:
        return {"title": measure.label, "type": "string", "enum": [choice.code for choice in measure.choices]}
    unit = {"type": "string", "enum": [unit.code for unit in measure.units]}
    return {"title": measure.label} | _quantity_schema(unit)


def _sent_schema(measure: Measure) -> dict[str, Any]:
    forms: list[dict[str, Any]] = [{"type": "string"}, {"type": "null"}]
    if measure.kind == Kind.NUMBER:
        units = [unit.code for unit in measure.units]
        forms.insert(0, _quantity_schema({"type": "string", "examples": units}))
        forms += [{"type": "number"}] if len(units) == 1 else []
        low, high = measure.possible
        about = f"From {low:g} to {high:g} {units[0]}".strip() + (
            f". It may also be in `{'`, `'.join(units[1:])}`" if units[1:] else ""
        )
    elif measure.kind == Kind.YES_NO:
        forms, about = [{"type": "boolean"}, *forms, {"type": "number", "enum": [0, 1]}], "Leave it out if unknown"
    else:
        about = ", ".join(f"`{choice.code}`" for choice in measure.choices)
    return {"description": f"{measure.label}. {about}.", "anyOf": forms}


def _quantity_schema(unit: dict[str, Any]) -> dict[str, Any]:
    properties = {"value": {"type": "number"}, "unit": unit, "comparator": {"type": "string", "enum": _COMPARATORS}}
    return {"type": "object", "properties": properties, "required": ["value", "unit"], "additionalProperties": False}


def values_field(measures: Measures, name: str, *, sent: bool) -> type[serializers.Field[Any, Any, Any, Any]]:
    """A field for an object of these measures. `name` is its schema's."""

    @extend_schema_field(values_schema(measures, sent=sent), component_name=name)
    class Values(serializers.Field[Any, Any, Any, Any]):
        def to_internal_value(self, data: Any) -> dict[str, Value | None]:
            if not isinstance(data, dict):
                raise ValidationError(_("Send an object, with a key for each measure."))
            values, errors = read_values(data, measures)
            if errors:
                raise ValidationError(errors)
            return values

        def to_representation(self, value: Mapping[str, Value]) -> dict[str, Any]:
            return {key: _shown(each) for key, each in value.items()}

    return Values
