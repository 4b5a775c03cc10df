"""Fixed rules that set the least band a visit can have. They outrank every model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from patients.clinical import criteria as cutoffs
from patients.clinical.catalogue import GLUCOSE, HBA1C, MEASURES
from patients.clinical.criteria import Criteria, Range
from patients.clinical.measure import Observations, Quantity, quantity
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop

CLASSIC_SYMPTOMS = ("thirst", "polyuria", "weight_loss")
HEAVY_KETONES = ("2+", "3+", "4+")
# All that the rules read, so that a large table can run them once for each distinct combination.
RULE_INPUTS = (
    *("glucose", "glucose_timing", "hba1c", "pregnant", "known_diabetes", "past_gestational_diabetes"),
    *("ketones", "ketoacidosis_signs", *CLASSIC_SYMPTOMS),
)


class Band(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @cached_property
    def rank(self) -> int:
        return list(Band).index(self)


@dataclass(frozen=True)
class Flag:
    code: str
    band: Band
    text: str
    values: Observations = field(default_factory=dict, compare=False)  # from which `describe_flag` builds `text`


_BAND_BY_RANGE = {Range.DIABETES: Band.HIGH, Range.GESTATIONAL: Band.HIGH, Range.PREDIABETES: Band.MEDIUM}
# By the part of a flag's code that follows the measure.
_LEVEL_TEXTS = {
    "diabetes": gettext_noop("%(result)s is in the diabetes range"),
    "gestational": gettext_noop("%(result)s is in the range of diabetes in pregnancy"),
    "prediabetes": gettext_noop("%(result)s is in the prediabetes range"),
    "very_high": gettext_noop("%(result)s is very high"),
    "raised": gettext_noop("%(result)s is raised"),
    "normal": gettext_noop("%(result)s is not raised"),
}
_GLUCOSE_NAMES = {
    "fasting": gettext_noop("Fasting glucose %(value)s"),
    "random": gettext_noop("Random glucose %(value)s"),
    "ogtt_1h": gettext_noop("1-hour glucose %(value)s"),
    "ogtt_2h": gettext_noop("2-hour glucose %(value)s"),
}


def highest(bands: Iterable[Band | None]) -> Band | None:
    return max((band for band in bands if band), key=lambda band: band.rank, default=None)


def has_symptoms(found: Iterable[Flag]) -> bool:
    return any(flag.code == "symptoms" for flag in found)


def describe_glucose(result: Quantity, timing: str | None) -> str:
    return _(_GLUCOSE_NAMES.get(timing or "", gettext_noop("Glucose %(value)s"))) % {"value": GLUCOSE.show(result)}


def describe_flag(code: str, values: Observations) -> str:
    """Return the sentence for a flag `code`, or for `glucose_normal` or `hba1c_normal`, with its `values`."""
    if code == "symptoms":
        symptoms = [MEASURES[key].name.lower() for key in CLASSIC_SYMPTOMS if values.get(key)]
        return _("Classic symptoms: %(list)s") % {"list": ", ".join(symptoms)}
    if code == "ketones":
        return _("Urine ketones %(value)s") % {"value": values["ketones"]}
    measure, _separator, level = code.partition("_")
    if not (result := quantity(values, measure)):
        return MEASURES[next(iter(values))].name
    timing = str(values.get("glucose_timing", ""))
    shown = f"{HBA1C.name} {HBA1C.show(result)}" if measure == "hba1c" else describe_glucose(result, timing)
    return _(_LEVEL_TEXTS[level]) % {"result": shown}


def flags(observations: Observations, criteria: Criteria = Criteria.ADA) -> list[Flag]:
    """The rules that this visit meets, highest first. They apply at any age and in pregnancy, until diagnosis."""
    if observations.get("known_diabetes"):
        return []
    found = []
    for code, band, keys in _evaluate_rules(observations, criteria):
        values = {key: observations[key] for key in keys if observations.get(key)}
        found.append(Flag(code, band, describe_flag(code, values), values))
    return sorted(found, key=lambda flag: -flag.band.rank)


def _evaluate_rules(observations: Observations, criteria: Criteria) -> Iterator[tuple[str, Band, tuple[str, ...]]]:
    """Yield the code, the band and the observation keys of each rule that is met."""
    if level := classify_glucose_level(observations, criteria):
        yield f"glucose_{level[0]}", level[1], ("glucose", "glucose_timing")
    hba1c = quantity(observations, "hba1c")
    if hba1c and (hba1c_range := cutoffs.classify_hba1c(hba1c, criteria)) in _BAND_BY_RANGE:
        yield f"hba1c_{hba1c_range}", _BAND_BY_RANGE[hba1c_range], ("hba1c",)
    if any(observations.get(key) for key in CLASSIC_SYMPTOMS):
        yield "symptoms", Band.HIGH, CLASSIC_SYMPTOMS
    if observations.get("ketoacidosis_signs"):
        yield "ketoacidosis", Band.HIGH, ("ketoacidosis_signs",)
    if observations.get("ketones") in HEAVY_KETONES:
        yield "ketones", Band.HIGH, ("ketones",)
    if observations.get("past_gestational_diabetes"):
        yield "past_gestational_diabetes", Band.MEDIUM, ("past_gestational_diabetes",)


def classify_glucose_level(observations: Observations, criteria: Criteria) -> tuple[str, Band] | None:
    """Return the key in `_LEVEL_TEXTS` and the band of a raised glucose, or None if it is absent or not raised."""
    if not (glucose := quantity(observations, "glucose")):
        return None
    timing = str(observations.get("glucose_timing", "")) or None
    glucose_range = cutoffs.classify_glucose(glucose, timing, criteria, pregnant=bool(observations.get("pregnant")))
    raised = cutoffs.AFTER_FOOD_RAISED if timing else cutoffs.FASTING_DIABETES
    if glucose_range in _BAND_BY_RANGE:
        return glucose_range, _BAND_BY_RANGE[glucose_range]
    if cutoffs.ANY_TIME_DIABETES.reached_by(glucose):
        return "very_high", Band.HIGH
    return ("raised", Band.MEDIUM) if timing != "ogtt_1h" and raised.reached_by(glucose) else None
