"""Cut-offs for one glucose or HbA1c result."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from patients.clinical.catalogue import MG_DL, MMOL_L
from patients.clinical.measure import Quantity


class Criteria(StrEnum):
    ADA = "ada"
    WHO = "who"


class Range(StrEnum):
    NORMAL = "normal"
    PREDIABETES = "prediabetes"
    GESTATIONAL = "gestational"
    DIABETES = "diabetes"


@dataclass(frozen=True)
class Cutoff:
    """One bound per unit. Converting would misclassify: 126 mg/dL is 6.994 mmol/L, which is under 7.0."""

    by_unit: dict[str, Decimal]

    def reached_by(self, result: Quantity) -> bool:
        bound = self.by_unit[result.unit]
        return result.value > bound if result.comparator == "<" else result.value >= bound

    def like(self, result: Quantity) -> Quantity:
        return Quantity(self.by_unit[result.unit], result.unit)


def glucose_cutoff(mg_dl: str, mmol_l: str) -> Cutoff:
    return Cutoff({MG_DL: Decimal(mg_dl), MMOL_L: Decimal(mmol_l)})


FASTING_DIABETES = glucose_cutoff("126", "7.0")
ANY_TIME_DIABETES = glucose_cutoff("200", "11.1")
VERY_HIGH_GLUCOSE = glucose_cutoff("250", "13.9")
AFTER_FOOD_RAISED = glucose_cutoff("140", "7.8")
_WHO_CAPILLARY_TWO_HOUR = glucose_cutoff("220", "12.2")
_FASTING_PREDIABETES = {Criteria.ADA: glucose_cutoff("100", "5.6"), Criteria.WHO: glucose_cutoff("110", "6.1")}
_GESTATIONAL = {
    "fasting": glucose_cutoff("92", "5.1"),
    "ogtt_1h": glucose_cutoff("180", "10.0"),
    "ogtt_2h": glucose_cutoff("153", "8.5"),
}
VERY_HIGH_HBA1C = Cutoff({"%": Decimal("9.0"), "mmol/mol": Decimal(75)})
_HBA1C_DIABETES = Cutoff({"%": Decimal("6.5"), "mmol/mol": Decimal(48)})
_HBA1C_PREDIABETES = Cutoff({"%": Decimal("5.7"), "mmol/mol": Decimal(39)})


def classify_glucose(
    result: Quantity, timing: str | None, criteria: Criteria, *, pregnant: bool = False, capillary: bool = False
) -> Range | None:
    """None where the timing has no diagnostic ranges: random, unknown, or one hour outside pregnancy."""
    two_hour = _WHO_CAPILLARY_TWO_HOUR if capillary and criteria == Criteria.WHO else ANY_TIME_DIABETES
    diabetes = {"fasting": FASTING_DIABETES, "ogtt_2h": two_hour}
    if timing in diabetes and diabetes[timing].reached_by(result):
        return Range.DIABETES
    raised = _GESTATIONAL if pregnant else {"fasting": _FASTING_PREDIABETES[criteria], "ogtt_2h": AFTER_FOOD_RAISED}
    if timing not in raised:
        return None
    if raised[timing].reached_by(result):
        return Range.GESTATIONAL if pregnant else Range.PREDIABETES
    return Range.NORMAL


def classify_hba1c(result: Quantity, criteria: Criteria) -> Range:
    if _HBA1C_DIABETES.reached_by(result):
        return Range.DIABETES
    if criteria == Criteria.ADA and _HBA1C_PREDIABETES.reached_by(result):
        return Range.PREDIABETES
    return Range.NORMAL
