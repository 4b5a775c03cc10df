"""Catalogue values -> model inputs. Each rule is written so that it serves one value and a whole column alike."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from patients.clinical.catalogue import MEASURES
from patients.clinical.checks import FASTING_HOURS
from patients.clinical.measure import Kind, Observations, Quantity
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.scoring.model import Floats
from predictions.scoring.stored import InvalidModel

# By catalogue key, one value or one column each. A number is in its measure's first unit and yes/no is 1/0, with
# NaN for a blank. A choice is its code, with "" or None for a blank. A key that is absent is blank throughout.
Values = Mapping[str, Any]


def _either(condition: Any, if_so: Any, otherwise: Any) -> Any:
    """`np.where`, which for one value would cost more than the rule around it."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, if_so, otherwise)
    return if_so if condition else otherwise


def _bmi(values: Values) -> Any:
    derived = np.rint(number(values, "weight") / (number(values, "height") / 100) ** 2 * 100) / 100
    return _either(derived == derived, derived, number(values, "bmi"))


def _waist_to_height(values: Values) -> Any:
    return number(values, "waist") / number(values, "height")


def _sex(values: Values) -> Any:
    """1 for male. "Other" is a blank, which scores between the two."""
    sex = values.get("sex")
    return _either(sex == "male", 1.0, _either(sex == "female", 0.0, math.nan))


def _fasting(values: Values) -> Any:
    """A reading after 75 g counts as one after food, which errs towards testing. Unknown timing stays a blank."""
    timing, hours = values.get("glucose_timing"), number(values, "hours_since_food")
    fed = (timing == "random") | (timing == "ogtt_1h") | (timing == "ogtt_2h")
    by_hours = _either(hours == hours, hours >= FASTING_HOURS, math.nan)
    return _either(timing == "fasting", 1.0, _either(fed, 0.0, by_hours))


@dataclass(frozen=True)
class _Derived:
    label: str
    sources: tuple[str, ...]  # the measures that a nurse enters for it
    compute: Callable[[Values], Any]


_DERIVED = {
    "sex": _Derived(MEASURES["sex"].label, ("sex",), _sex),
    "bmi": _Derived(MEASURES["bmi"].label, ("height", "weight"), _bmi),
    "waist_to_height": _Derived(gettext_noop("Waist for height"), ("waist", "height"), _waist_to_height),
    "fasting": _Derived(MEASURES["glucose_timing"].label, ("glucose_timing",), _fasting),
}
# Every input that a clinic's records can supply. A model with any other cannot score a visit.
INPUTS = frozenset(_DERIVED) | {key for key, measure in MEASURES.items() if measure.kind != Kind.CHOICE}


def label(name: str) -> str:
    return _(_DERIVED[name].label) if name in _DERIVED else MEASURES[name].name


def sources(name: str) -> tuple[str, ...]:
    """The catalogue keys that an input comes from."""
    return _DERIVED[name].sources if name in _DERIVED else (name,)


def number(values: Values, key: str) -> Any:
    return values.get(key, math.nan)


def base_values(observations: Observations) -> dict[str, float | str]:
    """HI and LO count as the bound that they stand for."""
    return {
        key: MEASURES[key].to_base(value) if isinstance(value, Quantity) else value
        for key, value in observations.items()
    }


def row_inputs(values: Values, names: Iterable[str]) -> dict[str, float]:
    return {name: float(_input(values, name)) for name in names}


def column_inputs(values: Values, names: Iterable[str], rows: int) -> dict[str, Floats]:
    return {name: np.broadcast_to(np.asarray(_input(values, name), float), rows) for name in names}


def _input(values: Values, name: str) -> Any:
    if name not in INPUTS:
        raise InvalidModel(_("This model needs “%(name)s”, which a visit does not record.") % {"name": name})
    return _DERIVED[name].compute(values) if name in _DERIVED else number(values, name)
