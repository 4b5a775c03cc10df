"""From a diagnosis, or a report of one, onwards."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

from patients.clinical.criteria import VERY_HIGH_GLUCOSE, VERY_HIGH_HBA1C, Criteria
from patients.clinical.flags import CLASSIC_SYMPTOMS, classify_glucose_level
from patients.clinical.measure import Observations, quantity
from predictions.care.plan.actions import LIVE_PERIOD, ActionKind, CareAction, Evidence, Priority, Role, Urgency
from predictions.care.plan.record import Decision, Entry, FacilitySettings, PatientRecord
from predictions.care.plan.rules.readings import (
    build_same_day_action,
    build_this_week_action,
    has_glucose,
    has_open_alert,
    is_covered,
    is_recheck_done,
    is_superseded,
)
from predictions.care.plan.rules.urgent import find_open_referral

FOLLOW_UP_PERIOD = timedelta(days=90)
_GESTATIONAL_FOLLOW_UP_PERIOD = timedelta(weeks=4)
_POSTNATAL_TEST_DELAY = timedelta(weeks=4)
_ACUTE_PERIOD = timedelta(days=1)
_TOKEN_PREFIX = "diabetes"
_GLUCOSE_RECHECK_TOKEN = f"{_TOKEN_PREFIX}:{0:032}:{0:016}"  # lets a review move the date of a glucose recheck
_ALERT_CODES = ("glucose_high", "ketones", "ketoacidosis_signs")


def evaluate_known_diabetes(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    """Dangerous values and classic symptoms, which raise no flag once diabetes is known."""
    known = [entry for entry in record.entries if entry.observations.get("known_diabetes")]
    tested = [entry for entry in known if has_glucose(entry)]
    tokens = []
    same_day: list[tuple[Entry, list[Evidence]]] = []
    this_week: list[tuple[Entry, list[Evidence]]] = []
    for entry in known:
        urgent_signs = list(_find_urgent_signs(entry))
        # A report that waits for confirmation puts the patient on the doctor's list for this week already.
        other_signs = [] if record.unconfirmed_reports else list(_find_other_signs(entry))
        if not (urgent_signs or other_signs) or is_superseded(entry, tested):
            continue
        token = entry.build_token(_TOKEN_PREFIX, ("glucose", "hba1c", *CLASSIC_SYMPTOMS))
        is_decided = any(is_covered(entry, token, _ALERT_CODES, decision) for decision in record.decisions)
        if not (is_decided or has_open_alert(record, entry, _ALERT_CODES)):
            tokens.append(token)
            (same_day if urgent_signs else this_week).append((entry, urgent_signs or other_signs))
    if open_readings := same_day or this_week:
        build_action = build_same_day_action if same_day else build_this_week_action
        evidence = [sign for _entry, signs in reversed(open_readings) for sign in signs]
        yield build_action(ActionKind.REVIEW_DIABETES, open_readings[-1][0], evidence[:3], tokens)


def _find_urgent_signs(entry: Entry) -> Iterator[Evidence]:
    for reading in entry.readings:
        if (glucose := quantity(reading, "glucose")) and VERY_HIGH_GLUCOSE.reached_by(glucose):
            yield entry.build_evidence("glucose_very_high", _select_values(reading, "glucose", "glucose_timing"))
    if symptoms := _select_values(entry.observations, *CLASSIC_SYMPTOMS):
        yield entry.build_evidence("symptoms", symptoms)


def _find_other_signs(entry: Entry) -> Iterator[Evidence]:
    """A very high HbA1c, or a glucose in the range of overt diabetes during pregnancy."""
    for reading in entry.readings:
        if (hba1c := quantity(reading, "hba1c")) and VERY_HIGH_HBA1C.reached_by(hba1c):
            yield entry.build_evidence("hba1c_very_high", _select_values(reading, "hba1c", "caveats"))
        level = classify_glucose_level(reading, Criteria.ADA) if reading.get("pregnant") else None
        if level and level[0] in ("diabetes", "very_high"):
            yield entry.build_evidence(f"glucose_{level[0]}", _select_values(reading, "glucose", "glucose_timing"))


def _select_values(observations: Observations, *keys: str) -> Observations:
    return {key: observations[key] for key in keys if observations.get(key)}


def evaluate_diagnosis(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    if not (diagnosis := record.diagnosis):
        return
    action = CareAction(
        kind=ActionKind.TELL_DIAGNOSIS,
        urgency=Urgency.THIS_WEEK if diagnosis.is_diabetes else Urgency.ROUTINE,
        due_date=diagnosis.entered_on,
        role=Role.NURSE,
        priority=Priority.BY_RULE if diagnosis.is_diabetes else Priority.MEDIUM,
        since=diagnosis.entered_at,
        evidence=(Evidence("diagnosis", diagnosis.date, {"kind": diagnosis.kind}),),
        target=diagnosis.uuid,
    )
    if diagnosis.is_unsupported:
        if not any(order.entered_at > diagnosis.entered_at for order in record.open_orders):
            yield replace(
                action,
                kind=ActionKind.REVIEW_DIAGNOSIS,
                urgency=Urgency.THIS_WEEK,
                role=Role.DOCTOR,
                priority=Priority.BY_RULE,
                is_on_today=True,
            )
        return
    # "No diabetes" must not be told over a later flag.
    is_contradicted = record.findings or record.unconfirmed_reports or record.has_known_diabetes
    if not diagnosis.is_told and (diagnosis.is_diabetes or not is_contradicted):
        yield action
    if not diagnosis.is_diabetes or diagnosis.in_care_on or _is_pregnancy_over(record):
        return
    is_acute = any(
        any(_find_urgent_signs(entry))
        for entry in record.entries
        if timedelta(0) <= diagnosis.entered_on - entry.date <= _ACUTE_PERIOD
        if not entry.observations.get("known_diabetes")
    )
    may_need_insulin = (diagnosis.kind == "type_1" or diagnosis.in_childhood) and not diagnosis.is_known_before
    if (is_acute or may_need_insulin) and not find_open_referral(record):
        yield replace(
            action,
            kind=ActionKind.START_CARE,
            urgency=Urgency.SAME_DAY,
            role=Role.DOCTOR,
            priority=Priority.SAME_DAY_READING,
            urgent_until=diagnosis.entered_on + LIVE_PERIOD,
            is_on_today=True,
        )
    elif diagnosis.is_told:
        yield replace(action, kind=ActionKind.START_CARE)


def evaluate_follow_up(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    """The last recheck date that a decision set, or else the routine visit of a patient in diabetes care."""
    diagnosis, visits = record.diagnosis, record.visits
    evidence: tuple[Evidence, ...] = ()
    tokens: tuple[str, ...] = ()
    if pending := _find_pending_recheck(record):
        due_date, decision = pending
        since, tokens = decision.entered_at, (_GLUCOSE_RECHECK_TOKEN,) if _is_about_glucose(decision) else ()
        evidence = tuple(entry.build_alert_evidence(alert) for entry, alert in decision.alerts)
    elif diagnosis and diagnosis.is_diabetes and diagnosis.in_care_on and not diagnosis.is_unsupported:
        period = FOLLOW_UP_PERIOD if record.has_lasting_diabetes else _GESTATIONAL_FOLLOW_UP_PERIOD
        due_date = max([diagnosis.in_care_on, *(visit.date for visit in visits[-1:])]) + period
        since = max([diagnosis.entered_at, *(visit.taken_at for visit in visits[-1:])])
        postnatal_date = find_postnatal_test_date(record)
        if not record.has_lasting_diabetes and not (
            postnatal_date and due_date <= postnatal_date - _POSTNATAL_TEST_DELAY
        ):
            return  # the pregnancy ends first
    elif record.diabetes_reported_on and not (record.has_lasting_diabetes or record.unconfirmed_reports):
        due_date, since = visits[-1].date + FOLLOW_UP_PERIOD, visits[-1].taken_at
    else:
        return
    yield CareAction(
        kind=ActionKind.FOLLOW_UP,
        urgency=Urgency.ROUTINE,
        due_date=due_date,
        role=Role.NURSE,
        priority=Priority.MEDIUM,
        since=since,
        evidence=evidence,
        tokens=tokens,
    )


def _find_pending_recheck(record: PatientRecord) -> tuple[date, Decision] | None:
    """Return the sooner of the last recheck date and the last one about a glucose, which only a glucose meets."""
    dated = [(decision.recheck_on, decision) for decision in record.decisions if decision.recheck_on]
    about_glucose = [pair for pair in dated if _is_about_glucose(pair[1])]
    pending = [
        (due_date, decision)
        for due_date, decision in (*about_glucose[-1:], *dated[-1:])
        for entries in [filter(has_glucose, record.entries) if _is_about_glucose(decision) else record.visits]
        if not is_recheck_done(decision, due_date, entries)
    ]
    return min(pending, key=lambda pair: pair[0], default=None)


def _is_about_glucose(decision: Decision) -> bool:
    has_token = any(token.startswith(f"{_TOKEN_PREFIX}:") for token in decision.tokens)
    return has_token or any(alert.code.startswith("glucose") for _entry, alert in decision.alerts)


def _is_pregnancy_over(record: PatientRecord) -> bool:
    """Return whether the diagnosis is gestational, and the patient has been seen since the end of that pregnancy."""
    if record.has_lasting_diabetes or not record.gestational_diabetes:
        return False
    return any(entry.date > record.gestational_diabetes[1] for entry in record.entries[-1:])


def evaluate_postnatal_test(record: PatientRecord, settings: FacilitySettings, today: date) -> Iterator[CareAction]:
    if (due_date := find_postnatal_test_date(record)) and record.gestational_diabetes and not record.open_orders:
        yield CareAction(
            kind=ActionKind.POSTNATAL_TEST,
            urgency=Urgency.ROUTINE,
            due_date=due_date,
            role=Role.NURSE,
            priority=Priority.HIGH,
            since=record.gestational_diabetes[0],
            evidence=(Evidence("postnatal_test", due_date),),
        )


def find_postnatal_test_date(record: PatientRecord) -> date | None:
    """Return the date four weeks after a pregnancy with gestational diabetes, until a glucose test is taken."""
    if not record.gestational_diabetes or record.has_lasting_diabetes:
        return None
    due_date = record.gestational_diabetes[1] + _POSTNATAL_TEST_DELAY
    is_done = any(
        reading.get("glucose_timing") in ("fasting", "ogtt_2h") and not reading.get("pregnant")
        for entry in record.entries
        if entry.is_result and entry.date >= due_date
        for reading in entry.readings
    )
    return None if is_done else due_date
