"""Which everyday advice fits the patient."""

from collections.abc import Iterator, Sequence
from enum import StrEnum, auto

from patients.clinical.flags import CLASSIC_SYMPTOMS
from patients.clinical.levels import Level
from predictions.care.plan.actions import CarePlan, Measurement, Status
from predictions.care.plan.conditions import was_in_danger
from predictions.care.plan.record import PatientRecord
from predictions.care.plan.rules.urgent import find_open_referral


class Topic(StrEnum):
    LOW_GLUCOSE = auto()
    MEDICINES = auto()
    FEET = auto()
    PREGNANCY = auto()
    CHILD = auto()
    SWEET_DRINKS = auto()
    SALT = auto()
    ACTIVITY = auto()
    LOSE_WEIGHT = auto()
    UNDERWEIGHT = auto()
    SMOKING = auto()


def select_advice(record: PatientRecord, plan: CarePlan, measurements: Sequence[Measurement]) -> Iterator[Topic]:
    """Yield nothing while care is needed today: advice would distract from it, and may do harm."""
    if plan.urgency.is_for_today or plan.is_deceased or find_open_referral(record):
        return
    levels = {(measurement.evidence.code, measurement.level) for measurement in measurements}
    latest = {key: value for visit in record.visits for key, value in visit.observations.items()}
    has_low_glucose, is_underweight = ("glucose", Level.LOW) in levels, ("weight", Level.LOW) in levels
    if has_low_glucose:
        yield Topic.LOW_GLUCOSE
    if plan.diabetes.is_known_diabetes or record.hypertension_reported_on:
        yield Topic.MEDICINES
    if record.has_known_diabetes and plan.diabetes.status != Status.UNDER_REVIEW:
        yield Topic.FEET
    if record.is_pregnant or record.is_child:
        yield Topic.PREGNANCY if record.is_pregnant else Topic.CHILD
    else:
        if not (has_low_glucose or is_underweight):
            yield Topic.SWEET_DRINKS
        if record.hypertension_reported_on or levels & {("pressure", Level.HIGH), ("pressure", Level.VERY_HIGH)}:
            yield Topic.SALT
        if not was_in_danger(record) and ("pressure", Level.LOW) not in levels:
            yield Topic.ACTIVITY
        has_symptoms = any(visit.observations.get(key) for visit in record.visits[-1:] for key in CLASSIC_SYMPTOMS)
        if levels & {("weight", Level.RAISED), ("weight", Level.HIGH)} and not (has_symptoms or has_low_glucose):
            yield Topic.LOSE_WEIGHT
        if is_underweight:
            yield Topic.UNDERWEIGHT
    if latest.get("smoker"):
        yield Topic.SMOKING
