"""One visit, or a table of them -> risk, band and reasons. The flag rules outrank the model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patients.clinical.catalogue import MEASURES
from patients.clinical.checks import ADULT_AGE, with_derived
from patients.clinical.criteria import Criteria
from patients.clinical.flags import Band, Flag, flags, highest
from patients.clinical.measure import Observations
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from predictions.scoring.inputs import Values, base_values, column_inputs, row_inputs, sources
from predictions.scoring.model import Floats, Model, Score
from predictions.scoring.reasons import Reason, describe_reason, is_reason

__all__ = [
    "NO_BAND",
    "Assessment",
    "Assessments",
    "NotScored",
    "Reason",
    "assess",
    "assess_columns",
    "assess_many",
    "describe_reason",
]

NO_BAND = -1  # ranks below low
_MEASURED = ("glucose", "bmi", "waist_to_height")  # a score needs one of these
_CATALOGUE_ORDER = {key: place for place, key in enumerate(MEASURES)}
_ELIGIBILITY = ("age", "pregnant", "known_diabetes", *_MEASURED)


class NotScored(StrEnum):
    DIAGNOSED = "diagnosed"
    PREGNANT = "pregnant"
    CHILD = "child"
    TOO_LITTLE_INPUT = "too_little_input"

    @property
    def why(self) -> str:
        return _(_NOT_SCORED[self][0])

    @property
    def what_to_do(self) -> str:
        return _(_NOT_SCORED[self][1])


_NOT_SCORED = {
    NotScored.DIAGNOSED: (
        gettext_noop("Diabetes is already diagnosed, so there is nothing to screen for."),
        gettext_noop("Continue diabetes care and follow-up."),
    ),
    NotScored.PREGNANT: (
        gettext_noop("The model does not apply in pregnancy."),
        gettext_noop("Offer a 75 g glucose tolerance test at 24 to 28 weeks, or now if there are risk factors."),
    ),
    NotScored.CHILD: (
        gettext_noop("The model does not apply under 18 years of age."),
        gettext_noop("With thirst, much urine, weight loss or a raised glucose, have a doctor see the child today."),
    ),
    NotScored.TOO_LITTLE_INPUT: (
        gettext_noop("Too little was recorded to estimate a risk."),
        gettext_noop("Record the age, and either a glucose or the height and weight."),
    ),
}


@dataclass(frozen=True)
class Assessment:
    not_scored: NotScored | None
    risk: float | None
    model_band: Band | None
    band: Band | None  # the highest of the model's band and the flags
    flags: list[Flag]
    provisional: bool  # scored without a glucose
    inputs: dict[str, float | None]
    reasons: list[Reason]  # largest first, whichever way they point
    missing: list[str]  # catalogue keys that the model would have used


@dataclass(frozen=True)
class Assessments:
    """As Assessment, with a column for each field. A band is its rank, or NO_BAND."""

    not_scored: dict[NotScored, NDArray[np.bool_]]  # a row is true in at most one
    risk: Floats  # NaN where not scored
    model_band: NDArray[np.int64]
    band: NDArray[np.int64]
    provisional: NDArray[np.bool_]
    inputs: dict[str, Floats]
    reasons: dict[str, Floats]  # the contribution, or 0 where this input is no reason


def assess(model: Model, observations: Observations, criteria: Criteria = Criteria.ADA) -> Assessment:
    return assess_many(model, [observations], criteria)[0]


def assess_many(model: Model, rows: Sequence[Observations], criteria: Criteria = Criteria.ADA) -> list[Assessment]:
    """The model is called once, since a forest costs about as much for one row as for a thousand."""
    derived = [with_derived(observations) for observations in rows]
    names = {*model.inputs, *_ELIGIBILITY}
    known = [row_inputs(base_values(observations), names) for observations in derived]
    return [_assessment(model, *parts, criteria) for parts in zip(derived, known, model.score_rows(known), strict=True)]


def _assessment(
    model: Model, observations: Observations, known: Mapping[str, float], score: Score, criteria: Criteria
) -> Assessment:
    inputs = {name: None if math.isnan(known[name]) else known[name] for name in model.inputs}
    found = flags(observations, criteria)
    not_scored = next((cause for cause, applies in _exclusions(model, known).items() if applies), None)
    risk, model_band, reasons = None, None, []
    if not not_scored:
        risk, model_band = score.risk, model.cutoffs.band(score.risk)
        reasons = [
            Reason(name, size) for name, size in score.contributions.items() if is_reason(name, known[name], size)
        ]
    return Assessment(
        not_scored=not_scored,
        risk=risk,
        model_band=model_band,
        band=highest([model_band, *(flag.band for flag in found)]),
        flags=found,
        provisional=not not_scored and math.isnan(known["glucose"]),
        inputs=inputs,
        reasons=sorted(reasons, key=lambda reason: -abs(reason.contribution)),
        missing=_missing(inputs, observations),
    )


def assess_columns(model: Model, values: Values, flag_bands: NDArray[np.integer[Any]]) -> Assessments:
    """`flag_bands` is the rank of each row's highest flag, or NO_BAND: the rules read values in the unit entered."""
    known = column_inputs(values, {*model.inputs, *_ELIGIBILITY}, len(flag_bands))
    scored, not_scored = np.ones(len(flag_bands), bool), {}
    for cause, applies in _exclusions(model, known).items():
        not_scored[cause] = scored & applies
        scored &= ~applies
    scores = model.score_columns(known)
    model_band = np.where(scored, model.cutoffs.ranks(scores.risk), NO_BAND)
    return Assessments(
        not_scored=not_scored,
        risk=np.where(scored, scores.risk, math.nan),
        model_band=model_band,
        band=np.maximum(model_band, flag_bands),
        provisional=scored & np.isnan(known["glucose"]),
        inputs={name: known[name] for name in model.inputs},
        reasons={
            name: size * (scored & is_reason(name, known[name], size)) for name, size in scores.contributions.items()
        },
    )


def _exclusions(model: Model, known: Mapping[str, Any]) -> dict[NotScored, Any]:
    """Which causes apply, weightiest first, to one row or to columns. Only NaN differs from itself."""
    # A waist is no help to a model that does not read it.
    usable = [name for name in _MEASURED if name in model.inputs] or _MEASURED
    measured = sum(known[name] == known[name] for name in usable)
    return {
        NotScored.DIAGNOSED: known["known_diabetes"] == 1,
        NotScored.PREGNANT: known["pregnant"] == 1,
        NotScored.CHILD: known["age"] < ADULT_AGE,
        NotScored.TOO_LITTLE_INPUT: (known["age"] != known["age"]) | (measured == 0),
    }


def _missing(inputs: Mapping[str, float | None], observations: Observations) -> list[str]:
    wanted = {key for name, value in inputs.items() if value is None for key in sources(name)}
    if "glucose" not in observations:
        wanted.discard("glucose_timing")
    return sorted(wanted.difference(observations), key=_CATALOGUE_ORDER.__getitem__)
