"""The status of each condition, and whether the patient may be reassured."""

from collections.abc import Iterator, Sequence
from datetime import date

from patients.clinical.danger import is_severe_pressure
from patients.clinical.flags import Band
from predictions.care.plan.actions import (
    OVERRIDDEN,
    ActionKind,
    CareAction,
    Condition,
    ConditionName,
    Priority,
    Status,
    Urgency,
)
from predictions.care.plan.record import PatientRecord
from predictions.care.plan.rules.pressure import get_daily_pressures, is_very_low_pressure
from predictions.care.plan.rules.rescreening import select_rescreen


def assess_diabetes(record: PatientRecord, today: date) -> Condition:
    return Condition(ConditionName.DIABETES, *_get_diabetes_status(record, today))


def _get_diabetes_status(record: PatientRecord, today: date) -> tuple[Status, date | None, str]:
    diagnosis, last = record.diagnosis, record.last_screening
    if diagnosis and diagnosis.is_unsupported:
        return Status.UNDER_REVIEW, diagnosis.date, diagnosis.kind
    is_gestational_now = record.gestational_diabetes and today <= record.gestational_diabetes[1]
    if diagnosis and diagnosis.is_diabetes and (record.has_lasting_diabetes or is_gestational_now):
        return Status.DIAGNOSED, diagnosis.date, diagnosis.kind
    if record.diabetes_reported_on:
        return Status.REPORTED, record.diabetes_reported_on, ""
    if flags := [finding for finding in record.findings if finding.band in (Band.MEDIUM, Band.HIGH)]:
        return Status.SUSPECTED, flags[0].entry.date, ""
    if record.findings or record.failed_scores or record.pending_scores:
        return Status.PENDING, None, ""
    if diagnosis and diagnosis.kind != "no_diabetes":
        return (
            Status.DIAGNOSED if diagnosis.kind == "prediabetes" else Status.RAISED_RISK,
            diagnosis.date,
            diagnosis.kind,
        )
    if diagnosis and all(entry.taken_at < diagnosis.entered_at for entry in record.entries):
        return Status.EXCLUDED, diagnosis.date, ""
    rescreen = select_rescreen(record)
    if (rescreen and rescreen.band != Band.LOW) or (last and last.band in (Band.MEDIUM, Band.HIGH)):
        return Status.RAISED_RISK, None, ""
    if last and last.band == Band.LOW:
        return Status.LOW_RISK, last.entry.date, OVERRIDDEN if last.is_overridden else ""
    return Status.NOT_SCREENED, None, last.not_scored if last else ""


def assess_other_conditions(record: PatientRecord, actions: Sequence[CareAction]) -> Iterator[Condition]:
    if record.hypertension_reported_on:
        yield Condition(ConditionName.HYPERTENSION, Status.REPORTED, record.hypertension_reported_on)
    elif any(
        action.kind in (ActionKind.REVIEW_BLOOD_PRESSURE, ActionKind.MONITOR_BLOOD_PRESSURE)
        or (action.kind == ActionKind.RECHECK_BLOOD_PRESSURE and action.priority != Priority.MEDIUM)  # a doctor's date
        for action in actions
    ):
        yield Condition(ConditionName.HYPERTENSION, Status.SUSPECTED)
    if record.is_pregnant:
        yield Condition(ConditionName.PREGNANCY, Status.REPORTED)


def may_reassure(record: PatientRecord, diabetes: Condition, actions: Sequence[CareAction], today: date) -> bool:
    """Only if every action is routine, no diabetes test is due, and the last day's readings held no danger."""
    if diabetes.status not in (Status.LOW_RISK, Status.EXCLUDED) or was_in_danger(record):
        return False
    return not any(
        action.urgency != Urgency.ROUTINE
        or (action.kind == ActionKind.TAKE_TEST and not action.has_evidence("random_check"))
        or (action.kind == ActionKind.RESCREEN and action.due_date <= today)
        or action.kind in (ActionKind.POSTNATAL_TEST, ActionKind.OFFER_PREGNANCY_TEST)
        for action in actions
    )


def was_in_danger(record: PatientRecord) -> bool:
    """Return whether the last day's entries raised a danger alert, settled or not, or the last pressure was extreme."""
    last_day = [entry for entry in record.entries if entry.date == record.entries[-1].date]
    pressures = [entry.observations for entry in get_daily_pressures(record)[-1:]]
    is_severe = any(is_severe_pressure(values) or is_very_low_pressure(values) for values in pressures)
    return is_severe or any(alert.danger for entry in last_day for alert in entry.alerts)
