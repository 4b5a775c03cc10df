"""Danger alerts, what follows a referral or a refusal of care, and patients sent to the doctor."""

from collections.abc import Iterator
from datetime import date, timedelta

from patients.clinical.danger import is_severe_pressure
from predictions.care.plan.actions import LIVE_PERIOD, ActionKind, CareAction, Evidence, Priority, Role, Urgency
from predictions.care.plan.record import Decision, FacilitySettings, PatientRecord
from predictions.care.plan.rules.pressure import build_pressure_evidence, get_daily_pressures
from predictions.care.plan.rules.readings import build_same_day_action

REFERRAL_URGENT_PERIOD = timedelta(days=1)


def evaluate_alerts(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    if not record.open_alerts:
        return
    entries = [entry for entry, _alert in record.open_alerts]
    latest = ([entry for entry in entries if entry.is_live] or entries)[-1]
    yield CareAction(
        kind=ActionKind.ACT_ON_ALERT,
        urgency=Urgency.EMERGENCY,
        due_date=latest.date,
        role=Role.NURSE if settings.nurses_act_on_alerts else Role.DOCTOR,
        priority=Priority.DANGER,
        since=latest.taken_at,
        facility_id=latest.facility_id,
        evidence=tuple(entry.build_alert_evidence(alert) for entry, alert in record.open_alerts),
        target=latest.origin,
        urgent_until=None if latest.is_live else latest.date + LIVE_PERIOD,
        is_on_today=latest.is_live,
    )


def evaluate_referral(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    """A visit on a later day does not close a referral or a refusal: it brings the patient back to the doctor."""
    if not (decision := find_open_referral(record)):
        return
    alerts = [pair for each in record.decisions if each.date == decision.date for pair in each.alerts]
    evidence = [entry.build_alert_evidence(alert) for entry, alert in alerts] or _find_referral_reasons(
        record, decision
    )
    if returns := [visit for visit in record.visits if visit.date > decision.date]:
        outcome = Evidence(decision.outcome, decision.date)
        yield build_same_day_action(ActionKind.REVIEW_REFERRAL, returns[-1], [outcome, *evidence], [decision.token])
        return
    yield CareAction(
        kind=ActionKind.REFER if decision.is_referral else ActionKind.FOLLOW_UP_REFUSAL,
        urgency=Urgency.EMERGENCY if decision.is_referral else Urgency.THIS_WEEK,
        due_date=decision.date,
        role=Role.NURSE,
        priority=Priority.DANGER,
        since=decision.entered_at,
        facility_id=alerts[-1][0].facility_id if alerts and decision.is_referral else 0,
        evidence=tuple(evidence),
        tokens=(decision.token,),
        urgent_until=decision.date + REFERRAL_URGENT_PERIOD,
    )


def _find_referral_reasons(record: PatientRecord, decision: Decision) -> list[Evidence]:
    """For a referral with no danger alert: the last pressure before it if severe, and the last flag."""
    pressures = [entry for entry in get_daily_pressures(record) if entry.date <= decision.date][-1:]
    flags = [finding for finding in record.findings if finding.by_rule and finding.entry.date <= decision.date][-1:]
    return [
        *(build_pressure_evidence(entry) for entry in pressures if is_severe_pressure(entry.observations)),
        *(evidence for finding in flags for evidence in finding.evidence),
    ]


def find_open_referral(record: PatientRecord) -> Decision | None:
    """Return the last referral or refusal, unless a later decision has closed it."""
    decision = next((each for each in reversed(record.decisions) if each.outcome in ("referred", "refused")), None)
    if not decision or (record.diagnosis and record.diagnosis.entered_on > decision.date):
        return None
    return None if any(_closes_referral(record, each, decision) for each in record.decisions) else decision


def _closes_referral(record: PatientRecord, later: Decision, referral: Decision) -> bool:
    """A review on a later day must list the referral, or follow the patient's return. Treatment ends a refusal."""
    if later.outcome != "review":
        return later.outcome == "treated" and later.entered_at > referral.entered_at and not referral.is_referral
    has_returned = any(referral.date < visit.date and visit.taken_at <= later.entered_at for visit in record.visits)
    return later.date > referral.date and (has_returned or referral.token in later.tokens)


def evaluate_requests(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    if requests := [request for request in record.requests if not record.is_referred_since(request.entered_at)]:
        yield CareAction(
            kind=ActionKind.SEE_PATIENT,
            urgency=Urgency.SAME_DAY,
            due_date=requests[-1].date,
            role=Role.DOCTOR,
            priority=Priority.SAME_DAY,
            since=requests[-1].entered_at,
            facility_id=requests[-1].facility_id,
            tokens=tuple(request.token for request in requests),
            is_on_today=True,
        )
