from dataclasses import replace
from datetime import date

from predictions.care.plan import conditions
from predictions.care.plan.actions import ActionKind, CareAction, CarePlan, Urgency
from predictions.care.plan.calls import apply_calls, find_move_date
from predictions.care.plan.record import FacilitySettings, PatientRecord
from predictions.care.plan.rules import diabetes_care, findings, pressure, rescreening, urgent

RULES = (
    urgent.evaluate_alerts,
    urgent.evaluate_referral,
    urgent.evaluate_requests,
    pressure.evaluate_pressure,
    pressure.evaluate_low_pressure,
    findings.evaluate_findings,
    findings.evaluate_unscored_visits,
    findings.evaluate_orders,
    diabetes_care.evaluate_known_diabetes,
    diabetes_care.evaluate_diagnosis,
    diabetes_care.evaluate_follow_up,
    diabetes_care.evaluate_postnatal_test,
    rescreening.evaluate_rescreen,
)
_SORT_INDEXES = {member: index for enum in (Urgency, ActionKind) for index, member in enumerate(enum)}


def build_care_plan(record: PatientRecord, settings: FacilitySettings, today: date) -> CarePlan:
    """Return the patient's conditions and actions as of `today`."""
    diabetes = conditions.assess_diabetes(record, today)
    actions = [
        replace(action, urgency=urgency) if urgency != action.urgency else action
        for action in collect_actions(record, settings, today)
        for urgency in [action.urgency.evaluate_on(today, action.urgent_until)]
    ]
    actions.sort(key=lambda action: (_SORT_INDEXES[action.urgency], action.priority, _SORT_INDEXES[action.kind]))
    may_reassure = not record.is_deceased and conditions.may_reassure(record, diabetes, actions, today)
    return CarePlan(
        today=today,
        diabetes=diabetes,
        other_conditions=tuple(conditions.assess_other_conditions(record, actions)),
        actions=tuple(actions),
        reassurance=diabetes if may_reassure else None,
        is_provisional=bool(record.last_screening and record.last_screening.is_provisional),
        is_deceased=record.is_deceased,
        moved_on=find_move_date(record),
    )


def collect_actions(record: PatientRecord, settings: FacilitySettings, today: date) -> list[CareAction]:
    """Return the actions of all `RULES`, each with its urgency on the day that it arose.

    Those that put a patient on a list do not depend on `today`, so the stored lists stay true as days pass.
    """
    if record.is_deceased:
        return []
    actions = [action for rule in RULES for action in rule(record, settings, today)]
    if record.open_alerts or urgent.find_open_referral(record):
        actions = [action for action in actions if action.kind != ActionKind.BOOK_TEST]
    # One visit serves a follow-up and a blood pressure recheck on the same day.
    recheck_dates = {action.due_date for action in actions if action.kind == ActionKind.RECHECK_BLOOD_PRESSURE}
    return [
        apply_calls(record, action if action.facility_id else replace(action, facility_id=settings.facility_id))
        for action in actions
        if not _is_redundant(record, action, recheck_dates)
    ]


def _is_redundant(record: PatientRecord, action: CareAction, recheck_dates: set[date]) -> bool:
    if action.kind != ActionKind.FOLLOW_UP or record.has_known_diabetes or action.due_date not in recheck_dates:
        return False
    return not action.tokens and all(
        str(evidence.values["code"]).startswith("pressure") for evidence in action.evidence
    )
