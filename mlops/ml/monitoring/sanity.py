"""Made-up people whom any diabetes model must get right by itself, before the clinical rules."""

from collections.abc import Collection, Iterable
from itertools import product

import numpy as np

from mlops.ml.metrics import Floats, logit
from mlops.ml.monitoring.cohort import Mask
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.scoring.inputs import column_inputs
from predictions.scoring.model import Cutoffs

_BODY = ("age", "height", "weight", "waist", "systolic", "diastolic", "pulse")
_HISTORY = ("family_diabetes", "hypertension", "physically_active")
_PEOPLE = {
    gettext_noop("a lean person of 25"): (25, 170, 62, 76, 112, 70, 68, 0, 0, 1),
    gettext_noop("an overweight person of 50"): (50, 168, 78, 95, 128, 80, 74, 0, 0, 0),
    gettext_noop("an obese person of 65 with high blood pressure"): (65, 165, 98, 116, 150, 88, 80, 1, 1, 0),
    gettext_noop("a person of 45 with nothing else recorded"): (45, *[np.nan] * 9),
}
_LEAN, _OBESE = 0, 2
_NORMAL, _HIGH = (85, "fasting"), (250, "fasting")  # mg/dL
# From 200, a glucose is high whenever it was taken, so a model that does not know the timing is held to it too.
# Every step is tried, since a tree or an imported model may dip between two readings.
_ANY_TIME = tuple(product(range(200, 601, 50), ("fasting", "random", "")))
_FASTING = tuple(product((126, 140, 160, 180, 199), ("fasting",)))
_READINGS = ((np.nan, ""), _NORMAL, *_ANY_TIME, *_FASTING)
_SEXES = ("female", "male")
_SHAPE = (len(_PEOPLE), len(_SEXES), len(_READINGS))
LEAST_RISE = np.log(3)  # in the odds, from a normal glucose to a high one


def columns(names: Iterable[str]) -> dict[str, Floats]:
    people, sexes, readings = zip(*product(_PEOPLE.values(), _SEXES, _READINGS), strict=True)
    glucose, timing = zip(*readings, strict=True)
    values = dict(zip((*_BODY, *_HISTORY), np.array(people, float).T, strict=True))
    values |= {"sex": np.array(sexes), "glucose": np.array(glucose, float), "glucose_timing": np.array(timing)}
    return column_inputs(values, names, len(people))


def faults(risks: Floats, cutoffs: Cutoffs) -> list[str]:
    """What no override waives. `risks` are the model's for `columns`."""
    if not ((risks >= 0) & (risks <= 1)).all():
        return [_("It gives no risk at all for some people.")]
    risk, found = risks.reshape(_SHAPE), []
    normal, high = (risk[..., _READINGS.index(reading)] for reading in (_NORMAL, _HIGH))
    if missed := _first(risks < cutoffs.medium, _ANY_TIME):
        found.append(_("It calls %(person)s low risk at a glucose of %(mg)d mg/dL (%(mmol).1f mmol/L).") % missed)
    if (logit(high) - logit(normal) < LEAST_RISE).any():
        found.append(
            _("Its risk hardly rises from a normal glucose to a high one. Its glucose may be in the wrong unit.")
        )
    if (normal[_LEAN] >= cutoffs.high).any():
        found.append(_("It flags a lean, healthy person of 25 with a normal glucose."))
    if (risk[_OBESE, :, 0] < risk[_LEAN, :, 0]).any():
        found.append(_("Without a glucose, it puts a lean person of 25 above an obese person of 65."))
    return found


def fasting_miss(is_low: Mask, *, but_for_the_lean: bool = False) -> str:
    """One of those in `columns` who is low risk with a fasting glucose in the diabetes range, if any is."""
    is_low = is_low.reshape(_SHAPE).copy()
    is_low[_LEAN] &= not but_for_the_lean
    text = _("It calls %(person)s low risk at a fasting glucose of %(mg)d mg/dL (%(mmol).1f mmol/L).")
    return text % missed if (missed := _first(is_low, _FASTING)) else ""


def _first(marked: Mask, readings: Collection[tuple[int, str]]) -> dict[str, object]:
    """The first person who is marked at one of these readings, with the highest at which they are."""
    found = np.logical_and(marked.reshape(_SHAPE).any(axis=1), [reading in readings for reading in _READINGS])
    for person, row in zip(_PEOPLE, found, strict=True):
        if row.any():
            glucose = max(_READINGS[at][0] for at in np.flatnonzero(row).tolist())
            return {"person": _(person), "mg": glucose, "mmol": glucose / 18.016}
    return {}
