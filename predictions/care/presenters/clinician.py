"""A care plan in words that any clinician may read: no probability and no band."""

from dataclasses import dataclass

from patients.clinical.diagnosis import DIAGNOSIS_NAMES
from patients.clinical.levels import Level
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.care.plan.actions import (
    ActionKind,
    CareAction,
    CarePlan,
    Condition,
    ConditionName,
    Priority,
    Status,
    Urgency,
)
from predictions.care.presenters.evidence import format_date, join_evidence
from predictions.scoring.assess import NotScored

URGENCY_LABELS = {
    Urgency.EMERGENCY: gettext_noop("Emergency"),
    Urgency.SAME_DAY: gettext_noop("Same day"),
    Urgency.THIS_WEEK: gettext_noop("This week"),
    Urgency.ROUTINE: gettext_noop("Routine"),
}
LEVEL_LABELS = {
    Level.LOW: gettext_noop("Low"),
    Level.RAISED: gettext_noop("Raised"),
    Level.HIGH: gettext_noop("High"),
    Level.VERY_HIGH: gettext_noop("Very high"),
}
_FLAGGED = gettext_noop("Flagged: needs a confirmatory test")
_SAME_DAY_FLAG = gettext_noop("Do not send the patient home to wait for a test.")
_DECIDE = gettext_noop("The doctor decides on treatment and sets a recheck date.")
# A title and an instruction, in which `%(day)s` is the due date.
_TEXTS = {
    ActionKind.ACT_ON_ALERT: (gettext_noop("Act on the danger alert first"), ""),
    ActionKind.REFER: (
        gettext_noop("Referred: send to hospital now"),
        gettext_noop("Give the patient the referral letter and the slip, and see that they go."),
    ),
    ActionKind.FOLLOW_UP_REFUSAL: (
        gettext_noop("Refused urgent care"),
        gettext_noop("Contact the patient, and urge them to come back or go to hospital."),
    ),
    ActionKind.REVIEW_DIAGNOSIS: (
        gettext_noop("The diagnosis needs a review"),
        gettext_noop(
            "A result behind it was corrected or voided. "
            "Say nothing of it to the patient until a doctor has withdrawn it or diagnosed again."
        ),
    ),
    ActionKind.REVIEW_REFERRAL: (
        gettext_noop("Back after urgent care was advised: see the doctor"),
        gettext_noop("The doctor finds out what happened, and records a review."),
    ),
    ActionKind.BOOK_TEST: (_FLAGGED, gettext_noop("Book the test and give the instructions. The doctor will review.")),
    ActionKind.REVIEW_RESULT: (
        gettext_noop("A result waits for the doctor"),
        gettext_noop("The doctor decides what it means and what comes next."),
    ),
    ActionKind.CONFIRM_DIABETES: (
        _FLAGGED,
        gettext_noop("The doctor decides on a fasting glucose, HbA1c or 75 g tolerance test."),
    ),
    ActionKind.REVIEW_DIABETES: (gettext_noop("Diabetes out of control: see the doctor today"), _DECIDE),
    ActionKind.REVIEW_BLOOD_PRESSURE: (gettext_noop("High blood pressure: see the doctor this week"), _DECIDE),
    ActionKind.REVIEW_LOW_PRESSURE: (
        gettext_noop("Very low blood pressure: see the doctor today"),
        gettext_noop("Lay the patient down, measure again, and tell the doctor now."),
    ),
    ActionKind.SEE_PATIENT: (gettext_noop("Sent to the doctor"), gettext_noop("The nurse's note is on the chart.")),
    ActionKind.REVIEW_FAILED_SCORE: (
        gettext_noop("The score failed, so the risk is unknown"),
        gettext_noop("Try again, or ask the doctor to decide without it."),
    ),
    ActionKind.AWAIT_SCORE: (
        gettext_noop("Waiting for the score"),
        gettext_noop("The risk is not known yet. Do not reassure the patient."),
    ),
    ActionKind.CONFIRM_REPORTED_DIABETES: (
        gettext_noop("Not screened: reports known diabetes"),
        gettext_noop("A doctor should record the diagnosis."),
    ),
    ActionKind.TAKE_TEST: (gettext_noop("A test is due"), gettext_noop("It is booked for %(day)s.")),
    ActionKind.TELL_DIAGNOSIS: (
        gettext_noop("The patient has not been told"),
        gettext_noop("Tell the patient, and record that you have."),
    ),
    ActionKind.START_CARE: (
        gettext_noop("Not yet in diabetes care"),
        gettext_noop("Bring the patient into diabetes care, and record the first visit."),
    ),
    ActionKind.RECHECK_BLOOD_PRESSURE: (
        gettext_noop("Recheck the blood pressure"),
        gettext_noop("Measure it again by %(day)s."),
    ),
    ActionKind.MONITOR_BLOOD_PRESSURE: (
        gettext_noop("Routine blood pressure check"),
        gettext_noop("Measure it again by %(day)s."),
    ),
    ActionKind.FOLLOW_UP: (gettext_noop("Follow-up visit"), gettext_noop("See the patient again by %(day)s.")),
    ActionKind.POSTNATAL_TEST: (
        gettext_noop("Test after the birth"),
        gettext_noop("Test again after the birth, from %(day)s."),
    ),
    ActionKind.RESCREEN: (gettext_noop("Diabetes rescreen"), gettext_noop("Screen again by %(day)s.")),
}
_SAME_DAY_TEXTS = {
    ActionKind.CONFIRM_DIABETES: (gettext_noop("Flagged: see the doctor today"), _SAME_DAY_FLAG),
    ActionKind.REVIEW_RESULT: (gettext_noop("Flagged: see the doctor today"), _SAME_DAY_FLAG),
    ActionKind.REVIEW_BLOOD_PRESSURE: (gettext_noop("High blood pressure: see the doctor today"), _DECIDE),
    ActionKind.START_CARE: (
        gettext_noop("Start diabetes treatment today"),
        gettext_noop("Insulin may be needed. Start care and record it, or refer to hospital."),
    ),
}
# For an action that is not, or is no longer, for today.
_LAPSED_TEXTS = {
    ActionKind.REFER: (
        gettext_noop("Referred to hospital, and not seen since"),
        gettext_noop("Find out whether the patient went, and ask them to come back."),
    ),
    ActionKind.REVIEW_DIABETES: (gettext_noop("Diabetes out of control: see the doctor this week"), _DECIDE),
    ActionKind.REVIEW_LOW_PRESSURE: (gettext_noop("Very low blood pressure at the last visit"), _DECIDE),
}
_CONDITION_TEXTS = {
    (ConditionName.DIABETES, Status.REPORTED): gettext_noop("Diabetes, as the patient reports"),
    (ConditionName.DIABETES, Status.SUSPECTED): gettext_noop("Diabetes suspected"),
    (ConditionName.HYPERTENSION, Status.REPORTED): gettext_noop("Hypertension, as the patient reports"),
    (ConditionName.HYPERTENSION, Status.SUSPECTED): gettext_noop("Hypertension suspected"),
    (ConditionName.PREGNANCY, Status.REPORTED): gettext_noop("Pregnant"),
}


