"""The care plan for values that belong to no record: `score/`, `diascreen score` and CDS Hooks."""

from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime, time

from patients.clinical.danger import Alert
from patients.clinical.flags import flags
from patients.clinical.measure import Observations
from predictions.care.plan.actions import CarePlan
from predictions.care.plan.builder import build_care_plan
from predictions.care.plan.record import Entry, FacilitySettings, LastScreening, PatientRecord, Rescreen
from predictions.care.plan.rules.findings import build_visit_finding, classify_visit
from predictions.care.plan.rules.pressure import is_very_low_pressure
from predictions.care.plan.rules.rescreening import RESCREEN_AFTER
from predictions.scoring.assess import Assessment

_SETTINGS = FacilitySettings()


def build_unsaved_entry(observations: Observations, alerts: Sequence[Alert], day: date) -> Entry:
    return Entry(taken_at=datetime.combine(day, time(), UTC), date=day, observations=observations, alerts=alerts)


def get_plan_key(observations: Observations, alerts: Sequence[Alert], assessment: Assessment) -> Hashable | None:
    """Return a key that is equal for rows with equal plans, or None if the plan may read any of the row's values.

    The rules read a scored adult's values only through the alerts and the flags, but for a very low pressure.
    """
    if assessment.not_scored or is_very_low_pressure(observations):
        return None
    return tuple(alerts), tuple(assessment.flags), assessment.model_band, assessment.provisional


def build_unsaved_plan(current: Entry, assessment: Assessment | None, earlier: Sequence[Entry] = ()) -> CarePlan:
    """Return the plan on the day of `current`. No danger alert counts as settled.

    `assessment` is that of the values of `current`. With None, the plan follows from the rules alone.
    """
    entries, observations = [*earlier, current], current.observations
    rule_flags = assessment.flags if assessment else flags(observations)
    finding_band = classify_visit(current, rule_flags, assessment.model_band if assessment else None)
    record = PatientRecord(
        entries=entries,
        open_alerts=[(entry, alert) for entry in entries for alert in entry.alerts if alert.danger],
        findings=[build_visit_finding(current, rule_flags, finding_band, None)] if finding_band else (),
        diabetes_reported_on=current.date if observations.get("known_diabetes") else None,
        is_pregnant=bool(observations.get("pregnant")),
    )
    if assessment:
        band, cause = assessment.band, assessment.not_scored or ""
        record.last_screening = LastScreening(
            entry=current, band=band, not_scored=cause, is_provisional=assessment.provisional
        )
        record.rescreens = [Rescreen(current.date + RESCREEN_AFTER[band], band, current.taken_at)] if band else ()
    return build_care_plan(record, _SETTINGS, current.date)
