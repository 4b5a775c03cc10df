"""What the rules for blood pressure and for known diabetes share: a reading stays open until a decision covers it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta

from predictions.care.plan.actions import LIVE_PERIOD, ActionKind, CareAction, Evidence, Priority, Role, Urgency
from predictions.care.plan.record import Decision, Entry, PatientRecord

WEEK = timedelta(days=7)
_SUPERSEDED_AFTER = timedelta(days=90)


def is_covered(entry: Entry, token: str, alert_codes: Sequence[str], decision: Decision) -> bool:
    """Return whether `decision` settles the reading of `entry` that has `token`.

    A review must list `token` and set a recheck date. An action on one of the entry's alerts in `alert_codes` settles
    the reading too, unless it only says that a repeat was safe: then the repeat must be entered. A referral settles
    every reading that was entered before it.
    """
    if (decision.recheck_on or decision.is_referral) and token in decision.tokens:
        return True
    if decision.is_referral and (entry.entered_at or entry.taken_at) <= decision.entered_at:
        return True
    is_settled = any(source is entry and alert.code in alert_codes for source, alert in decision.alerts)
    return is_settled and decision.outcome != "repeated"


def is_superseded(entry: Entry, readings: Sequence[Entry]) -> bool:
    """Return whether `entry` is imported history that the last of `readings` follows by over 90 days."""
    return entry.is_imported_history and bool(readings) and readings[-1].date - entry.date > _SUPERSEDED_AFTER


def has_glucose(entry: Entry) -> bool:
    return any("glucose" in reading for reading in entry.readings)


def has_open_alert(record: PatientRecord, entry: Entry, alert_codes: Sequence[str]) -> bool:
    return any(source is entry and alert.code in alert_codes for source, alert in record.open_alerts)


def is_recheck_done(decision: Decision, due_date: date, entries: Iterable[Entry]) -> bool:
    """One of `entries` must be in the second half of the time to `due_date` and at most a week early, or be later."""
    earliest = due_date - min(WEEK, (due_date - decision.date) / 2)
    return any(entry.date > decision.date and entry.date >= earliest for entry in entries)


def build_same_day_action(
    kind: ActionKind, entry: Entry, evidence: Iterable[Evidence], tokens: Iterable[str]
) -> CareAction:
    return CareAction(
        kind=kind,
        urgency=Urgency.SAME_DAY,
        due_date=entry.date,
        role=Role.DOCTOR,
        priority=Priority.SAME_DAY_READING,
        since=entry.taken_at,
        facility_id=entry.facility_id,
        evidence=tuple(evidence),
        target=entry.origin,
        tokens=tuple(tokens),
        urgent_until=entry.date + LIVE_PERIOD,
        is_on_today=entry.is_live,
    )


def build_this_week_action(
    kind: ActionKind, entry: Entry, evidence: Iterable[Evidence], tokens: Iterable[str]
) -> CareAction:
    return replace(
        build_same_day_action(kind, entry, evidence, tokens),
        urgency=Urgency.THIS_WEEK,
        due_date=entry.date + WEEK,
        priority=Priority.THIS_WEEK_READING,
        facility_id=0,
        urgent_until=None,
    )
