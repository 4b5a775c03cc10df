"""When a patient with nothing open is screened again."""

from collections.abc import Iterator
from datetime import date, timedelta

from patients.clinical.checks import ADULT_AGE, base_value
from patients.clinical.flags import Band
from predictions.care.plan.actions import ActionKind, CareAction, Priority, Role, Urgency
from predictions.care.plan.record import FacilitySettings, PatientRecord, Rescreen
from predictions.care.plan.rules.diabetes_care import find_postnatal_test_date
from predictions.care.plan.rules.findings import BAND_PRIORITIES
from predictions.scoring.assess import NotScored

YEAR = timedelta(days=365)
RESCREEN_AFTER = {Band.LOW: 3 * YEAR, Band.MEDIUM: YEAR, Band.HIGH: YEAR}
_EARLY_RESCREEN_MARGIN = timedelta(days=30)
_NEXT_ANTENATAL_VISIT = timedelta(weeks=4)


def select_rescreen(record: PatientRecord) -> Rescreen | None:
    """A doctor's date replaces what went before. A later low score never puts off a date that was set for a reason."""
    if record.has_known_diabetes:
        return None
    selected = None
    for event in sorted(record.rescreens, key=lambda event: event.set_at):
        if selected is None or event.by_doctor:
            selected = event
            continue
        had_reason = selected.by_doctor or selected.band != Band.LOW
        needs_blood_test = selected.band != Band.LOW and (selected.by_doctor or selected.from_blood_test)
        is_on_time = event.set_at.date() >= selected.due - _EARLY_RESCREEN_MARGIN
        was_kept = is_on_time and (event.from_blood_test or not needs_blood_test)
        if not had_reason or was_kept or event.due < selected.due:
            selected = event
    return selected


def evaluate_rescreen(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    is_undecided = record.findings or (record.diagnosis and record.diagnosis.is_unsupported)
    if record.has_known_diabetes or is_undecided or record.open_orders or find_postnatal_test_date(record):
        return
    if rescreen := select_rescreen(record):
        yield CareAction(
            kind=ActionKind.RESCREEN,
            urgency=Urgency.ROUTINE,
            due_date=rescreen.due,
            role=Role.NURSE,
            priority=BAND_PRIORITIES[rescreen.band],
            since=rescreen.set_at,
        )
    if not (last := record.last_screening):
        return
    if record.is_pregnant and not _has_tolerance_test_in_pregnancy(record, today):
        kind, period = ActionKind.OFFER_PREGNANCY_TEST, _NEXT_ANTENATAL_VISIT
    elif rescreen or not last.not_scored:
        return
    elif last.not_scored == NotScored.CHILD:
        years_to_adulthood = ADULT_AGE - (base_value(last.entry.observations, "age") or 0)
        kind, period = ActionKind.RESCREEN, min(years_to_adulthood * YEAR, RESCREEN_AFTER[Band.LOW])
    else:
        kind, period = ActionKind.COMPLETE_SCREENING, timedelta(0)
    yield CareAction(
        kind=kind,
        urgency=Urgency.ROUTINE,
        due_date=last.entry.date + period,
        role=Role.NURSE,
        priority=Priority.MEDIUM,
        since=last.entry.taken_at,
        is_recalled=False,
    )


def _has_tolerance_test_in_pregnancy(record: PatientRecord, today: date) -> bool:
    return any(
        reading.get("glucose_timing") == "ogtt_2h" and reading.get("pregnant")
        for entry in record.entries
        if today - entry.date <= timedelta(weeks=26)
        for reading in entry.readings
    )
