"""The export for research: no names, numbers, places, free text or days, and every value in one unit."""

from collections.abc import Iterable, Iterator, Mapping

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Measure, Quantity, Value
from patients.imports import export_format as own
from patients.models import Diagnosis, LabResult, Visit
from patients.record import Record
from patients.services.results import measure_of

OLDEST = 90  # so few are older that an age would point at one of them
_PERSON, _YEAR, _DAYS, _AGE, _DIAGNOSIS = "Person", "Year", "Days since first entry", "Age (years)", "Diagnosis"


def _header(label: str, measure: Measure) -> str:
    return f"{label} ({measure.units[0].code})" if measure.units and measure.units[0].code else label


HEADERS = list(
    dict.fromkeys(
        [
            *(_PERSON, own.ENTRY, own.SEX, _AGE, _YEAR, _DAYS),
            *(_header(measure.label, measure) for measure in own.VISIT_MEASURES.values()),
            *(own.TEST, own.SAMPLE, own.CAVEATS),
            *(_header(label, MEASURES[measure_of(part)]) for part, label in own.PARTS.items()),
            _DIAGNOSIS,
        ]
    )
)


def rows(records: Iterable[Record]) -> Iterator[dict[str, str]]:
    for number, record in enumerate(records, start=1):
        entries: list[Visit | LabResult | Diagnosis] = [*record.measured, *record.diagnoses]
        entries.sort(key=lambda entry: entry.date)
        for entry in entries:
            yield _values(entry) | {
                _PERSON: str(number),
                own.SEX: record.patient.sex,
                _AGE: str(min(record.patient.age_on(entry.date), OLDEST)),
                _YEAR: str(entry.date.year),
                _DAYS: str((entry.date - entries[0].date).days),
            }


def _values(entry: Visit | LabResult | Diagnosis) -> dict[str, str]:
    if isinstance(entry, Diagnosis):
        return {own.ENTRY: "diagnosis", _DIAGNOSIS: entry.kind}
    if isinstance(entry, Visit):
        return {own.ENTRY: own.VISIT} | _observed(entry.observations)
    cells = {
        own.ENTRY: own.RESULT,
        own.TEST: entry.test,
        own.SAMPLE: entry.sample,
        own.CAVEATS: " ".join(entry.caveats),
    }
    for part, value in entry.quantities.items():
        cells |= _cell(own.PARTS[part], MEASURES[measure_of(part)], value)
    return cells | _observed({"glucose_device": entry.device, "pregnant": entry.pregnant})


def _observed(observations: Mapping[str, Value]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in observations.items():
        cells |= _cell(MEASURES[key].label, MEASURES[key], value)
    return cells


def _cell(label: str, measure: Measure, value: Value) -> dict[str, str]:
    if isinstance(value, Quantity):
        return {_header(label, measure): f"{value.comparator}{round(measure.to_base(value), 2):g}"}
    return {label: own.answer(value)}