@dataclass(frozen=True, slots=True)
class Advice:
    tone: str  # "high", "medium", "low" or "unknown"
    title: str
    text: str

    def __str__(self) -> str:
        return f"{self.title}. {self.text}".strip()


def get_next_step(plan: CarePlan) -> Advice | None:
    """Return the first action with its evidence, and the titles of other actions that must not be missed."""
    if plan.is_deceased:
        return Advice("unknown", _("Recorded as dead"), _("No further step."))
    if not plan.actions:
        return None
    first, *others = plan.actions
    advice = summarize_action(first, plan)
    titles = [
        describe_action(action, plan).title
        for action in others
        if action.urgency != Urgency.ROUTINE or action.kind != ActionKind.RESCREEN or plan.reassurance
    ]
    if not (titles := [title for title in dict.fromkeys(titles) if title != advice.title]):
        return advice
    then = _("Then: %(advice)s.") % {"advice": ". ".join(titles)}
    return Advice(advice.tone, advice.title, f"{advice.text} {then}")


def summarize_action(action: CareAction, plan: CarePlan) -> Advice:
    """As `describe_action`, with the evidence in the text."""
    advice = describe_action(action, plan)
    if not action.evidence:
        return advice
    return Advice(advice.tone, advice.title, f"{join_evidence(action.evidence)}. {advice.text}".strip())


