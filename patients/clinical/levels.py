"""Classify single readings as normal or abnormal, for the chart and the slip."""

from enum import StrEnum

from patients.clinical import danger
from patients.clinical.checks import base_value, is_child, with_derived
from patients.clinical.criteria import VERY_HIGH_GLUCOSE, VERY_HIGH_HBA1C, Criteria, Range, classify_hba1c
from patients.clinical.flags import Band, classify_glucose_level
from patients.clinical.measure import Observations, quantity

_LOW_PRESSURE = {"systolic": 90, "diastolic": 50}  # mmHg, exclusive, for adults
_BMI_UNDERWEIGHT, _BMI_OVERWEIGHT, _BMI_OBESE = 18.5, 25, 30


class Level(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    RAISED = "raised"
    HIGH = "high"
    VERY_HIGH = "very_high"


def classify_reading(measure: str, observations: Observations, criteria: Criteria, limits: danger.Limits) -> Level:
    """Classify `measure`, which is "glucose", "hba1c", "pressure" or "weight", among `observations`."""
    if measure == "pressure":
        return _classify_pressure(observations, limits)
    if measure == "weight":
        return _classify_weight(observations)
    value = quantity(observations, measure)
    assert value
    if measure == "hba1c" and VERY_HIGH_HBA1C.reached_by(value):
        return Level.VERY_HIGH
    if measure == "hba1c":
        by_range = {Range.DIABETES: Level.HIGH, Range.PREDIABETES: Level.RAISED}
        return by_range.get(classify_hba1c(value, criteria), Level.NORMAL)
    if not limits["glucose_low"].reached_by(value):
        return Level.LOW
    if VERY_HIGH_GLUCOSE.reached_by(value):
        return Level.VERY_HIGH
    level = classify_glucose_level(with_derived(observations), criteria)
    return Level.NORMAL if not level else Level.HIGH if level[1] == Band.HIGH else Level.RAISED


def _classify_pressure(observations: Observations, limits: danger.Limits) -> Level:
    if danger.is_severe_pressure(observations):
        return Level.VERY_HIGH
    if danger.needs_pressure_recheck(observations, limits):
        return Level.HIGH
    is_low = any((base_value(observations, key) or limit) < limit for key, limit in _LOW_PRESSURE.items())
    return Level.LOW if is_low and not is_child(observations) else Level.NORMAL


def _classify_weight(observations: Observations) -> Level:
    """Adult BMI ranges do not apply to children or in pregnancy."""
    bmi = base_value(with_derived(observations), "bmi")
    if bmi is None or is_child(observations) or observations.get("pregnant"):
        return Level.NORMAL
    if bmi < _BMI_OVERWEIGHT:
        return Level.LOW if bmi < _BMI_UNDERWEIGHT else Level.NORMAL
    return Level.RAISED if bmi < _BMI_OBESE else Level.HIGH
