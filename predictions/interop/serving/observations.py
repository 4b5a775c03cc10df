"""Visits and results as Observations: one for each value, and one for a blood pressure."""

from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.clinical.danger import Alert
from patients.clinical.measure import Kind, Observations, Quantity, Value
from patients.models import LabResult, Measured, Patient, Visit
from predictions.interop import codes
from predictions.interop.outcomes import Json, alert_text
from predictions.interop.reading.observations import name_of

_VITAL_SIGNS = ("height", "weight", "bmi", "waist", "pulse", codes.PRESSURE)


def parts_of(row: Measured) -> dict[str, dict[str, Value]]:
    """The values of each Observation, by the name that ends its id."""
    parts: dict[str, dict[str, Value]] = {}
    if isinstance(row, LabResult):
        for part, value in row.quantities.items():
            timing = part if row.is_valid else "random"
            glucose: dict[str, Value] = {"glucose": value, "glucose_timing": timing, "glucose_device": row.device}
            parts[part] = {"hba1c": value} if part == "hba1c" else glucose
    elif isinstance(row, Visit):
        for key, entered in row.observations.items():
            parts.setdefault(name_of(key), {})[key] = entered
    return parts


def observation_id(row: Measured, name: str) -> str:
    return f"{row.origin}.{name.replace('_', '-')}"


def is_about(alert: Alert, name: str) -> bool:
    if alert.code in ("pressure", "pressure_recheck"):
        return name == codes.PRESSURE
    return name == ("glucose" if alert.code.startswith("glucose") or alert.code == "test_ketones" else alert.code)


def instant(moment: datetime) -> str:
    return timezone.localtime(moment).isoformat()


def subject(patient: Patient) -> Json:
    return {"reference": f"Patient/{patient.uuid}"}


def observations_of(row: Measured) -> Iterator[Json]:
    shared: Json = {"subject": subject(row.patient), "effectiveDateTime": instant(row.taken_at)}
    shared["issued"] = instant(row.entered_at)
    if isinstance(row, Visit):
        shared["encounter"] = {"reference": f"Encounter/{row.origin}"}
    for part, values in parts_of(row).items():
        name = name_of(next(iter(values)))
        resource = {"resourceType": "Observation", "id": observation_id(row, part), "status": "final"}
        yield resource | _category(name) | _measured(name, values) | shared | _remarks(row, name, values)


def _category(name: str) -> Json:
    is_asked = name not in _VITAL_SIGNS and (MEASURES[name].kind == Kind.YES_NO or not _is_sampled(name))
    category = "vital-signs" if name in _VITAL_SIGNS else "survey" if is_asked else "laboratory"
    if name == "smoker":
        category = "social-history"
    return {"category": [codes.concept(codes.HL7 + "observation-category", category)]}


def _is_sampled(name: str) -> bool:
    return name not in ("pregnancies", "hours_since_food", "skinfold")


def _measured(name: str, values: Observations) -> Json:
    if name == codes.PRESSURE:
        halves = [_element(key, values) for key in ("systolic", "diastolic")]
        return {"code": _code(codes.Meaning(name), "", _("Blood pressure")), "component": halves}
    components = [_element(key, values) for key in codes.QUALIFIERS if key in values]
    return _element(name, values) | ({"component": components} if components else {})


def _element(key: str, values: Observations) -> Json:
    """A code with its value."""
    measure, value = MEASURES[key], values.get(key)
    qualifiers = [str(values.get(name, "")) for name in codes.QUALIFIERS] if key == "glucose" else []
    unit = value.unit if isinstance(value, Quantity) else ""
    element: Json = {"code": _code(codes.Meaning(key, *qualifiers), unit, measure.name)}
    if value is None:
        element["dataAbsentReason"] = codes.concept(codes.HL7 + "data-absent-reason", "unknown")
    elif isinstance(value, Quantity):
        number = measure.number(Quantity(value.value, unit))
        quantity: Json = {"value": float(number) if "." in number else int(number), "comparator": value.comparator}
        quantity |= {"unit": unit, "system": codes.UCUM, "code": measure.unit(unit).ucum}
        element["valueQuantity"] = {name: each for name, each in quantity.items() if each != ""}
    elif isinstance(value, str):
        element["valueCodeableConcept"] = codes.concept(codes.CHOICE, value, measure.show(value))
    elif key in codes.ANSWERS:
        code = next(code for code, answer in codes.ANSWERS[key].items() if answer == value)
        element["valueCodeableConcept"] = codes.concept(codes.SNOMED, code, measure.show(value))
    else:
        element["valueBoolean"] = value
    return element


def _code(meaning: codes.Meaning, unit: str, text: str) -> Json:
    both = ((codes.LOINC, codes.loinc_for(meaning, unit)), (codes.MEASURE, meaning.key))
    return {"coding": [{"system": system, "code": code} for system, code in both if code], "text": text}


def _remarks(row: Measured, name: str, values: Observations) -> Json:
    alerts = [alert for alert in row.alerts if is_about(alert, name)]
    if isinstance(row, LabResult) and len(row.values) > 1:
        alerts = [alert for alert in alerts if alert.value == MEASURES[name].show(values[name])]
    notes = [alert_text(alert) for alert in alerts]
    if isinstance(row, LabResult) and name == "hba1c" and (row.caveats or row.pregnant):
        notes.append(_("HbA1c is unreliable for this patient"))
    remarks: Json = {"note": [{"text": text} for text in notes]} if notes else {}
    if any(alert.danger for alert in alerts):
        critical = codes.concept(codes.HL7 + "v3-ObservationInterpretation", "AA", _("Critical"))
        remarks["interpretation"] = [critical]
    return remarks
