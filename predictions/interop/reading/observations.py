import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from patients.clinical import checks, danger, parsing
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Kind, Measure, Value
from predictions.interop import codes
from predictions.interop.outcomes import Problem, Skipped, refusal
from predictions.interop.reading.structure import checked, codings, day_of, kind_of, last_part, subject_of

AMENDED = ("amended", "corrected")
WITHDRAWN = ("entered-in-error", "cancelled")
STATUSES = ("registered", "preliminary", "final", "unknown", *AMENDED, *WITHDRAWN)
_OF_THE_VALUE = ("code", "component", "interpretation")
_GRADING = (codes.SNOMED, codes.LOINC)
_FOUND = re.compile(r"\b(pos|positive|present|detected)\b", re.IGNORECASE)
_DENIED = re.compile(r"\b(no|not|non|none)\b", re.IGNORECASE)
_CLOCK_DRIFT = timedelta(minutes=10)
_OTHER_VALUES = ("valueRange", "valueRatio", "valueSampledData", "valueTime", "valueDateTime", "valuePeriod")


@dataclass
class SentObservation:
    name: str  # a key of the catalogue, or codes.PRESSURE
    status: str
    subject: str
    taken_at: datetime
    day: date
    stamp: str  # the same however often it is read
    values: dict[str, Value]  # those that could be read
    identity: tuple[str, ...]  # what its amendments will share with it
    encounter: str
    fault: Problem | None = None  # why the values must not be used

    @property
    def is_in_future(self) -> bool:
        return self.taken_at > timezone.now() + _CLOCK_DRIFT

    @property
    def has_ungraded_ketones(self) -> bool:
        return self.name == "ketones" and self.fault is not None and not self.values

    def dangers(self, limits: danger.Limits) -> list[danger.Alert]:
        """For its sender, when it is not kept."""
        if self.has_ungraded_ketones:
            return [danger.Alert("ketones", "", "grade_ketones")]
        if checks.impossible(self.values):
            return []
        return [alert for alert in danger.alerts(self.values, limits) if alert.danger]


def read_observation(resource: Any, facility: Facility) -> SentObservation:
    sent = checked(resource, "Observation")
    if sent.status not in STATUSES:
        text = _("The status must be one of: %(list)s.") % {"list": ", ".join(STATUSES)}
        raise refusal(422, "code-invalid", text, "Observation.status")
    # A panel is read for the components that we know, whatever its own code.
    parts = [(part, meaning) for part in (sent, *(sent.component or ())) if (meaning := _meaning(part))]
    if not (measured := [meaning for _part, meaning in parts if meaning.key not in codes.QUALIFIERS]):
        raise Skipped("not-supported", _("DiaScreen does not keep observations with this code."))
    if sent.focus:
        raise Skipped("not-supported", _("This has a focus, so it is not about the patient."))
    taken_at, stamp = _time(sent, facility)
    identifier = next((each for each in sent.identifier or () if each.value), None)
    # Templates use one id for many observations, so an id counts only with the time.
    known_as = (identifier.system or "", identifier.value) if identifier else (sent.id, stamp) if sent.id else ()
    # A laboratory may give one number to all values of a test. An amendment may still say "not fasting after all".
    part_of_test = (measured[0].key, "" if measured[0].timing == "fasting" else measured[0].timing)
    found = SentObservation(
        name=name_of(measured[0].key),
        status=sent.status,
        subject=subject_of(sent, "Observation"),
        taken_at=taken_at,
        day=facility.date_of(taken_at),
        stamp=stamp,
        values={},
        identity=(*known_as, *part_of_test) if known_as else (),
        encounter=last_part(sent.encounter.reference or "") if sent.encounter else "",
    )
    for part, meaning in parts:
        try:
            _add(found.values, part, meaning)
        except Problem as fault:
            found.fault = found.fault or fault
    if "glucose" not in found.values:
        found.values = {key: value for key, value in found.values.items() if key not in codes.QUALIFIERS}
    if found.values and found.name not in map(name_of, found.values):
        found.name = name_of(next(iter(found.values)))
    return found


