"""Values that are derived from others, and checks that need the whole visit."""

from decimal import Decimal

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Observations, Quantity, Value, quantity
from patients.clinical.parsing import Refused, is_likely, require_possible, unit_hint
from patients.clinical.text import gettext as _

ADULT_AGE = 18
FASTING_HOURS = 8


def base_value(observations: Observations, key: str) -> float | None:
    """A number in its measure's first unit."""
    found = quantity(observations, key)
    return MEASURES[key].to_base(found) if found else None


def is_child(observations: Observations) -> bool:
    age = base_value(observations, "age")
    return age is not None and age < ADULT_AGE


def with_derived(observations: Observations) -> dict[str, Value]:
    """Add BMI and glucose timing where they follow. Height and weight outrank a BMI that someone worked out."""
    full = dict(observations)
    height, weight = base_value(full, "height"), base_value(full, "weight")
    if height and weight:
        full["bmi"] = Quantity(Decimal(f"{weight / (height / 100) ** 2:.2f}"), MEASURES["bmi"].units[0].code)
    if (hours := base_value(full, "hours_since_food")) is not None:
        full.setdefault("glucose_timing", "fasting" if hours >= FASTING_HOURS else "random")
    return full


def impossible(observations: Observations) -> dict[str, str]:
    """Why this visit must be refused, by the measure to mend."""
    problems = {}
    for key, value in observations.items():
        if isinstance(value, Quantity):
            try:
                require_possible(MEASURES[key], value)
            except Refused as refusal:
                problems[key] = str(refusal)
    if problems:
        return problems
    systolic, diastolic = base_value(observations, "systolic"), base_value(observations, "diastolic")
    if systolic and diastolic and systolic <= diastolic:
        problems["systolic"] = _(
            "Blood pressure %(systolic)g/%(diastolic)g is not possible: the first number must be the higher."
        ) % {"systolic": systolic, "diastolic": diastolic}
    bmi = base_value(with_derived(observations), "bmi")
    lowest, highest = MEASURES["bmi"].possible
    if bmi is not None and not lowest <= bmi <= highest:
        problems["weight"] = _("This height and weight give a BMI of %(bmi).0f, which is not possible.") % {"bmi": bmi}
    if observations.get("sex") == "male":
        for key in ("pregnant", "past_gestational_diabetes"):
            if observations.get(key):
                problems[key] = _("“%(measure)s” is not possible for a man.") % {"measure": MEASURES[key].name}
    return problems


def unlikely(observations: Observations) -> dict[str, str]:
    """What a person should confirm before this visit is saved, by measure."""
    doubts = {}
    for key, value in with_derived(observations).items():
        measure = MEASURES[key]
        if not isinstance(value, Quantity) or value.comparator or is_likely(measure, value):
            continue
        if measure.smaller_in_children and is_child(observations) and measure.to_base(value) < measure.likely[0]:
            continue
        doubt = _("%(measure)s %(value)s is unusual.") % {"measure": measure.name, "value": measure.show(value)}
        doubts[key] = f"{doubt} {unit_hint(measure, value)}".strip()
    return doubts
