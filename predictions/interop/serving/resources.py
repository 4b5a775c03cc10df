"""The record as resources. Each function takes many patients, in a fixed number of queries."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from typing import Any, NamedTuple

from django.db.models import prefetch_related_objects
from django.utils import timezone
from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.clinical.flags import Band, highest
from patients.models import Diagnosis, Patient, Visit
from patients.record import Record, rows_of
from predictions.care.presenters.clinician import get_next_step
from predictions.care.state import Finding, Screened, with_care
from predictions.interop import codes
from predictions.interop.models import OutsideIdentifier, PatientReceipt, ReportedCondition
from predictions.interop.outcomes import Json
from predictions.interop.serving.observations import instant, observation_id, observations_of, parts_of, subject
from predictions.models import ModelVersion
from predictions.risk_view import MAIN_REASONS, RiskView
from predictions.scoring.assess import describe_reason

_MOST_FLAGS_NAMED = 3
_QUALITATIVE = {"low": "low", "medium": "moderate", "high": "high"}


class Item(NamedTuple):
    row: Any  # that it is made from
    when: datetime
    resource: Json


Wanted = Callable[[Any], bool]  # by row


def every_row(_row: object) -> bool:
    return True


def patients(found: Sequence[Patient]) -> Iterator[Item]:
    by_pk = {patient.pk: patient for patient in found}
    identifiers = rows_of(OutsideIdentifier, by_pk)
    receipts = rows_of(PatientReceipt, by_pk)
    for patient in found:
        yield Item(patient, patient.registered_at, _patient(patient, identifiers[patient.pk], receipts[patient.pk]))


def encounters(records: Sequence[Record], is_wanted: Wanted) -> Iterator[Item]:
    visits = [visit for record in records for visit in record.visits if is_wanted(visit)]
    prefetch_related_objects(visits, "site")
    return (Item(visit, visit.taken_at, _encounter(visit)) for visit in visits)


def observations(records: Sequence[Record], is_wanted: Wanted) -> Iterator[Item]:
    rows = (row for record in records for row in record.measured if is_wanted(row))
    return (Item(row, row.taken_at, resource) for row in rows for resource in observations_of(row))


def conditions(records: Sequence[Record], is_wanted: Wanted) -> Iterator[Item]:
    """A diagnosis of no diabetes is left out: a refuted Condition is too easily read as the disease."""
    reported = rows_of(ReportedCondition, {record.patient.pk: record.patient for record in records})
    for record in records:
        for diagnosis in record.diagnoses:
            if diagnosis.kind in codes.ILLNESSES and is_wanted(diagnosis):
                is_past = diagnosis.kind == Diagnosis.Kind.GESTATIONAL
                is_past &= record.end_of_pregnancy(diagnosis) < timezone.localdate()
                status = "resolved" if is_past else "active" if diagnosis == record.diagnosis else "inactive"
                is_under_review = diagnosis == record.diagnosis and record.is_diagnosis_unsupported
                verification = "provisional" if is_under_review else "confirmed"
                confirmed = codes.concept(codes.HL7 + "condition-ver-status", verification)
                yield _condition(diagnosis, diagnosis.date, status, verificationStatus=confirmed)
        for row in (row for row in reported[record.patient.pk] if not row.diagnosis_id and is_wanted(row)):
            note = [{"text": _("Reported by another system, and not diagnosed here.")}]
            end = row.until.isoformat() if row.until and row.has_ended else None
            yield _condition(
                row, row.since, "resolved" if row.has_ended else "active", note=note, abatementDateTime=end
            )


def risk_assessments(records: Sequence[Record], is_wanted: Wanted) -> Iterator[Item]:
    cares = with_care(records)
    screenings = [screening for care in cares for screening in care.screenings]
    versions = ModelVersion.objects.in_bulk({screening.version_id for screening in screenings} - {None})
    for screening in screenings:
        screening.version = versions.get(screening.version_id)
    for care in cares:
        advice = str(get_next_step(care.plan) or "").strip()
        flagged = sorted(care.open_flags, key=lambda finding: finding.band == Band.HIGH)[-_MOST_FLAGS_NAMED:]
        for screened in care.visits:
            if is_wanted(screened.visit):
                yield Item(screened.visit, screened.visit.taken_at, _risk(screened, flagged, advice))


OF_RECORDS: dict[str, Callable[[Sequence[Record], Wanted], Iterator[Item]]] = {
    "Encounter": encounters,
    "Observation": observations,
    "Condition": conditions,
    "RiskAssessment": risk_assessments,
}


def without_blanks(**elements: Any) -> Json:
    """FHIR forbids empty elements."""
    return {name: value for name, value in elements.items() if value not in (None, "", [], {})}


def _patient(patient: Patient, outside: Sequence[OutsideIdentifier], receipts: Sequence[PatientReceipt]) -> Json:
    identifiers = [{"use": "usual", "system": codes.CLINIC_NUMBER, "value": patient.number}]
    shown = dict.fromkeys((row.system, row.value) for row in outside if row.value and row.system != codes.CLINIC_NUMBER)
    identifiers += [without_blanks(system=system, value=value) for system, value in shown]
    if patient.folder_number and all(value != patient.folder_number for _system, value in shown):
        identifiers.append(without_blanks(type=codes.concept(codes.HL7 + "v2-0203", "MR"), value=patient.folder_number))
    # A name is kept whole, and which part is the family's is known only where a sender said so.
    parts = next((row for row in receipts if f"{row.given} {row.family}".strip() == patient.name), PatientReceipt())
    name = without_blanks(text=patient.name, family=parts.family, given=parts.given.split())
    kept = patient.merged_into
    return without_blanks(
        resourceType="Patient",
        id=str(patient.uuid),
        identifier=identifiers,
        active=not kept,
        name=name and [name],
        telecom=patient.phone and [{"system": "phone", "value": patient.phone}],
        gender=patient.sex,
        birthDate=patient.birth_date.isoformat()[: 4 if patient.birth_date_estimated else None],
        deceasedDateTime=patient.died_on and patient.died_on.isoformat(),
        address=patient.village and [{"text": patient.village}],
        link=kept and [{"other": subject(kept), "type": "replaced-by"}],
    )


def _encounter(visit: Visit) -> Json:
    return without_blanks(
        resourceType="Encounter",
        id=str(visit.origin),
        status="finished",
        **{"class": {"system": codes.HL7 + "v3-ActCode", "code": "FLD" if visit.site else "AMB"}},
        type=[{"text": _("Diabetes screening")}],
        subject=subject(visit.patient),
        period={"start": instant(visit.taken_at), "end": instant(visit.taken_at)},
        location=visit.site and [{"location": {"display": visit.site.name}}],
    )


def _condition(row: Diagnosis | ReportedCondition, onset: date | None, status: str, **more: Any) -> Item:
    illness = codes.ILLNESSES[row.kind]
    text = Diagnosis.Kind(row.kind).label if row.kind in Diagnosis.Kind.values else MEASURES[illness.answer].name
    resource = without_blanks(
        resourceType="Condition",
        id=str(row.uuid),
        clinicalStatus=codes.concept(codes.HL7 + "condition-clinical", status),
        category=[codes.concept(codes.HL7 + "condition-category", "problem-list-item")],
        code=codes.concept(codes.SNOMED, illness.snomed[0], str(text)),
        subject=subject(row.patient),
        onsetDateTime=onset and onset.isoformat(),
        recordedDate=instant(row.entered_at) if onset else None,
        **more,
    )
    when = datetime.combine(onset, time(12), timezone.get_current_timezone()) if onset else row.entered_at
    return Item(row, when, resource)


def _risk(screened: Screened, flagged: Sequence[Finding], advice: str) -> Json:
    visit, view = screened.visit, RiskView.of_visit(screened)
    notes = [view.not_scored.why] if view.not_scored else []
    if not screened.is_done:
        notes.append(_("The model has not scored this visit, so its risk is unknown."))
    if view.is_provisional:
        notes.append(_("Provisional: no glucose was measured."))
    band, shows_number = view.band, view.shows_number
    if (raised := highest([band, *(finding.band for finding in flagged)])) != band:
        # As on the chart: one quiet visit does not speak over a flag that no doctor has closed.
        band, shows_number = raised, False
        notes += [_("Still open from %(day)s: %(what)s") % {"day": f.row.date, "what": f.texts[0]} for f in flagged]
    reasons = [flag.text for flag in view.flags]
    if shows_number:
        reasons += [describe_reason(key, size, view.observations) for key, size in view.reasons[:MAIN_REASONS]]
    prediction = band and without_blanks(
        outcome=codes.concept(codes.SNOMED, "73211009", _("Undiagnosed diabetes")),
        probabilityDecimal=round(100 * (view.risk or 0), 6) if shows_number else None,
        qualitativeRisk=codes.concept(codes.HL7 + "risk-probability", _QUALITATIVE[band], band.value),
        rationale=". ".join(reasons),
    )
    return without_blanks(
        resourceType="RiskAssessment",
        id=str(visit.origin),
        status="final" if screened.is_done else "preliminary" if band else "registered",
        method=view.version and {"text": view.version.name},
        code={"text": _("Diabetes screening")},
        subject=subject(visit.patient),
        encounter={"reference": f"Encounter/{visit.origin}"},
        occurrenceDateTime=instant(visit.taken_at),
        basis=[{"reference": f"Observation/{observation_id(visit, name)}"} for name in parts_of(visit)],
        prediction=prediction and [prediction],
        mitigation=advice,
        note=[{"text": text} for text in notes],
    )
