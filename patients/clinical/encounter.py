"""Combine the visits of one day into one set of observations."""

from collections.abc import Sequence

from patients.clinical.catalogue import MEASURES, in_section
from patients.clinical.checks import base_value, with_derived
from patients.clinical.criteria import Criteria
from patients.clinical.flags import classify_glucose_level
from patients.clinical.measure import Observations, Section, Value

_GLUCOSE_KEYS = ("glucose", "glucose_timing", "glucose_device", "hours_since_food")
_SYMPTOM_KEYS = tuple(measure.key for measure in (*in_section(Section.SYMPTOMS), *in_section(Section.DANGER_SIGNS)))
_KETONE_GRADES = [choice.code for choice in MEASURES["ketones"].choices]


def merge_observations(visits: Sequence[Observations], criteria: Criteria) -> dict[str, Value]:
    """Merge `visits`, oldest first. A later value replaces an earlier one, but never a worse sign of diabetes."""
    merged = {key: value for observations in visits for key, value in observations.items()}
    if len(visits) == 1:
        return merged
    merged |= {key: True for key in _SYMPTOM_KEYS if any(observations.get(key) for observations in visits)}
    if ketones := [str(observations["ketones"]) for observations in visits if "ketones" in observations]:
        merged["ketones"] = max(ketones, key=_KETONE_GRADES.index)
    if with_hba1c := [observations for observations in visits if "hba1c" in observations]:
        merged["hba1c"] = max(with_hba1c, key=lambda observations: base_value(observations, "hba1c") or 0)["hba1c"]
    if with_glucose := [observations for observations in visits if "glucose" in observations]:
        worst = max(with_glucose, key=lambda observations: _rank_glucose(observations, criteria))
        merged = {key: value for key, value in merged.items() if key not in _GLUCOSE_KEYS}
        merged |= {key: worst[key] for key in _GLUCOSE_KEYS if key in worst}
    return merged


def _rank_glucose(observations: Observations, criteria: Criteria) -> tuple[int, float]:
    level = classify_glucose_level(with_derived(observations), criteria)
    return level[1].rank if level else -1, base_value(observations, "glucose") or 0
