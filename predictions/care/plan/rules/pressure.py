"""Blood pressure. The last reading of each day counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from patients.clinical.checks import base_value, is_child
from patients.clinical.danger import describe_pressure, is_severe_pressure
from patients.clinical.measure import Observations
from predictions.care.plan.actions import ActionKind, CareAction, Evidence, Priority, Role, Urgency
from predictions.care.plan.record import Decision, Entry, FacilitySettings, PatientRecord
from predictions.care.plan.rules.readings import (
    build_same_day_action,
    build_this_week_action,
    has_open_alert,
    is_covered,
    is_recheck_done,
    is_superseded,
)

RECHECK_PERIOD = timedelta(days=14)
_VERY_LOW_SYSTOLIC = 80  # mmHg, exclusive, for adults
_MONITORING_PERIOD = timedelta(days=180)
_REPEATED_WITHIN = timedelta(days=90)
_REPEAT_TOLERANCE = 10  # mmHg by which a repeat may exceed a reading that a doctor has reviewed
_KEYS = ("systolic", "diastolic")
_ALERT_CODES = ("pressure", "pressure_recheck")


def evaluate_pressure(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    if not (days := get_daily_pressures(record)):
        return
    raised = [entry for entry in days if _is_raised(entry)]
    decisions = {entry: _find_decision(record, entry) for entry in raised}
    undecided = [entry for entry in raised if not decisions[entry] and not is_superseded(entry, days)]
    # While a reading's danger alert is open, the alert is the action.
    unalerted = [entry for entry in undecided if not has_open_alert(record, entry, _ALERT_CODES)]
    if actions := list(_build_doctor_actions(unalerted, raised)):
        yield from actions
    elif len(unalerted) == len(undecided) or days[-1] in unalerted:
        recheck = _build_recheck(days, decisions) or _build_monitoring(record, days[-1], any(decisions.values()))
        yield from filter(None, [recheck])


def evaluate_low_pressure(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    """Only the latest reading counts, since a low pressure is an acute state."""
    for entry in get_daily_pressures(record)[-1:]:
        if is_very_low_pressure(entry.observations):
            token = _build_token(entry)
            if not any(is_covered(entry, token, (), decision) for decision in record.decisions):
                evidence = [build_pressure_evidence(entry)]
                yield build_same_day_action(ActionKind.REVIEW_LOW_PRESSURE, entry, evidence, [token])


def is_very_low_pressure(observations: Observations) -> bool:
    systolic = base_value(observations, "systolic")
    return systolic is not None and systolic < _VERY_LOW_SYSTOLIC and not is_child(observations)


def get_daily_pressures(record: PatientRecord) -> list[Entry]:
    """Return the last reading of each day. Half a reading never replaces a raised one, unless it is severe."""
    days: dict[date, Entry] = {}
    is_last_raised = False
    for entry in record.entries:
        key_count = sum(key in entry.observations for key in _KEYS)
        if key_count == len(_KEYS) or (key_count and (not is_last_raised or is_severe_pressure(entry.observations))):
            days[entry.date], is_last_raised = entry, _is_raised(entry)
    return list(days.values())


def build_pressure_evidence(entry: Entry) -> Evidence:
    return entry.build_evidence("pressure", {"value": describe_pressure(entry.observations)})


def _is_raised(entry: Entry) -> bool:
    """By the facility's limits on the day, which the entry's alerts preserve."""
    return any(alert.code in _ALERT_CODES for alert in entry.alerts) or is_severe_pressure(entry.observations)


def _needs_same_day(entry: Entry) -> bool:
    """For a raised reading. One taken before a pregnancy was recorded has raised no danger alert."""
    return is_severe_pressure(entry.observations) or bool(entry.observations.get("pregnant"))


def _build_token(entry: Entry) -> str:
    return entry.build_token("pressure", _KEYS)


def _find_decision(record: PatientRecord, entry: Entry) -> Decision | None:
    """Return the last decision that covers `entry`, or a review of a reading of that day that was about as high."""
    if not record.decisions:
        return None
    token = _build_token(entry)
    similar = {
        _build_token(other) for other in record.entries if other.date == entry.date and _is_no_worse(entry, other)
    }
    for decision in reversed(record.decisions):
        if is_covered(entry, token, _ALERT_CODES, decision) or (decision.recheck_on and similar & decision.tokens):
            return decision
    return None


def _is_no_worse(entry: Entry, other: Entry) -> bool:
    return _needs_same_day(entry) <= _needs_same_day(other) and all(
        (base_value(entry.observations, key) or 0) <= (base_value(other.observations, key) or 0) + _REPEAT_TOLERANCE
        for key in _KEYS
    )


def _build_doctor_actions(undecided: Sequence[Entry], raised: Sequence[Entry]) -> Iterator[CareAction]:
    tokens = tuple(map(_build_token, undecided))
    if severe := [entry for entry in undecided if _needs_same_day(entry)]:
        evidence = map(build_pressure_evidence, reversed(severe[-3:]))
        yield build_same_day_action(ActionKind.REVIEW_BLOOD_PRESSURE, severe[-1], evidence, tokens)
    for entry in reversed(undecided):
        if severe and entry.date <= severe[-1].date:
            return
        earlier = [other for other in raised if timedelta(0) < entry.date - other.date <= _REPEATED_WITHIN] or severe
        if earlier:
            evidence = map(build_pressure_evidence, (entry, earlier[-1]))
            yield build_this_week_action(ActionKind.REVIEW_BLOOD_PRESSURE, entry, evidence, tokens)
            return


def _build_recheck(days: Sequence[Entry], decisions: dict[Entry, Decision | None]) -> CareAction | None:
    """A decision on the last raised reading sets the date. Without one, only the latest reading is rechecked."""
    if not decisions:
        return None
    entry, decision = list(decisions.items())[-1]
    if decision and (entry is days[-1] or decision.date - entry.date <= _REPEATED_WITHIN):
        due_date = decision.recheck_on or decision.date + RECHECK_PERIOD
        if is_recheck_done(decision, due_date, days):
            return None
        return replace(_build_routine_action(entry, due_date, decision.entered_at), priority=Priority.HIGH)
    return _build_routine_action(entry, entry.date + RECHECK_PERIOD, entry.taken_at) if entry is days[-1] else None


def _build_monitoring(record: PatientRecord, entry: Entry, was_treated: bool) -> CareAction | None:
    """A normal reading does not end hypertension. It goes to Recall only if a doctor here has dealt with it."""
    if not (was_treated or record.hypertension_reported_on):
        return None
    action = _build_routine_action(entry, entry.date + _MONITORING_PERIOD, entry.taken_at)
    return replace(
        action, kind=ActionKind.MONITOR_BLOOD_PRESSURE, priority=Priority.LOW, tokens=(), is_recalled=was_treated
    )


def _build_routine_action(entry: Entry, due_date: date, since: datetime) -> CareAction:
    return CareAction(
        kind=ActionKind.RECHECK_BLOOD_PRESSURE,
        urgency=Urgency.ROUTINE,
        due_date=due_date,
        role=Role.NURSE,
        priority=Priority.MEDIUM,
        since=since,
        evidence=(build_pressure_evidence(entry),),
        target=entry.origin,
        tokens=(_build_token(entry),),
    )