def describe_action(action: CareAction, plan: CarePlan) -> Advice:
    title, instruction = _get_texts(action, plan)
    return Advice(_get_tone(action, plan), title, instruction % {"day": format_date(action.due_date)})


def _get_texts(action: CareAction, plan: CarePlan) -> tuple[str, str]:
    kind = action.kind
    if kind == ActionKind.OFFER_PREGNANCY_TEST:
        return _("No score"), f"{NotScored.PREGNANT.why} {NotScored.PREGNANT.what_to_do}"
    if kind == ActionKind.COMPLETE_SCREENING:
        return _("No score"), f"{NotScored.TOO_LITTLE_INPUT.why} {NotScored.TOO_LITTLE_INPUT.what_to_do}"
    if kind == ActionKind.RESCREEN:
        return _get_rescreen_texts(action, plan)
    if action.has_evidence("no_glucose"):
        return _("Flagged: test the glucose today"), _("Have a doctor see the result today.")
    if action.has_evidence("test_booked") and action.urgency.is_for_today:
        return _("Flagged: see the doctor today"), _("This cannot wait for the test. The doctor diagnoses or refers.")
    if action.has_evidence("random_check"):
        instruction = _("Not flagged, but drawn by chance. Offer a fasting glucose; if they decline, record that.")
        return _("Offer a random check"), instruction
    variants = _SAME_DAY_TEXTS if action.urgency.is_for_today else _LAPSED_TEXTS
    title, instruction = variants.get(kind) or _TEXTS[kind]
    if action.is_refused and not action.urgency.is_for_today:
        instruction = gettext_noop("The patient will not come. The doctor decides what to do, and records a review.")
    elif kind == ActionKind.TAKE_TEST and plan.diabetes.status == Status.SUSPECTED:
        title = _FLAGGED
    elif kind == ActionKind.FOLLOW_UP and plan.diabetes.is_known_diabetes:
        title = gettext_noop("Continue diabetes care and follow-up")
    return _(title), instruction and _(instruction)


def _get_rescreen_texts(action: CareAction, plan: CarePlan) -> tuple[str, str]:
    title, instruction = map(_, _TEXTS[ActionKind.RESCREEN])
    if action.due_date <= plan.today:
        return _("The diabetes rescreen is due"), _("Screen the patient now: it was due on %(day)s.")
    if plan.diabetes.detail == NotScored.CHILD:
        return _("No score"), f"{NotScored.CHILD.why} {NotScored.CHILD.what_to_do}"
    if plan.reassurance:
        title = _("No test needed now for diabetes")
        instruction += " " + _("Come back sooner with thirst, much urine or weight loss.")
    elif plan.is_routine and plan.diabetes.status in (Status.RAISED_RISK, Status.DIAGNOSED):
        title, instruction = _("Give advice"), _("Advise on food, activity and weight.") + " " + instruction
    if plan.is_provisional:
        instruction += " " + _("This is provisional, with no glucose: measure one if you can.")
    return title, instruction


def _get_tone(action: CareAction, plan: CarePlan) -> str:
    if action.kind in (ActionKind.AWAIT_SCORE, ActionKind.REVIEW_FAILED_SCORE, ActionKind.CONFIRM_REPORTED_DIABETES):
        return "unknown"
    if action.urgency != Urgency.ROUTINE:
        return "medium" if action.priority >= Priority.MEDIUM else "high"
    if action.kind == ActionKind.RESCREEN and plan.reassurance:
        return "low"
    is_neutral = (
        action.kind in (ActionKind.FOLLOW_UP, ActionKind.RESCREEN, ActionKind.MONITOR_BLOOD_PRESSURE)
        or not action.is_recalled
    )
    is_raised = plan.diabetes.status == Status.RAISED_RISK or plan.diabetes.detail == "prediabetes"
    return "unknown" if is_neutral and not is_raised else "medium"


def describe_condition(condition: Condition) -> str:
    """Return "" for a status that is no condition, such as a risk category."""
    if condition.detail in DIAGNOSIS_NAMES:
        name = _(DIAGNOSIS_NAMES[condition.detail])
        if condition.status == Status.UNDER_REVIEW:
            return _("Diagnosis under review: %(name)s") % {"name": name}
        return name if condition.status == Status.DIAGNOSED else _("%(name)s in a past pregnancy") % {"name": name}
    text = _CONDITION_TEXTS.get((condition.name, condition.status))
    return _(text) if text else ""
