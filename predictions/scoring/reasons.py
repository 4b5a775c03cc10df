"""What moved a risk, in plain words."""

import math
from typing import Any, NamedTuple

from patients.clinical.catalogue import MEASURES
from patients.clinical.checks import with_derived
from patients.clinical.flags import describe_glucose
from patients.clinical.measure import Observations, Quantity
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.scoring.inputs import label, sources

SMALLEST_REASON = 0.02  # log-odds: a smaller one changes the odds by under 2%
# In mg/dL and %, where prediabetes starts. Such a result can be below a training population's typical one, but to
# say that it lowers the risk would reassure falsely.
_RAISED_FROM = {"glucose": 100, "hba1c": 5.7}

_ANSWERS = {
    ("sex", "male"): gettext_noop("Being male"),
    ("sex", "female"): gettext_noop("Being female"),
    ("family_diabetes", True): gettext_noop("Diabetes in the close family"),
    ("family_diabetes", False): gettext_noop("No diabetes in the close family"),
    ("hypertension", True): gettext_noop("Diagnosed high blood pressure"),
    ("hypertension", False): gettext_noop("No diagnosed high blood pressure"),
    ("physically_active", True): gettext_noop("Being active on most days"),
    ("physically_active", False): gettext_noop("Little physical activity"),
}


class Reason(NamedTuple):
    key: str  # a model input
    contribution: float  # log-odds against a typical person of the training population


def is_reason(key: str, value: Any, contribution: Any) -> Any:
    """For one row or for columns. A blank moves the risk a little too, but is never given as a reason."""
    can_lower = value < _RAISED_FROM.get(key, math.inf)
    return ((value == value) & (contribution >= SMALLEST_REASON)) | (can_lower & (contribution <= -SMALLEST_REASON))


def describe_reason(key: str, contribution: float, observations: Observations) -> str:
    sentence = _("%(finding)s raises the risk") if contribution > 0 else _("%(finding)s lowers the risk")
    return sentence % {"finding": describe_input(key, observations)}


def describe_input(key: str, observations: Observations) -> str:
    """An input with its value as entered, or its name alone if the observations lack it."""
    if key == "bmi" or (key in ("glucose", "fasting") and "glucose_timing" not in observations):
        observations = with_derived(observations)
    if key == "waist_to_height" and all(source in observations for source in sources(key)):
        shown = {source: MEASURES[source].show(observations[source]) for source in sources(key)}
        return _("Waist %(waist)s at height %(height)s") % shown
    measure_key = "glucose_timing" if key == "fasting" else key
    if (value := observations.get(measure_key)) is None:
        return label(key)
    measure = MEASURES[measure_key]
    if not isinstance(value, Quantity):
        if (key, value) in _ANSWERS:
            return _(_ANSWERS[key, value])
        return f"{measure.name} ({measure.show(value).lower()})"
    if key == "glucose":
        return describe_glucose(value, str(observations.get("glucose_timing", "")))
    if key == "age":
        return _("Age %(years)d") % {"years": value.value}
    if key == "bmi":
        return f"{measure.name} {value.value:.1f}"
    return f"{measure.name} {measure.show(value)}"
