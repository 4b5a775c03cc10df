"""A care plan in plain words, for the patient's slip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from patients.clinical.diagnosis import DIAGNOSIS_NAMES
from patients.clinical.levels import Level
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.care.plan.actions import (
    OVERRIDDEN,
    ActionKind,
    CareAction,
    CarePlan,
    Evidence,
    Measurement,
    Role,
    Status,
    Urgency,
)
from predictions.care.plan.lifestyle import Topic
from predictions.care.presenters.evidence import describe_evidence, format_date, format_measurement
from predictions.scoring.assess import NotScored

_MAX_FINDING_COUNT = 4
_SEE_DOCTOR_TODAY = gettext_noop("You need to see a doctor today")
_MAY_HAVE_DIABETES = gettext_noop("You may have diabetes. The doctor needs to find out, even if you feel well.")
_FLAG_KINDS = (ActionKind.CONFIRM_DIABETES, ActionKind.REVIEW_RESULT, ActionKind.TAKE_TEST)
_REFERRAL_KINDS = (ActionKind.REFER, ActionKind.FOLLOW_UP_REFUSAL, ActionKind.REVIEW_REFERRAL)
_SEE_DOCTOR = gettext_noop("You need to see a doctor")
# The heading and the explanation of each action that gets a notice.
_NOTICES = {
    ActionKind.ACT_ON_ALERT: (_SEE_DOCTOR, gettext_noop("This can be dangerous, even if you feel well.")),
    ActionKind.REFER: (
        gettext_noop("Go to hospital now"),
        gettext_noop("Go today, even if you feel better. Take this slip and the letter, and do not go alone."),
    ),
    ActionKind.FOLLOW_UP_REFUSAL: (
        gettext_noop("You still need urgent care"),
        gettext_noop("This can be dangerous. Go to hospital or come back to us, even if you feel well."),
    ),
    ActionKind.REVIEW_RESULT: (gettext_noop("The doctor needs to see your results"), ""),
    ActionKind.CONFIRM_DIABETES: (gettext_noop("You need another test"), _MAY_HAVE_DIABETES),
    ActionKind.TAKE_TEST: (gettext_noop("You need another test"), _MAY_HAVE_DIABETES),
    ActionKind.REVIEW_DIABETES: (
        gettext_noop("Your diabetes needs a doctor"),
        gettext_noop("Your diabetes is not under control. Your treatment may need to change."),
    ),
    ActionKind.REVIEW_BLOOD_PRESSURE: (
        gettext_noop("Your blood pressure is high"),
        gettext_noop("High blood pressure can cause a stroke, even if you feel well. It can be treated."),
    ),
    ActionKind.REVIEW_REFERRAL: (
        _SEE_DOCTOR,
        gettext_noop("You were advised to have urgent care. Tell us what happened."),
    ),
    ActionKind.REVIEW_LOW_PRESSURE: (_SEE_DOCTOR, gettext_noop("Your blood pressure was very low.")),
    ActionKind.START_CARE: (_SEE_DOCTOR, gettext_noop("Your treatment must start today.")),
    ActionKind.RECHECK_BLOOD_PRESSURE: (
        gettext_noop("Your blood pressure was high"),
        gettext_noop("It must be measured again, even if you feel well."),
    ),
    ActionKind.FOLLOW_UP: (
        gettext_noop("You needed urgent care"),
        gettext_noop("If it happens again, come back or go to hospital at once."),
    ),
    ActionKind.SEE_PATIENT: (_SEE_DOCTOR, gettext_noop("The nurse has asked the doctor to see you.")),
}
_RETURN_REASONS = {
    ActionKind.TELL_DIAGNOSIS: gettext_noop("talk with us about your result."),
    ActionKind.START_CARE: gettext_noop("start your diabetes care."),
    ActionKind.AWAIT_SCORE: gettext_noop("ask for your result."),
    ActionKind.RECHECK_BLOOD_PRESSURE: gettext_noop("have your blood pressure measured again."),
    ActionKind.MONITOR_BLOOD_PRESSURE: gettext_noop("have your blood pressure measured again."),
    ActionKind.FOLLOW_UP: gettext_noop("your follow-up visit."),
    ActionKind.POSTNATAL_TEST: gettext_noop("a sugar test, 4 to 12 weeks after the birth."),
    ActionKind.OFFER_PREGNANCY_TEST: gettext_noop("ask about the sugar test at 24 to 28 weeks of pregnancy."),
    ActionKind.COMPLETE_SCREENING: gettext_noop("finish your diabetes check."),
    ActionKind.RESCREEN: gettext_noop("your next diabetes check."),
}
_LEVEL_TEXTS = {
    Level.LOW: gettext_noop("This is low."),
    Level.RAISED: gettext_noop("This is above normal."),
    Level.HIGH: gettext_noop("This is high."),
    Level.VERY_HIGH: gettext_noop("This is very high."),
}
_MEASUREMENT_NAMES = {
    "pressure": gettext_noop("Blood pressure"),
    "glucose": gettext_noop("Blood sugar"),
    "hba1c": gettext_noop("Long-term blood sugar (HbA1c)"),
    "weight": gettext_noop("Weight"),
}
_ADVICE = {
    Topic.LOW_GLUCOSE: gettext_noop(
        "Do not miss meals, and carry something sweet. If you feel shaky, sweaty or confused, take it at once."
    ),
    Topic.MEDICINES: gettext_noop(
        "If you have medicines, take them as the doctor said, and bring them to every visit."
    ),
    Topic.FEET: gettext_noop("Look at your feet every day. Show us any sore."),
    Topic.PREGNANCY: gettext_noop("Keep your antenatal visits. Eat regular meals, and do not try to lose weight."),
    Topic.CHILD: gettext_noop("Regular meals, water and daily play help a child grow well."),
    Topic.SWEET_DRINKS: gettext_noop("Drink water in place of sweet drinks. Eat vegetables every day."),
    Topic.SALT: gettext_noop("Eat less salt, stock cubes and fried food."),
    Topic.ACTIVITY: gettext_noop("Walk or be active for 30 minutes on most days."),
    Topic.LOSE_WEIGHT: gettext_noop("Losing even a little weight helps."),
    Topic.UNDERWEIGHT: gettext_noop("Your weight is low for your height. Ask us about what to eat."),
    Topic.SMOKING: gettext_noop("Stop smoking. Ask us for help."),
}


@dataclass(frozen=True)
class Notice:
    tone: str  # "danger", "high", "medium", "low" or "unknown"
    heading: str
    text: str = ""
    findings: Sequence[str] = ()


@dataclass(frozen=True)
class MeasurementLine:
    name: str
    value: str
    date: date
    remark: str  # empty for a normal value


@dataclass(frozen=True)
class ReturnVisit:
    when: str
    reason: str


def build_notices(plan: CarePlan) -> list[Notice]:
    """Return a notice for each action above routine, most urgent first, and then the diabetes status."""
    if plan.is_deceased:
        return []
    notices: dict[ActionKind, Notice] = {}
    for action in plan.actions:
        # One notice explains a flag, whether it waits for the doctor or for a test.
        key = ActionKind.CONFIRM_DIABETES if action.kind in _FLAG_KINDS else action.kind
        if key not in notices and _needs_notice(action, plan):
            notices[key] = _build_notice(action, plan)
    return [*notices.values(), *_build_status_notice(plan)]


def _needs_notice(action: CareAction, plan: CarePlan) -> bool:
    if action.kind == ActionKind.START_CARE:
        return action.urgency.is_for_today
    if action.kind in (ActionKind.RECHECK_BLOOD_PRESSURE, ActionKind.FOLLOW_UP):  # a referral already names these
        return bool(action.evidence) and not plan.urgency.is_for_today and not plan.find_action(*_REFERRAL_KINDS)
    return action.urgency != Urgency.ROUTINE and action.kind in _NOTICES


def _build_notice(action: CareAction, plan: CarePlan) -> Notice:
    heading, text = _NOTICES[action.kind]
    if action.kind in _FLAG_KINDS:
        text = _MAY_HAVE_DIABETES if plan.diabetes.status == Status.SUSPECTED else ""
    if action.kind == ActionKind.REFER:
        if not action.urgency.is_for_today:
            heading, text = (
                gettext_noop("You were referred to hospital"),
                gettext_noop("If you have not been yet, go now."),
            )
    elif action.urgency.is_for_today and action is plan.actions[0]:
        heading = _SEE_DOCTOR_TODAY if action.role == Role.DOCTOR else gettext_noop("You need urgent care today")
    elif plan.urgency.is_for_today and action.kind in _FLAG_KINDS:
        heading = gettext_noop("What else was found")
    findings = [_describe_finding(evidence) for evidence in action.evidence if evidence.origin]
    tone = "danger" if action.urgency.is_for_today else "medium" if action.urgency == Urgency.ROUTINE else "high"
    return Notice(tone, _(heading), text and _(text), list(dict.fromkeys(findings))[-_MAX_FINDING_COUNT:])


def _describe_finding(evidence: Evidence) -> str:
    is_estimate = evidence.code in ("model_flag", "doctor_flag")
    raised = _("Your measurements and history show a raised chance of diabetes")
    return f"{raised if is_estimate else describe_evidence(evidence)} ({format_date(evidence.date)})"


def _build_status_notice(plan: CarePlan) -> list[Notice]:
    diabetes, status = plan.diabetes, plan.diabetes.status
    keep_appointments = _("Diabetes can be treated. Keep your appointments, even if you feel well.")
    if status == Status.DIAGNOSED:
        heading = _("The doctor's diagnosis: %(name)s") % {"name": _(DIAGNOSIS_NAMES[diabetes.detail]).lower()}
        prediabetes = _("Your blood sugar is above normal. What you eat and how you move can bring it down.")
        return [Notice("medium", heading, keep_appointments if diabetes.is_known_diabetes else prediabetes)]
    if status == Status.REPORTED:
        return [Notice("medium", _("You have told us that you have diabetes"), keep_appointments)]
    if status == Status.UNDER_REVIEW:
        return [Notice("unknown", _("The doctor needs to look at your results again"))]
    if plan.urgency.is_for_today:
        return []
    if plan.reassurance and status == Status.EXCLUDED:
        return [Notice("low", _("The doctor found no diabetes"))]
    if plan.reassurance:
        untested = _("Your blood sugar was not tested at this visit. Have it tested when you can.")
        tone = "unknown" if plan.find_action(ActionKind.RECHECK_BLOOD_PRESSURE) else "low"
        heading = _("This check found a low chance of diabetes")
        if diabetes.detail == OVERRIDDEN:
            heading = _("The doctor judges that you have a low chance of diabetes")
        return [Notice(tone, heading, untested if plan.is_provisional else "")]
    if plan.find_action(ActionKind.AWAIT_SCORE, ActionKind.REVIEW_FAILED_SCORE):
        return [Notice("unknown", _("Your result is not ready"), _("Please ask the clinic for it."))]
    if status == Status.RAISED_RISK:
        return [Notice("medium", _("You have a raised chance of diabetes"))]
    if status == Status.NOT_SCREENED:
        why = NotScored(diabetes.detail).why if diabetes.detail else ""
        return [Notice("unknown", _("This check could not estimate your chance of diabetes"), why)]
    return []


def describe_measurement(measurement: Measurement) -> MeasurementLine:
    evidence = measurement.evidence
    code = evidence.code
    remark = _(_LEVEL_TEXTS[measurement.level]) if measurement.level in _LEVEL_TEXTS else ""
    if code == "weight" and remark:
        is_low = measurement.level == Level.LOW
        remark = _("This is low for your height.") if is_low else _("This is high for your height.")
    return MeasurementLine(_(_MEASUREMENT_NAMES[code]), format_measurement(evidence), evidence.date, remark)


def build_return_visits(plan: CarePlan) -> list[ReturnVisit]:
    """Return when to come back and why, soonest first. Never empty for a living patient."""
    if plan.is_deceased:
        return []
    soonest: dict[str, ReturnVisit] = {}
    for _day, visit in sorted(_get_return_visits(plan), key=lambda pair: pair[0]):
        soonest.setdefault(visit.reason, visit)
    if soonest:
        return list(soonest.values())
    return [ReturnVisit(_("Today, or as soon as you can"), _("have your blood pressure and blood sugar checked."))]


def _get_return_visits(plan: CarePlan) -> Iterator[tuple[date, ReturnVisit]]:
    referral = plan.find_action(ActionKind.REFER)
    is_leaving = referral is not None and referral.urgency.is_for_today
    if is_leaving and plan.actions[0] is referral:
        yield plan.today, ReturnVisit(_("After the hospital"), _("come back with their letter."))
    elif plan.urgency.is_for_today:
        by_doctor = any(action.role == Role.DOCTOR and action.urgency.is_for_today for action in plan.actions[:1])
        reason = (
            _("do not leave before a doctor has seen you.")
            if by_doctor
            else _("do not leave before the nurse has seen you.")
        )
        yield date.min, ReturnVisit(_("Today"), reason)
    flag = plan.find_action(ActionKind.CONFIRM_DIABETES, ActionKind.REVIEW_RESULT, ActionKind.REVIEW_DIABETES)
    is_fasting_unsafe = plan.find_action(ActionKind.ACT_ON_ALERT, *_REFERRAL_KINDS) or (
        flag and flag.urgency.is_for_today
    )
    for action in plan.actions:
        is_later_rescreen = action.kind == ActionKind.RESCREEN and plan.urgency.is_for_today
        if action.urgency.is_for_today or action.kind == ActionKind.BOOK_TEST or is_later_rescreen:
            continue
        is_test = action.kind == ActionKind.TAKE_TEST
        # Nobody who needs care today may be sent home to fast, or be given a date to see the doctor later.
        if is_fasting_unsafe if is_test else plan.urgency.is_for_today and action.urgency != Urgency.ROUTINE:
            continue
        day = max(action.due_date, plan.today)
        yield day, ReturnVisit(_describe_when(action, plan.today), _describe_reason(action))


def _describe_when(action: CareAction, today: date) -> str:
    day, is_appointment = action.due_date, action.expected_on or action.kind == ActionKind.TAKE_TEST
    if day < today or (day == today and not is_appointment):
        return _("Today, or as soon as you can")
    if is_appointment:
        return f"{day:%A} {day.day} {day:%B %Y}"
    if action.kind == ActionKind.RESCREEN and (day - today).days > 90:
        return f"{day:%B %Y}"
    template = _("From %(day)s") if action.kind == ActionKind.POSTNATAL_TEST else _("By %(day)s")
    return template % {"day": f"{day.day} {day:%B %Y}"}


def _describe_reason(action: CareAction) -> str:
    if action.kind != ActionKind.TAKE_TEST:
        return _(_RETURN_REASONS.get(action.kind, gettext_noop("see the doctor.")))
    test = action.evidence[0]
    if action.has_evidence("unsafe_fasting"):
        return _("%(test)s. Ask the doctor before you go without food.") % {"test": describe_evidence(test)}
    fasting = "" if test.values["test"] == "hba1c" else " " + _("Only water for 8 hours before.")
    return f"{describe_evidence(test)}.{fasting}"


def describe_advice(topic: Topic) -> str:
    return _(_ADVICE[topic])
