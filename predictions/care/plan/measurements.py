"""The latest readings with their levels, for the chart and the slip."""

from collections.abc import Iterator

from patients.clinical.checks import with_derived
from patients.clinical.levels import classify_reading
from predictions.care.plan.actions import Measurement
from predictions.care.plan.record import FacilitySettings, PatientRecord
from predictions.care.plan.rules.pressure import build_pressure_evidence, get_daily_pressures

_KEYS = {"glucose": ("glucose", "glucose_timing"), "hba1c": ("hba1c", "caveats"), "weight": ("weight",)}
_MAX_GLUCOSE_COUNT = 4


def get_latest_measurements(record: PatientRecord, settings: FacilitySettings) -> Iterator[Measurement]:
    """Yield the last blood pressure, HbA1c and weight, and the glucose values of the last day that has any."""
    for entry in get_daily_pressures(record)[-1:]:
        level = classify_reading("pressure", entry.observations, settings.criteria, settings.limits)
        yield Measurement(build_pressure_evidence(entry), level)
    heights = [entry.observations["height"] for entry in record.entries if "height" in entry.observations]
    for measure, keys in _KEYS.items():
        readings = [(entry, reading) for entry in record.entries for reading in entry.readings if measure in reading]
        latest = [(entry, reading) for entry, reading in readings if entry.date == readings[-1][0].date]
        for entry, reading in latest[-(_MAX_GLUCOSE_COUNT if measure == "glucose" else 1) :]:
            observations = with_derived({"height": heights[-1], **reading} if heights else reading)
            level = classify_reading(measure, observations, settings.criteria, settings.limits)
            values = {key: observations[key] for key in keys if observations.get(key)}
            yield Measurement(entry.build_evidence(measure, values), level)
