"""A care plan's actions as rows for the lists. They do not depend on today's date: lists compare dates when read."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from patients.clinical import stored
from predictions.care.plan.actions import ActionKind, CareAction, Evidence
from predictions.care.plan.builder import collect_actions
from predictions.care.state import Care
from predictions.models import WorkItem

Kind, Lane = WorkItem.Kind, WorkItem.Lane

ITEM_KINDS = {
    ActionKind.ACT_ON_ALERT: Kind.DANGER,
    ActionKind.REFER: Kind.REFERRED,
    ActionKind.FOLLOW_UP_REFUSAL: Kind.REFUSED,
    ActionKind.REVIEW_REFERRAL: Kind.RETURNED,
    ActionKind.REVIEW_LOW_PRESSURE: Kind.LOW_PRESSURE,
    ActionKind.MONITOR_BLOOD_PRESSURE: Kind.PRESSURE,
    ActionKind.REVIEW_DIAGNOSIS: Kind.DIAGNOSIS,
    ActionKind.BOOK_TEST: Kind.BOOK,
    ActionKind.REVIEW_RESULT: Kind.RESULT,
    ActionKind.CONFIRM_DIABETES: Kind.FLAG,
    ActionKind.REVIEW_DIABETES: Kind.UNCONTROLLED,
    ActionKind.REVIEW_BLOOD_PRESSURE: Kind.HIGH_PRESSURE,
    ActionKind.SEE_PATIENT: Kind.REQUEST,
    ActionKind.REVIEW_FAILED_SCORE: Kind.SCORE_FAILED,
    ActionKind.AWAIT_SCORE: Kind.SCORE_PENDING,
    ActionKind.CONFIRM_REPORTED_DIABETES: Kind.SAYS_DIAGNOSED,
    ActionKind.TAKE_TEST: Kind.TEST,
    ActionKind.TELL_DIAGNOSIS: Kind.TELL,
    ActionKind.START_CARE: Kind.CARE,
    ActionKind.RECHECK_BLOOD_PRESSURE: Kind.PRESSURE,
    ActionKind.FOLLOW_UP: Kind.FOLLOW_UP,
    ActionKind.POSTNATAL_TEST: Kind.POSTNATAL,
    ActionKind.RESCREEN: Kind.RESCREEN,
}
_NURSE_LANES = {ActionKind.REFER: Lane.REFER, ActionKind.BOOK_TEST: Lane.BOOK, ActionKind.TAKE_TEST: Lane.TESTS}


def build_work_items(care: Care) -> list[WorkItem]:
    patient = care.patient
    if patient.merged_into_id or patient.erased_at:
        return []
    # Tests to book are stored for every facility, so that a standing order takes effect at once.
    settings = replace(care.settings, standing_order=True)
    actions = collect_actions(care.patient_record, settings, patient.facility.today())
    return [
        _build_item(care, action) for action in actions if action.is_recalled or action.kind == ActionKind.BOOK_TEST
    ]


def serialize_evidence(evidence: Iterable[Evidence]) -> str:
    return json.dumps([[each.code, each.date.isoformat(), stored.to_json(each.values)] for each in evidence])


def deserialize_evidence(text: str) -> list[Evidence]:
    return [Evidence(code, date.fromisoformat(day), stored.from_json(values)) for code, day, values in json.loads(text)]


def _build_item(care: Care, action: CareAction) -> WorkItem:
    outcome, called_on = action.last_call or ("", None)
    return WorkItem(
        patient_id=care.patient.pk,
        facility_id=care.patient.facility_id,
        seen_at_id=None if action.facility_id == care.patient.facility_id else action.facility_id,
        kind=ITEM_KINDS[action.kind],
        target=action.target,
        evidence=serialize_evidence(action.evidence),
        risk=action.risk,
        urgency=action.urgency,
        urgent_until=action.urgent_until,
        rank=action.priority,
        since=action.since,
        due=action.due_date,
        lane=Lane.DOCTOR if action.is_on_today else _NURSE_LANES.get(action.kind, ""),
        recall_on=action.recall_on,
        call_on=action.call_on,
        expected_on=action.expected_on,
        last_call=outcome,
        last_call_on=called_on,
    )
