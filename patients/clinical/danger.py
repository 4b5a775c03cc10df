"""Readings and signs that need action today, for every patient, with what to do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from patients.clinical.catalogue import GLUCOSE, MEASURES, in_section
from patients.clinical.checks import base_value
from patients.clinical.criteria import Cutoff, glucose_cutoff
from patients.clinical.flags import HEAVY_KETONES
from patients.clinical.measure import Observations, Quantity, Section, quantity
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop

_DANGER_SIGNS = tuple(in_section(Section.DANGER_SIGNS))
_FINDINGS = {
    "glucose_urgent": gettext_noop("Very low glucose: %(value)s"),
    "glucose_low": gettext_noop("Low glucose: %(value)s"),
    "glucose_high": gettext_noop("Very high glucose: %(value)s"),
    "test_ketones": gettext_noop("Glucose %(value)s"),
    "pressure": gettext_noop("Very high blood pressure: %(value)s"),
    "pressure_recheck": gettext_noop("Raised blood pressure: %(value)s"),
    "ketones": gettext_noop("Urine ketones %(value)s"),
    **{sign.key: sign.label for sign in _DANGER_SIGNS},
}
_INSTRUCTIONS = {
    "refer": gettext_noop("Tell the doctor now. Keep the patient here, and refer to hospital today."),
    "give_sugar": gettext_noop(
        "If awake, give 15 to 20 g of sugar (a sweet drink) now and test again in 15 minutes. "
        "If drowsy or unconscious, give nothing by mouth. Tell the doctor now."
    ),
    "tell_doctor": gettext_noop("Tell the doctor now."),
    "pre_eclampsia": gettext_noop("Tell the doctor today: in pregnancy this may be pre-eclampsia."),
    "test_ketones": gettext_noop("Test the urine for ketones now. At 2+ or more, refer today."),
    "grade_ketones": gettext_noop("Read the strip as negative, trace or 1+ to 4+. At 2+ or more, refer today."),
    "repeat_pressure": gettext_noop("Measure again after five minutes of rest, and recheck on another day."),
    "repeat_severe_pressure": gettext_noop(
        "Measure again after five minutes of rest. If it is still from 160/100, a doctor must see the patient today."
    ),
}
SEVERE_PRESSURE = {"systolic": 160, "diastolic": 100}  # mmHg, inclusive


@dataclass(frozen=True)
class Alert:
    code: str  # a key of `_FINDINGS`
    value: str  # the formatted reading, such as "220/130"; empty for a danger sign
    instruction: str  # a key of `_INSTRUCTIONS`
    danger: bool = True  # False: a prompt for the nurse, which needs no doctor

    @property
    def finding(self) -> str:
        return describe_alert(self.code, self.value)

    @property
    def action(self) -> str:
        return _(_INSTRUCTIONS[self.instruction])


@dataclass(frozen=True)
class Limit:
    label: str
    measure: str
    default: Cutoff


def _pressure(label: str, measure: str, value: int) -> Limit:
    return Limit(label, measure, Cutoff({"mmHg": Decimal(value)}))


LIMITS = {
    "glucose_urgent": Limit(gettext_noop("Very low glucose: under"), "glucose", glucose_cutoff("54", "3.0")),
    "glucose_low": Limit(gettext_noop("Low glucose: under"), "glucose", glucose_cutoff("70", "3.9")),
    "glucose_ketones": Limit(gettext_noop("Test ketones: glucose from"), "glucose", glucose_cutoff("250", "13.9")),
    "glucose_high": Limit(gettext_noop("Refer: glucose from"), "glucose", glucose_cutoff("324", "18.0")),
    "systolic": _pressure(gettext_noop("Refer: systolic over"), "systolic", 200),
    "diastolic": _pressure(gettext_noop("Refer: diastolic over"), "diastolic", 110),
    "systolic_symptoms": _pressure(gettext_noop("Refer with symptoms: systolic over"), "systolic", 180),
    "systolic_pregnant": _pressure(gettext_noop("Refer in pregnancy: systolic from"), "systolic", 160),
    "diastolic_pregnant": _pressure(gettext_noop("Refer in pregnancy: diastolic from"), "diastolic", 110),
    "systolic_recheck": _pressure(gettext_noop("Recheck: systolic from"), "systolic", 140),
    "diastolic_recheck": _pressure(gettext_noop("Recheck: diastolic from"), "diastolic", 90),
}
Limits = Mapping[str, Cutoff]
DEFAULT_LIMITS: Limits = {name: limit.default for name, limit in LIMITS.items()}


def describe_alert(code: str, value: str) -> str:
    return _(_FINDINGS[code]) % {"value": value or _("with no grade that can be read")}


def limits_with(changed: Mapping[str, Quantity]) -> Limits:
    """The default limits, with a facility's own in their place."""
    limits = dict(DEFAULT_LIMITS)
    for name, bound in changed.items():
        measure = MEASURES[LIMITS[name].measure]
        converted = {unit.code: measure.from_base(measure.to_base(bound), unit.code).value for unit in measure.units}
        limits[name] = Cutoff(converted | {bound.unit: bound.value})
    return limits


