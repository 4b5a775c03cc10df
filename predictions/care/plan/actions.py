"""The output of `build_care_plan`."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import IntEnum, StrEnum, auto
from uuid import UUID

from patients.clinical.levels import Level
from patients.clinical.measure import Observations

OVERRIDDEN = "overridden"
LIVE_PERIOD = timedelta(days=30)  # an older reading is for Recall, not for Today


class ActionKind(StrEnum):
    """Actions of equal urgency and priority are listed in this order."""

    ACT_ON_ALERT = auto()
    REFER = auto()
    FOLLOW_UP_REFUSAL = auto()
    REVIEW_REFERRAL = auto()
    REVIEW_DIAGNOSIS = auto()
    BOOK_TEST = auto()
    REVIEW_RESULT = auto()
    CONFIRM_DIABETES = auto()
    REVIEW_DIABETES = auto()
    REVIEW_BLOOD_PRESSURE = auto()
    REVIEW_LOW_PRESSURE = auto()
    SEE_PATIENT = auto()
    REVIEW_FAILED_SCORE = auto()
    AWAIT_SCORE = auto()
    CONFIRM_REPORTED_DIABETES = auto()
    TAKE_TEST = auto()
    TELL_DIAGNOSIS = auto()
    START_CARE = auto()
    RECHECK_BLOOD_PRESSURE = auto()
    FOLLOW_UP = auto()
    POSTNATAL_TEST = auto()
    OFFER_PREGNANCY_TEST = auto()
    COMPLETE_SCREENING = auto()
    RESCREEN = auto()
    MONITOR_BLOOD_PRESSURE = auto()


class Urgency(StrEnum):
    EMERGENCY = auto()
    SAME_DAY = auto()
    THIS_WEEK = auto()
    ROUTINE = auto()

    @property
    def is_for_today(self) -> bool:
        return self in (Urgency.EMERGENCY, Urgency.SAME_DAY)

    def evaluate_on(self, today: date, urgent_until: date | None) -> Urgency:
        """Return this urgency as of `today`: after `urgent_until`, the patient is to be called in this week."""
        return Urgency.THIS_WEEK if self.is_for_today and urgent_until and today > urgent_until else self


class Priority(IntEnum):
    """Orders the actions of different patients in a list. Stored in `WorkItem.rank`."""

    DANGER = 0
    SAME_DAY = 1  # a flag that may be type 1, or a nurse's request
    SAME_DAY_READING = 2
    BY_RULE = 3  # a diabetes-range value, symptoms or a diagnosis
    VERY_HIGH = 4
    HIGH = 5
    THIS_WEEK_READING = 6
    MEDIUM = 7
    ORDERED_RESULT = 8  # with no flag open
    LOW = 9


# An action with one of these leaves Today `LIVE_PERIOD` after its `since`, and stays in Recall.
EXPIRING_PRIORITIES = (Priority.SAME_DAY_READING, Priority.THIS_WEEK_READING, Priority.ORDERED_RESULT)


class Role(StrEnum):
    NURSE = auto()
    DOCTOR = auto()


@dataclass(frozen=True, slots=True)
class Evidence:
    """One reason for an action, as a code and values that a presenter turns into a sentence."""

    code: str
    date: date
    values: Observations = field(default_factory=dict)
    origin: UUID | None = None  # of the visit or result
    is_result: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class CareAction:
    kind: ActionKind
    urgency: Urgency
    due_date: date
    role: Role
    priority: Priority
    since: datetime
    facility_id: int = 0  # where the patient is; a rule leaves 0 for the patient's own facility
    evidence: tuple[Evidence, ...] = ()
    target: UUID | None = None  # the order, diagnosis, visit or result to act on
    tokens: tuple[str, ...] = ()  # what a doctor's decision lists in order to settle the action
    risk: float | None = None
    urgent_until: date | None = None
    is_on_today: bool = False  # on the doctor's list
    is_recalled: bool = True  # False for advice that puts the patient on no list
    # Set by `apply_calls`.
    recall_on: date | None = None
    call_on: date | None = None
    expected_on: date | None = None
    last_call: tuple[str, date] | None = None  # outcome and date

    @property
    def is_refused(self) -> bool:
        """True if a call has handed the action to the doctor, since the patient will not come."""
        return self.has_evidence("call_declined") or self.has_evidence("call_moved")

    def has_evidence(self, code: str) -> bool:
        return any(evidence.code == code for evidence in self.evidence)


class ConditionName(StrEnum):
    DIABETES = auto()
    HYPERTENSION = auto()
    PREGNANCY = auto()


class Status(StrEnum):
    DIAGNOSED = auto()
    UNDER_REVIEW = auto()  # the evidence for the diagnosis has changed
    REPORTED = auto()
    SUSPECTED = auto()
    PENDING = auto()  # a score or a result is not known, or not yet read
    NOT_SCREENED = auto()
    RAISED_RISK = auto()
    LOW_RISK = auto()
    EXCLUDED = auto()


@dataclass(frozen=True, slots=True)
class Condition:
    name: ConditionName
    status: Status
    since: date | None = None
    detail: str = ""  # the kind of a diagnosis, the `NotScored` cause, or `OVERRIDDEN` for a doctor's band

    @property
    def is_known_diabetes(self) -> bool:
        is_known = self.status in (Status.DIAGNOSED, Status.REPORTED)
        return self.name == ConditionName.DIABETES and is_known and self.detail != "prediabetes"


@dataclass(frozen=True, slots=True)
class Measurement:
    """A latest reading. `evidence.code` is "pressure", "glucose", "hba1c" or "weight"."""

    evidence: Evidence
    level: Level


@dataclass(frozen=True, slots=True, kw_only=True)
class CarePlan:
    today: date
    diabetes: Condition
    other_conditions: tuple[Condition, ...] = ()
    actions: tuple[CareAction, ...] = ()  # most urgent first
    reassurance: Condition | None = None  # the condition that the patient may be reassured about
    is_provisional: bool = False  # the last score had no glucose
    is_deceased: bool = False
    moved_on: date | None = None

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.diabetes, *self.other_conditions

    @property
    def urgency(self) -> Urgency:
        return self.actions[0].urgency if self.actions else Urgency.ROUTINE

    @property
    def is_routine(self) -> bool:
        return self.urgency == Urgency.ROUTINE

    def find_action(self, *kinds: ActionKind) -> CareAction | None:
        return next((action for action in self.actions if action.kind in kinds), None)