def salvage(resource: Any, facility: Facility) -> SentObservation | None:
    """The values of an Observation that could not be read whole, since one may be a danger. Never to be saved.

    With no time that can be read, they count as today's.
    """
    if kind_of(resource) != "Observation" or resource.get("status") in WITHDRAWN or resource.get("focus"):
        return None
    values = {name: each for name, each in resource.items() if name in _OF_THE_VALUE or name.startswith("value")}
    stand_in = values | {"resourceType": "Observation", "status": "final", "subject": {"reference": "?"}}
    own_time = {name: each for name, each in resource.items() if name.startswith(("effective", "issued"))}
    own_day = {"effectiveDateTime": str(resource.get("effectiveDateTime"))[:10]}
    for when in (own_time, own_day, {"effectiveDateTime": facility.today().isoformat()}):
        with suppress(Problem):
            return read_observation(stand_in | when, facility)
    return None


def name_of(key: str) -> str:
    """The Observation that a measure is part of."""
    return codes.PRESSURE if key in ("systolic", "diastolic") else "glucose" if key in codes.QUALIFIERS else key


def _meaning(part: Any) -> codes.Meaning | None:
    """The most telling, since a fasting glucose is often coded as a glucose too."""
    tables = codes.BY_SYSTEM
    findings = (each for each in codings(part.valueCodeableConcept) if each[1] in codes.KETONE_FINDINGS)
    named = (*codings(part.code), *findings)
    known = [tables[system][code] for system, code in named if code in tables.get(system, ())]
    if len({meaning.key for meaning in known}) > 1:
        raise refusal(422, "code-invalid", _("These codes name different measures."), "Observation.code")
    return max(known, key=lambda meaning: (bool(meaning.timing), bool(meaning.device)), default=None)


def _time(sent: Any, facility: Facility) -> tuple[datetime, str]:
    period = sent.effectivePeriod
    moment = sent.effectiveDateTime or sent.effectiveInstant or (period and (period.start or period.end)) or sent.issued
    if not isinstance(moment, date):
        raise refusal(422, "required", _("Say on which day this was measured."), "Observation.effective")
    day = day_of(moment, facility)
    if isinstance(moment, datetime):
        return moment, moment.astimezone(UTC).isoformat()
    noon = datetime.combine(day, time(12), facility.zone)
    return min(noon, timezone.now()) if day == facility.today() else noon, day.isoformat()


def _add(values: dict[str, Value], part: Any, meaning: codes.Meaning) -> None:
    if meaning.key == codes.PRESSURE:
        if halves := parsing.split_pressure((part.valueString or "")[: parsing.MAX_LENGTH]):
            for key, text in zip(("systolic", "diastolic"), halves, strict=True):
                _put(values, key, _parsed(MEASURES[key], text))
        return
    _put(values, meaning.key, _ketones(part) if meaning.key == "ketones" else _value(MEASURES[meaning.key], part))
    for key, implied in zip(codes.QUALIFIERS, meaning[1:], strict=True):
        _put(values, key, implied or None)


def _put(values: dict[str, Value], key: str, value: Value | None) -> None:
    if value is not None and values.setdefault(key, value) != value:
        text = _("%(measure)s is given twice, with different values.") % {"measure": MEASURES[key].name}
        raise refusal(422, "value", text, "Observation.component")


