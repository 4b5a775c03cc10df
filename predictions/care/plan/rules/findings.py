"""Flags, results, scores that have not come, and booked tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from patients.clinical.checks import is_child
from patients.clinical.criteria import ANY_TIME_DIABETES, VERY_HIGH_GLUCOSE, Cutoff
from patients.clinical.diagnosis import SYMPTOMS_LAST
from patients.clinical.flags import CLASSIC_SYMPTOMS, Band, Flag, highest
from patients.clinical.measure import quantity
from predictions.care.plan.actions import LIVE_PERIOD, ActionKind, CareAction, Evidence, Priority, Role, Urgency
from predictions.care.plan.record import Entry, FacilitySettings, OpenFinding, PatientRecord
from predictions.care.plan.rules.readings import WEEK, has_glucose
from predictions.care.plan.rules.urgent import find_open_referral

_VERY_HIGH_RISK = 0.10
_RESULT_REVIEW_PERIOD = timedelta(days=3)
_MAX_EVIDENCE_COUNT = 3
BAND_PRIORITIES = {Band.HIGH: Priority.HIGH, Band.MEDIUM: Priority.MEDIUM, Band.LOW: Priority.LOW}


def classify_visit(entry: Entry, flags: Sequence[Flag], model_band: Band | None) -> Band | None:
    """Return the band with which a visit waits for a doctor, or None if it does not."""
    if Band.HIGH in (model_band, *(flag.band for flag in flags)):
        return Band.HIGH
    # A raised glucose in a child or in pregnancy is for a doctor, not for advice and a year's wait.
    is_outside_model = is_child(entry.observations) or entry.observations.get("pregnant")
    is_raised = any(flag.code.startswith(("glucose", "hba1c")) for flag in flags)
    return Band.MEDIUM if is_outside_model and is_raised else None


def build_visit_finding(
    entry: Entry, flags: Sequence[Flag], band: Band, risk: float | None, *, by_doctor: bool = False
) -> OpenFinding:
    by_rule = any(flag.band == Band.HIGH for flag in flags)
    caveats = {"caveats": entry.observations["caveats"]} if "caveats" in entry.observations else {}
    evidence = [
        entry.build_evidence(flag.code, {**flag.values, **caveats} if "hba1c" in flag.values else flag.values)
        for flag in flags
    ]
    if band == Band.HIGH and not by_rule:
        evidence.insert(0, entry.build_evidence("doctor_flag" if by_doctor else "model_flag", {}))
    return OpenFinding(
        entry=entry,
        evidence=tuple(evidence),
        band=band,
        since=entry.taken_at,
        by_rule=by_rule,
        risk=None if by_rule or by_doctor else risk,
        is_live=entry.is_live,
    )


def evaluate_findings(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    """While a finding is open, the patient is with the doctor or has a test booked."""
    findings, open_orders = record.findings, record.open_orders
    unreviewed = [finding for finding in findings if not finding.is_reviewed]
    same_day = [finding for finding in findings if _needs_same_day(record, finding)]
    if not findings or (open_orders and not unreviewed and not same_day):
        return
    shown = same_day or unreviewed or list(findings)
    results = [finding for finding in shown if finding.entry.is_result]
    live = [finding for finding in shown if finding.is_live]
    later_orders = [
        order for order in record.orders if order.entered_at >= findings[0].entry.taken_at and not order.is_random_check
    ]
    # Same-day care that only a booked test stands for is subject to the age limit of a reading.
    is_expiring = bool(same_day and open_orders and not unreviewed)
    priority = Priority.SAME_DAY_READING if is_expiring else Priority.SAME_DAY if same_day else _get_priority(findings)
    # An expiring or same-day action counts from its latest finding. Any other has waited since its first.
    first = (live or shown)[-1 if same_day or priority == Priority.ORDERED_RESULT else 0]
    evidence = _collect_evidence(shown if same_day else results or shown)
    if open_orders:
        evidence.append(Evidence("test_booked", open_orders[0].due))
    elif later_orders and later_orders[-1].closure:
        evidence.append(Evidence(f"test_{later_orders[-1].closure}", later_orders[-1].due))
    if same_day and not any(has_glucose(entry) for entry in record.entries if entry.date >= first.entry.date):
        evidence.append(Evidence("no_glucose", first.entry.date))
    # Once a doctor has taken up an old flag, what follows is today's work.
    is_taken_up = priority != Priority.ORDERED_RESULT and bool(later_orders or not unreviewed)
    action = CareAction(
        kind=ActionKind.REVIEW_RESULT if results else ActionKind.CONFIRM_DIABETES,
        urgency=Urgency.SAME_DAY if same_day else Urgency.THIS_WEEK,
        due_date=first.entry.date + (timedelta(0) if same_day else _RESULT_REVIEW_PERIOD if results else WEEK),
        role=Role.DOCTOR,
        priority=priority,
        since=first.since,
        facility_id=first.entry.facility_id if same_day else 0,
        evidence=tuple(evidence),
        target=shown[-1].entry.origin,
        risk=None if results or any(f.by_rule for f in findings) else max(f.risk or 0 for f in findings) or None,
        urgent_until=first.entry.date + LIVE_PERIOD if is_expiring else None,
        is_on_today=bool(live) or is_taken_up,
    )
    yield action
    is_new_flag = not any(finding.entry.is_result or finding.is_reviewed for finding in findings)
    if settings.standing_order and live and is_new_flag and not (same_day or open_orders or later_orders):
        yield replace(action, kind=ActionKind.BOOK_TEST, role=Role.NURSE, is_on_today=False, is_recalled=False)


def _needs_same_day(record: PatientRecord, finding: OpenFinding) -> bool:
    """Classic symptoms, a very high glucose or a flag in a child may be type 1, which cannot wait for a booked test.

    A review that books a test ends this only if the case is not acute. An open referral takes its place.
    """
    entry = finding.entry
    if not (finding.band and finding.is_live and entry.is_live):
        return False
    if (referral := find_open_referral(record)) and referral.is_referral and referral.entered_at >= entry.taken_at:
        return False
    has_one_sign = is_child(entry.observations) or _has_symptoms(entry) or _has_glucose_from(entry, VERY_HIGH_GLUCOSE)
    return is_acute(record, entry) or (has_one_sign and not finding.is_reviewed)


def is_acute(record: PatientRecord, entry: Entry) -> bool:
    """Return whether `entry` has two of: childhood, classic symptoms within 14 days, a glucose from 200 mg/dL."""
    has_recent_symptoms = any(
        _has_symptoms(other) for other in record.entries if timedelta(0) <= entry.date - other.date <= SYMPTOMS_LAST
    )
    return sum((is_child(entry.observations), has_recent_symptoms, _has_glucose_from(entry, ANY_TIME_DIABETES))) >= 2


def _has_glucose_from(entry: Entry, cutoff: Cutoff) -> bool:
    return any((glucose := quantity(reading, "glucose")) and cutoff.reached_by(glucose) for reading in entry.readings)


def _has_symptoms(entry: Entry) -> bool:
    return any(entry.observations.get(key) for key in CLASSIC_SYMPTOMS)


def _get_priority(findings: Sequence[OpenFinding]) -> Priority:
    if any(finding.by_rule and finding.band == Band.HIGH for finding in findings):
        return Priority.BY_RULE
    if any((finding.risk or 0) >= _VERY_HIGH_RISK for finding in findings):
        return Priority.VERY_HIGH
    band = highest(finding.band for finding in findings)
    return BAND_PRIORITIES[band] if band else Priority.ORDERED_RESULT


def _collect_evidence(findings: Sequence[OpenFinding]) -> list[Evidence]:
    """Return the evidence of the highest bands, latest first, so that the limit never cuts the worst."""
    ordered = sorted(findings, key=lambda f: (f.band == Band.HIGH, f.by_rule, f.entry.taken_at), reverse=True)
    return [evidence for finding in ordered for evidence in finding.evidence][:_MAX_EVIDENCE_COUNT]


def evaluate_unscored_visits(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    """A visit with no score has an unknown risk, never a low one."""
    for kind, priority, entries in (
        (ActionKind.REVIEW_FAILED_SCORE, Priority.HIGH, record.failed_scores),
        (ActionKind.AWAIT_SCORE, Priority.HIGH, record.pending_scores),
        (ActionKind.CONFIRM_REPORTED_DIABETES, Priority.MEDIUM, record.unconfirmed_reports),
    ):
        if not entries:
            continue
        first = next((entry for entry in entries if entry.is_live), entries[0])
        is_listed = first.is_live or kind != ActionKind.AWAIT_SCORE  # an import's scores come by themselves
        yield CareAction(
            kind=kind,
            urgency=Urgency.THIS_WEEK if is_listed else Urgency.ROUTINE,
            due_date=first.date + (WEEK if kind == ActionKind.CONFIRM_REPORTED_DIABETES else timedelta(0)),
            role=Role.DOCTOR,
            priority=priority,
            since=first.taken_at,
            target=entries[-1].origin,
            is_on_today=first.is_live,
            is_recalled=is_listed,
        )


def evaluate_orders(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    flags = [finding for finding in record.findings if finding.band]
    is_undecided = bool(flags) or bool(record.diagnosis and record.diagnosis.is_unsupported)
    glucose_entries = [entry for entry in record.entries if has_glucose(entry)] if record.open_orders else []
    had_low_glucose = any(
        alert.instruction == "give_sugar"
        for entry in glucose_entries
        if entry.date == glucose_entries[-1].date
        for alert in entry.alerts
    )
    for order in record.open_orders:
        evidence = [Evidence("test", order.due, {"test": order.test})]
        if order.is_random_check and not flags:
            evidence.append(Evidence("random_check", order.due))
        if order.test != "hba1c" and had_low_glucose:
            evidence.append(Evidence("unsafe_fasting", order.due))
        if order.has_unusable_sample:
            evidence.append(Evidence("unusable_sample", order.due))
        yield CareAction(
            kind=ActionKind.TAKE_TEST,
            urgency=Urgency.THIS_WEEK if is_undecided else Urgency.ROUTINE,
            due_date=order.due,
            role=Role.NURSE,
            priority=_get_priority(flags) if flags else Priority.LOW,
            since=order.entered_at,
            evidence=(*evidence, *_collect_evidence(flags)),
            target=order.uuid,
        )
