"""Small line charts of a patient's values over time, laid out for `patients/parts/trend.html`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Quantity
from patients.record import Record

MOST_POINTS = 8
_LEFT, _RIGHT, _TOP, _BOTTOM = 22, 238, 20, 92


class Value(NamedTuple):
    at: datetime
    number: float
    label: str
    hollow: bool = False


class Point(NamedTuple):
    x: int
    y: int
    value: Value


@dataclass(frozen=True)
class Trend:
    title: str
    lines: list[list[Point]]
    key: str = ""

    @property
    def times(self) -> list[datetime]:
        return sorted({point.value.at for line in self.lines for point in line})


def trend(title: str, *lines: Sequence[Value], key: str = "") -> Trend | None:
    """The latest values, evenly spaced so that their labels stay readable. One value is no trend."""
    times = sorted({value.at for line in lines for value in line})[-MOST_POINTS:]
    shown = [[value for value in line if value.at in times] for line in lines]
    numbers = [value.number for line in shown for value in line]
    if len(times) < 2:
        return None
    # At least a fifth of the level is shown, so that a small change does not look like a cliff.
    middle, span = (max(numbers) + min(numbers)) / 2, max(max(numbers) - min(numbers), max(numbers) / 5) or 1

    def place(value: Value) -> Point:
        across = times.index(value.at) / (len(times) - 1)
        up = 0.5 + (value.number - middle) / span
        return Point(round(_LEFT + across * (_RIGHT - _LEFT)), round(_BOTTOM - up * (_BOTTOM - _TOP)), value)

    return Trend(title, [[place(value) for value in line] for line in shown], key)


def of_readings(record: Record, facility: Facility) -> list[Trend]:
    def values(key: str) -> list[Value]:
        measure = MEASURES[key]
        unit = facility.units.get(key, measure.units[0].code)
        found = []
        for row in record.measured:
            # Of a tolerance test, the fasting value is the one that compares with the others.
            if reading := next((r for r in row.values if r.measure == key and not r.timing.startswith("ogtt")), None):
                shown = reading.quantity
                if shown.unit != unit:
                    shown = Quantity(measure.from_base(measure.to_base(shown), unit).value, unit, shown.comparator)
                is_fasting = reading.timing == "fasting" and getattr(row, "is_valid", True)
                found.append(
                    Value(row.taken_at, float(shown.value), measure.number(shown), key == "glucose" and not is_fasting)
                )
        return found

    trends = (
        trend(
            f"{_('Glucose')}, {facility.glucose_unit}", values("glucose"), key=_("● fasting  ○ not fasting or unknown")
        ),
        trend(f"{_('Blood pressure')}, mmHg", values("systolic"), values("diastolic")),
        trend(f"{_('Weight')}, {facility.units['weight']}", values("weight")),
    )
    return [found for found in trends if found]
