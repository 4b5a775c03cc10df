"""Build the care plan's input from a patient's rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from clinic.accounts.models import Facility
from patients.clinical.checks import ADULT_AGE
from patients.clinical.criteria import Criteria
from patients.clinical.flags import Band, flags, highest
from patients.models import CareStep, Diagnosis, LabOrder, LabResult, Visit
from patients.record import Record
from patients.services.measuring import alert_limits
from predictions.care.plan.record import (
    CallOutcome,
    Decision,
    DiagnosisState,
    Entry,
    FacilitySettings,
    LastScreening,
    OpenRequest,
    Order,
    PatientRecord,
    Rescreen,
)
from predictions.care.plan.rules.rescreening import RESCREEN_AFTER
from predictions.models import Call, Screening

if TYPE_CHECKING:
    from predictions.care.state import Care, Screened


def get_facility_settings(facility: Facility) -> FacilitySettings:
    return FacilitySettings(
        facility_id=facility.pk,
        standing_order=facility.standing_order,
        nurses_act_on_alerts=facility.nurses_act_on_alerts,
        criteria=Criteria(facility.criteria),
        limits=alert_limits(facility),
    )


def build_patient_record(care: Care) -> PatientRecord:
    record, patient, today = care.record, care.patient, care.patient.facility.today()
    entries = {row.origin: entry for row, entry in care.entries.items()}
    report, hypertension = record.find_diabetes_report(today), record.get_last_answer("hypertension", today)
    gestational = record.gestational_diagnoses[-1:]

    def get_entry(screened: Screened) -> Entry:
        entry = care.entries[screened.visit]
        return entry if entry.is_live == screened.is_score_live else replace(entry, is_live=False)

    return PatientRecord(
        entries=list(entries.values()),
        open_alerts=[(entries[row.origin], alert) for row, alert in record.open_alerts],
        findings=[finding.details for finding in care.open_findings],
        failed_scores=[get_entry(s) for s in care.unscored if s.status == Screening.Status.FAILED],
        pending_scores=[get_entry(s) for s in care.unscored if s.status == Screening.Status.PENDING],
        unconfirmed_reports=[get_entry(screened) for screened in care.reported_diabetes],
        last_screening=_build_last_screening(care),
        rescreens=list(_build_rescreens(care)),
        orders=[_build_order(record, order) for order in record.orders],
        diagnosis=_build_diagnosis(record),
        decisions=sorted(_build_decisions(care), key=lambda decision: decision.entered_at),
        requests=[
            OpenRequest(
                token=request.token,
                entered_at=request.entered_at,
                date=patient.facility.date_of(request.entered_at),
                facility_id=request.facility_id or 0,
            )
            for request in care.open_requests
        ],
        calls=[
            CallOutcome(
                outcome=call.outcome,
                entered_at=call.entered_at,
                date=call.date,
                call_again_on=call.call_again_on,
                expected_on=call.expected_on,
            )
            for call in sorted(care.calls, key=lambda call: call.entered_at)
            # A death that was recorded in a call and then cleared must not pause the calling.
            if call.facility_id in (None, patient.facility_id) and call.outcome != Call.Outcome.DIED
        ],
        has_lasting_diabetes=care.has_diabetes,
        diabetes_reported_on=report.date if report else None,
        hypertension_reported_on=hypertension[0] if hypertension and hypertension[1] else None,
        gestational_diabetes=next(((made.entered_at, record.end_of_pregnancy(made)) for made in gestational), None),
        is_pregnant=record.may_be_pregnant(today),
        is_child=patient.age_on(today) < ADULT_AGE,
        is_deceased=bool(patient.died_on),
        can_be_called=patient.consent_to_call is not False and patient.has_phone_number,
    )


def _build_last_screening(care: Care) -> LastScreening | None:
    if not care.visits or not (last := care.visits[-1]).is_done or not last.screening:
        return None
    return LastScreening(
        entry=care.entries[last.visit],
        band=last.band,
        not_scored=last.screening.not_scored,
        is_overridden=bool(last.override),
        is_provisional=last.screening.is_provisional,
    )


def _build_order(record: Record, order: LabOrder) -> Order:
    return Order(
        uuid=order.uuid,
        test=order.test,
        due=order.due,
        entered_at=order.entered_at,
        is_open=order in record.open_orders,
        closure=order.closure,
        is_random_check=order.reason == LabOrder.Reason.RANDOM_CHECK,
        has_unusable_sample=any(result.order_id == order.pk and not result.is_valid for result in record.results),
    )


def _build_diagnosis(record: Record) -> DiagnosisState | None:
    if not (diagnosis := record.diagnosis):
        return None
    in_care = record.step(diagnosis, CareStep.Kind.IN_CARE)
    return DiagnosisState(
        uuid=diagnosis.uuid,
        kind=diagnosis.kind,
        date=diagnosis.date,
        entered_at=diagnosis.entered_at,
        entered_on=record.patient.facility.date_of(diagnosis.entered_at),
        is_diabetes=diagnosis.is_diabetes,
        is_known_before=diagnosis.known_before,
        in_childhood=record.patient.age_on(diagnosis.date) < ADULT_AGE,
        is_unsupported=record.is_diagnosis_unsupported,
        is_told=record.was_told(diagnosis),
        in_care_on=in_care.date if in_care else None,
    )


def _build_decisions(care: Care) -> Iterator[Decision]:
    date_of = care.patient.facility.date_of
    for review in care.reviews:
        yield Decision(
            outcome="review",
            entered_at=review.entered_at,
            date=date_of(review.entered_at),
            tokens=frozenset(review.settles),
            recheck_on=review.recheck_on,
        )
    if not care.record.alert_actions:
        return
    origins = {row.origin.hex for row in (*care.entries, *care.record.doctor_requests)}
    alerts = {row.alert_token(alert): (entry, alert) for row, entry in care.entries.items() for alert in row.alerts}
    for action in care.record.alert_actions:
        # An action lapses once every entry that it was about is void.
        if not action.settles or any(token.split(":")[-2] in origins for token in action.settles if ":" in token):
            yield Decision(
                outcome=action.kind,
                entered_at=action.entered_at,
                date=date_of(action.entered_at),
                tokens=frozenset(action.settles),
                recheck_on=action.recheck_on,
                alerts=[pair for token, pair in alerts.items() if token in action.settles],
            )


def _build_rescreens(care: Care) -> Iterator[Rescreen]:
    record, diagnosis = care.record, care.record.diagnosis
    if care.has_diabetes:
        return
    is_yearly = record.gestational_diagnoses or (diagnosis and diagnosis.kind == Diagnosis.Kind.PREDIABETES)
    least = Band.MEDIUM if is_yearly else Band.LOW
    result_bands = {
        result.token: highest(
            flag.band for values in care.entries[result].readings for flag in flags(values, Criteria(result.criteria))
        )
        for result in record.results
    }

    def build_after(row: Visit | LabResult, row_band: Band | None, from_blood_test: bool) -> Rescreen:
        band = highest([row_band, least]) or least
        return Rescreen(row.date + RESCREEN_AFTER[band], band, row.taken_at, from_blood_test=from_blood_test)

    for screened in care.visits:
        if screened.band and screened.is_done:
            has_blood_test = "glucose" in screened.observations or "hba1c" in screened.observations
            yield build_after(screened.visit, screened.band, has_blood_test)
    for result in record.results:
        if result.is_valid:
            yield build_after(result, result_bands[result.token], True)
    bands = {screened.visit.origin: screened.band for screened in care.visits}
    for review in care.reviews:
        if review.rescreen_on:
            # The band as it stands now, so that a correction or a lapsed override is followed.
            seen = bands.get(review.visit_origin) if review.visit_origin else None
            band = highest([seen or Band.MEDIUM, least, *map(result_bands.get, review.settles)])
            yield Rescreen(review.rescreen_on, band or least, review.entered_at, by_doctor=True)
    if diagnosis:
        yield Rescreen(diagnosis.date + RESCREEN_AFTER[least], least, diagnosis.entered_at, by_doctor=True)
