"""When an action reaches Recall and the list of people to call, and what the outcome of a call changes."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from predictions.care.plan.actions import (
    EXPIRING_PRIORITIES,
    LIVE_PERIOD,
    ActionKind,
    CareAction,
    Evidence,
    Priority,
    Role,
    Urgency,
)
from predictions.care.plan.record import CallOutcome, PatientRecord
from predictions.care.plan.rules.rescreening import YEAR

_DAY = timedelta(days=1)
_CALL_AHEAD_PERIOD = timedelta(days=30)  # a call this long before an action is due counts for it
_CALL_DELAYS = {ActionKind.REFER: _DAY, ActionKind.FOLLOW_UP_REFUSAL: _DAY, ActionKind.START_CARE: 14 * _DAY}
_POSTPONED_IF_DECLINED = (ActionKind.RECHECK_BLOOD_PRESSURE, ActionKind.MONITOR_BLOOD_PRESSURE, ActionKind.RESCREEN)


def find_move_date(record: PatientRecord) -> date | None:
    """Return the date of the last call if it found that the patient had moved, and they have not been seen since."""
    if not record.calls or (call := record.calls[-1]).outcome != "moved":
        return None
    return None if any(entry.taken_at > call.entered_at for entry in record.entries) else call.date


def apply_calls(record: PatientRecord, action: CareAction) -> CareAction:
    """Return `action` with its recall and call dates. They do not depend on today's date."""
    if not action.is_recalled:
        return action
    is_for_doctor = action.is_on_today or action.role == Role.DOCTOR or action.kind == ActionKind.ACT_ON_ALERT
    refusal = _find_refusal(record, action) if is_for_doctor or _follows_danger(action) else None
    is_kept = is_for_doctor or refusal or action.kind == ActionKind.TAKE_TEST or action.priority == Priority.DANGER
    if find_move_date(record) and not is_kept:
        return replace(action, urgency=Urgency.ROUTINE, is_recalled=False)
    action = _apply_last_call(record, _set_recall_dates(action, is_for_doctor), may_postpone=not refusal)
    if refusal:  # the patient will not come, so only a doctor can decide, however old the reading is
        if not is_for_doctor:
            action = replace(action, urgency=Urgency.THIS_WEEK, role=Role.DOCTOR, priority=Priority.THIS_WEEK_READING)
        evidence = (*action.evidence, Evidence(f"call_{refusal.outcome}", refusal.date))
        action = _put_on_today(replace(action, evidence=evidence), refusal.entered_at, refusal.date)
    # A patient who is seen again is brought to the doctor with whatever had gone to Recall.
    last = record.entries[-1] if record.entries else None
    if is_for_doctor and last and last.is_live and last.taken_at > action.since:
        has_expired = action.priority in EXPIRING_PRIORITIES and last.taken_at - action.since > LIVE_PERIOD
        if has_expired or not action.is_on_today:
            action = _put_on_today(action, last.taken_at, last.date)
    return action if record.can_be_called else replace(action, call_on=None)


def _find_refusal(record: PatientRecord, action: CareAction) -> CallOutcome | None:
    """Return the call since `action` arose in which the patient declined or had moved, unless they later agreed."""
    call = next((call for call in reversed(record.calls) if call.outcome in ("agreed", "declined", "moved")), None)
    return call if call and call.outcome != "agreed" and call.entered_at >= action.since else None


def _put_on_today(action: CareAction, moment: datetime, day: date) -> CareAction:
    """Return `action` on the doctor's list, as of something that happened at `moment`, on `day`."""
    is_urgent = action.urgency.evaluate_on(day, action.urgent_until).is_for_today
    has_lapsed = action.priority == Priority.SAME_DAY_READING and not is_urgent
    return replace(
        action,
        is_on_today=True,
        since=moment if action.priority in EXPIRING_PRIORITIES else action.since,
        priority=Priority.THIS_WEEK_READING if has_lapsed else action.priority,
    )


def _follows_danger(action: CareAction) -> bool:
    """Return whether a nurse's `action` follows a referral, a danger alert or a doctor's decision on a pressure."""
    is_doctors_recheck = action.kind == ActionKind.RECHECK_BLOOD_PRESSURE and action.priority == Priority.HIGH
    return action.priority == Priority.DANGER or is_doctors_recheck or action.has_evidence("alert")


def _set_recall_dates(action: CareAction, is_for_doctor: bool) -> CareAction:
    if not is_for_doctor:
        recall_on = action.due_date + _DAY * (action.kind == ActionKind.TAKE_TEST)
        return replace(action, recall_on=recall_on, call_on=recall_on + _CALL_DELAYS.get(action.kind, 0 * _DAY))
    if not action.is_on_today:  # from an old register, so the patient must be called in
        return replace(action, recall_on=action.due_date, call_on=action.due_date)
    call_on = action.due_date + LIVE_PERIOD if action.priority in EXPIRING_PRIORITIES else None
    return replace(action, recall_on=action.due_date + _DAY * action.urgency.is_for_today, call_on=call_on)


def _apply_last_call(record: PatientRecord, action: CareAction, *, may_postpone: bool) -> CareAction:
    call = record.calls[-1] if record.calls else None
    if not call or call.entered_at < action.since:
        return action
    if (call.expected_on or call.date) < action.due_date - _CALL_AHEAD_PERIOD:
        return action
    call_on = action.call_on and max(action.call_on, call.call_again_on)
    action = replace(action, call_on=call_on, last_call=(call.outcome, call.date))
    if may_postpone and call.outcome == "declined" and action.kind in _POSTPONED_IF_DECLINED:
        return replace(action, recall_on=call.date + YEAR, call_on=call.date + YEAR)
    if call.expected_on and not any(entry.taken_at > call.entered_at for entry in record.entries):
        # An urgent action keeps its date, and an action that is in Recall stays there.
        due_date = action.due_date if action.urgency.is_for_today else call.expected_on
        recall_on = min(action.recall_on or date.max, call.expected_on + _DAY)
        return replace(action, due_date=due_date, expected_on=call.expected_on, recall_on=recall_on)
    return action