def _ketones(part: Any) -> Value | None:
    """The highest grade that any code or text gives: some senders' codes and texts disagree."""
    measure, concept = MEASURES["ketones"], part.valueCodeableConcept
    coded = (code for each in (part.code, concept) for system, code in codings(each) if system in _GRADING)
    grades: list[Value | None] = [codes.KETONE_GRADES.get(code) for code in coded]
    texts = (concept.text, *(coding.display for coding in concept.coding or ())) if concept else ()
    for text in texts:
        with suppress(Skipped):  # as in "Urine ketone test = ++ (finding)"
            grades.append(_parsed(measure, (text or "").rpartition("= ")[2].partition(" (")[0]))
    if (amount := part.valueQuantity) and (amount.code or amount.unit) == "mg/dL" and amount.value is not None:
        grades += [grade for grade, least in codes.KETONES_FROM_MG_DL.items() if amount.value >= least]
    try:
        grades.append(_value(measure, part))
    except Skipped:
        if not any(grades):
            raise
    if concept and not any(grades):
        raise Skipped("value", _("This code is no grade of ketones that DiaScreen knows."))
    highest = next((choice.code for choice in reversed(measure.choices) if choice.code in grades), None)
    said = filter(None, (*texts, part.valueString))
    if highest == "negative" and any(_FOUND.search(text) and not _DENIED.search(text) for text in said):
        raise Skipped("value", _("These ketones are given both as negative and as positive."))
    return highest


def _value(measure: Measure, part: Any) -> Value | None:
    if (quantity := part.valueQuantity) and quantity.value is not None and measure.kind == Kind.NUMBER:
        number, unit = quantity.value, _unit(measure, quantity)
        if unit == "g":
            number, unit = number.scaleb(-3) if number.adjusted() < 10 else number, "kg"
        return _parsed(measure, f"{quantity.comparator or ''}{number}", unit)
    if part.valueBoolean is not None:
        return _parsed(measure, "yes" if part.valueBoolean else "no")
    if concept := part.valueCodeableConcept:
        for system, code in codings(concept):
            if system == codes.SNOMED and code in codes.ANSWERS.get(measure.key, ()):
                return codes.ANSWERS[measure.key][code]
            if system == codes.CHOICE:
                return _parsed(measure, code)
        # Another system's code is never read as a value: its "1" may mean anything.
        return _parsed(measure, concept.text or next((c.display for c in concept.coding or () if c.display), ""))
    if part.valueInteger is not None or part.valueString:
        return _parsed(measure, part.valueString or str(part.valueInteger))
    if (quantity and quantity.value is not None) or any(getattr(part, name) for name in _OTHER_VALUES):
        raise Skipped("not-supported", _("%(measure)s cannot be read from this type.") % {"measure": measure.name})
    # A meter that shows HI or LO gives no number, only that it is off the scale.
    off_scale = {code for each in part.interpretation or () for _system, code in codings(each)} & {"<", ">"}
    return _parsed(measure, "HI" if ">" in off_scale else "LO") if off_scale and measure.meter_range else None


def _unit(measure: Measure, quantity: Any) -> str:
    """From the quantity alone: a code for a mass is often sent with mmol/L."""
    coded = quantity.code if quantity.system in (codes.UCUM, None) else None
    # In UCUM, what stands in braces is only a remark, as in {beats}/min.
    coded = coded and re.sub(r"\{[^{}]*\}", "", coded)
    if measure.key == "weight" and coded == "g":
        return "g"
    if not measure.units[0].code or (len(measure.units) == 1 and not (quantity.code or quantity.unit)):
        return measure.units[0].code
    by_code, by_name = (parsing.find_unit(measure, (text or "")[:40]) for text in (coded, quantity.unit))
    if (unit := by_code if coded else by_name) and by_name in (unit, None):
        return unit.code
    shown = {"measure": measure.name, "units": ", ".join(known.ucum for known in measure.units)}
    raise refusal(422, "value", _("%(measure)s needs one unit, from: %(units)s.") % shown, "Observation.value")


def _parsed(measure: Measure, text: str, unit: str | None = None) -> Value | None:
    try:
        return parsing.parse(measure, text, unit)
    except parsing.Refused as refused:
        raise Skipped("value", str(refused)) from None
