"""A row's readings -> the visits and results that they make."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from patients.clinical.measure import Quantity, Value
from patients.imports import export_format as own
from patients.services.results import PARTS, ResultEntry
from patients.services.visits import VisitEntry

Entry = VisitEntry | ResultEntry
Readings = list[dict[str, Value]]


_REPEATABLE = ("glucose", "glucose_timing", "systolic", "diastolic", "hba1c")
_TEST_OF_PART = {parts[-1]: test for test, parts in PARTS.items()}


def content(entry: Entry) -> frozenset[tuple[str, Value]]:
    """What was measured. Two entries of one patient and day with the same content are the same entry."""
    if isinstance(entry, VisitEntry):
        return frozenset(entry.observations.items())
    return frozenset([*entry.values.items(), ("test", entry.test), ("sample", entry.sample)])


def entries_of(readings: Readings, shared: dict[str, Any], *, as_results: bool) -> Iterator[Entry]:
    """A visit holds one glucose and one pressure. Each further one makes a visit too, so that the rules see it."""
    first = readings[0]
    if as_results:
        parts = take_parts(readings)
        device, pregnant = str(first.get("glucose_device", "laboratory")), bool(first.get("pregnant"))
        for last, test in reversed(_TEST_OF_PART.items()):
            if last in parts:
                values = {part: parts.pop(part) for part in PARTS[test] if part in parts}
                yield ResultEntry(test=test, values=values, device=device, pregnant=pregnant, **shared)
        readings += [{"glucose": value, "glucose_timing": part} for part, value in parts.items()]
        if not first.keys() - {"pregnant", "glucose_device"} and not any(readings[1:]):
            return
    common = {key: value for key, value in first.items() if key not in _REPEATABLE}
    visits = [first]
    for reading in filter(None, readings[1:]):
        if not (visit := next((visit for visit in visits if _has_room(visit, reading)), None)):
            visits.append(visit := dict(common))
        visit |= reading
    for place, visit in enumerate(visits):
        if "glucose" not in visit:
            visit = {key: value for key, value in visit.items() if not key.startswith("glucose_")}
        if visit:
            later = {"taken_at": shared["taken_at"] + timedelta(seconds=place)} if shared["taken_at"] else {}
            yield VisitEntry(observations=visit, **(shared | later))


def _has_room(visit: Mapping[str, Value], reading: Mapping[str, Value]) -> bool:
    return not (visit.keys() & reading.keys()) - {"glucose_timing"}


def take_parts(readings: Readings) -> dict[str, Quantity]:
    """Remove the values that are parts of a confirmatory test, and return them by part."""
    parts = {}
    for reading in readings:
        for key, part in (("hba1c", "hba1c"), ("glucose", str(reading.get("glucose_timing")))):
            if part in own.PARTS and part not in parts and isinstance(value := reading.get(key), Quantity):
                parts[part] = value
                del reading[key]
                if key == "glucose":
                    del reading["glucose_timing"]
    return parts