def alerts(observations: Observations, limits: Limits = DEFAULT_LIMITS) -> list[Alert]:
    """Dangers first, then prompts."""
    found = [*_glucose_alerts(observations, limits), *_pressure_alerts(observations, limits)]
    if (ketones := observations.get("ketones")) in HEAVY_KETONES:
        found.append(Alert("ketones", str(ketones), "refer"))
    for sign in _DANGER_SIGNS:
        if observations.get(sign.key):
            # These symptoms are a referral only beside a high pressure, but a doctor must hear of them.
            found.append(Alert(sign.key, "", "tell_doctor" if sign.key == "pressure_symptoms" else "refer"))
    return sorted(found, key=lambda alert: not alert.danger)


def needs_pressure_recheck(observations: Observations, limits: Limits = DEFAULT_LIMITS) -> bool:
    return _reaches(observations, limits, "systolic_recheck") or _reaches(observations, limits, "diastolic_recheck")


def is_severe_pressure(observations: Observations) -> bool:
    return any((base_value(observations, key) or 0) >= limit for key, limit in SEVERE_PRESSURE.items())


def describe_pressure(observations: Observations) -> str:
    values = (base_value(observations, key) for key in ("systolic", "diastolic"))
    return "/".join("–" if value is None else f"{value:g}" for value in values)


def _glucose_alerts(observations: Observations, limits: Limits) -> Iterator[Alert]:
    if not (glucose := quantity(observations, "glucose")):
        return
    shown = GLUCOSE.show(glucose)
    if not limits["glucose_urgent"].reached_by(glucose):
        yield Alert("glucose_urgent", shown, "give_sugar")
    elif not limits["glucose_low"].reached_by(glucose):
        yield Alert("glucose_low", shown, "give_sugar")
    elif glucose.comparator == ">" or limits["glucose_high"].reached_by(glucose):
        yield Alert("glucose_high", shown, "refer")
    if limits["glucose_ketones"].reached_by(glucose) and "ketones" not in observations:
        yield Alert("test_ketones", shown, "test_ketones", danger=False)


def _pressure_alerts(observations: Observations, limits: Limits) -> Iterator[Alert]:
    def over(name: str) -> bool:
        value = quantity(observations, LIMITS[name].measure)
        return value is not None and value.value > limits[name].like(value).value

    symptoms = any(observations.get(key) for key in ("pressure_symptoms", "chest_pain", "stroke_signs", "vision_loss"))
    severe_in_pregnancy = observations.get("pregnant") and (
        _reaches(observations, limits, "systolic_pregnant") or _reaches(observations, limits, "diastolic_pregnant")
    )
    if over("systolic") or over("diastolic") or (symptoms and over("systolic_symptoms")) or severe_in_pregnancy:
        yield Alert("pressure", describe_pressure(observations), "refer")
    elif needs_pressure_recheck(observations, limits):
        pregnant = bool(observations.get("pregnant"))
        repeat = "repeat_severe_pressure" if is_severe_pressure(observations) else "repeat_pressure"
        instruction = "pre_eclampsia" if pregnant else repeat
        yield Alert("pressure_recheck", describe_pressure(observations), instruction, danger=pregnant)


def _reaches(observations: Observations, limits: Limits, name: str) -> bool:
    value = quantity(observations, LIMITS[name].measure)
    return value is not None and limits[name].reached_by(value)
