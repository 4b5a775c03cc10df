"""A whole run: leakage checks, cross-validation, the final fit and the report. Pages and commands both call this."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from clinic.serialization import serialize_dataclass
from mlops.ml import cost, leakage
from mlops.ml.data import CannotTrain, Column, Dataset, Feature, Integers, matrix
from mlops.ml.evaluation import HeldOut, cross_validate
from mlops.ml.explain import effect_curve
from mlops.ml.fitting import Fitted, fit
from mlops.ml.folds import FOLDS, assign_folds
from mlops.ml.limits import FEWEST_IN_CLASS
from mlops.ml.pipeline import selected_names
from mlops.ml.recipes.recipe import Recipe
from mlops.ml.report import Report, build_report
from mlops.ml.stored import library_versions
from mlops.ml.suitability import activation_blockers
from patients.clinical.text import gettext as _
from predictions.scoring import inputs

Progress = Callable[[float, str], None]
EFFECTS_SHOWN = 12


@dataclass(frozen=True)
class Training:
    report: Report
    fitted: Fitted  # on every row
    checked: leakage.Checked
    folds: Integers
    held_out: HeldOut


def train(
    dataset: Dataset,
    recipe: Recipe,
    *,
    seed: int = 0,
    exclude: Collection[str] = (),
    put_back: Collection[str] = (),
    progress: Progress = lambda share, step: None,
) -> Training:
    progress(0.02, _("Checking for leaks"))
    checked = prepare(dataset, exclude=exclude, put_back=put_back)
    features, rows, labels = [column.feature for column in checked.columns], matrix(checked.columns), dataset.labels
    cost.require_affordable(recipe, np.bincount(labels).tolist(), cost.encoded_width(recipe, features))
    folds = assign_folds(labels, checked.groups, FOLDS, seed)
    each, done = cost.fits_needed(recipe, len(labels) * (FOLDS - 1) // FOLDS), count(1)

    def on_fit() -> None:
        rounds = next(done) / each
        testing = _("Testing on part %(part)d of %(parts)d") % {"part": rounds + 1, "parts": FOLDS}
        progress(0.05 + 0.9 * min(1, rounds / (FOLDS + 1)), testing if rounds < FOLDS else _("Fitting on every row"))

    with threadpool_limits(1):  # leaves the clinic its other cores, and gives the same figures on every machine
        held_out = cross_validate(recipe, features, rows, labels, checked.groups, folds, seed, on_fit)
        fitted = fit(recipe, features, rows, labels, checked.groups, seed, on_fit)
        progress(0.96, _("Writing the report"))
        report = build_report(dataset, held_out.risks, held_out.calls, checked.groups, list(checked.findings))
        selected = selected_names(fitted.pipeline, features)
        strongest = [int(at) for at in np.argsort(-held_out.importance, kind="stable")]
        shown = [at for at in strongest if features[at].name in selected][:EFFECTS_SHOWN]
        report |= {
            "features": [feature.name for feature in features],
            "inputs": [feature.measure for feature in features],
            "selected": selected,
            "recipe": serialize_dataclass(recipe),
            "tuned": fitted.tuned,
            "seed": seed,
            "folds": FOLDS,
            "folds_key": hashlib.sha256(np.stack([dataset.rows, labels, folds]).tobytes()).hexdigest()[:16],
            "threshold": fitted.threshold,
            "cutoffs": serialize_dataclass(fitted.cutoffs),
            "importance": [{"feature": features[at].name, "loss": float(held_out.importance[at])} for at in strongest],
            "effects": [effect_curve(fitted, rows, at, seed) for at in shown],
            "spread": _spread(held_out),
            "libraries": library_versions(),
        }
    report["blockers"] = activation_blockers(features, report)
    return Training(report, fitted, checked, folds, held_out)


def prepare(dataset: Dataset, *, exclude: Collection[str] = (), put_back: Collection[str] = ()) -> leakage.Checked:
    """The predictors and the groups of a run."""
    checked = leakage.check(dataset, exclude=exclude, put_back=put_back)
    for position, name in enumerate(dataset.classes):
        if (people := len(np.unique(checked.groups[dataset.labels == position]))) < FEWEST_IN_CLASS:
            message = _(
                "Once repeated rows and patients are counted once, “%(label)s” is “%(value)s” in only %(count)d. "
                "Each class needs at least %(least)d."
            )
            raise CannotTrain(
                message % {"label": dataset.label, "value": name, "count": people, "least": FEWEST_IN_CLASS}
            )
    derived = [column for column in derived_columns(checked.columns) if not dataset.measure(column.feature.measure)]
    return leakage.Checked((*checked.columns, *derived), checked.groups, checked.findings)


def derived_columns(columns: Sequence[Column]) -> list[Column]:
    """What a clinic's visits work out from their measurements."""
    given = {column.feature.measure: column.values for column in columns}
    keys = [key for key in ("bmi", "waist_to_height") if set(inputs.sources(key)) <= set(given)]
    derived = inputs.column_inputs(given, keys, len(columns[0].values))
    return [
        Column(Feature(inputs.label(key), key), values) for key, values in derived.items() if not np.isnan(values).all()
    ]


def _spread(held_out: HeldOut) -> list[dict[str, float]] | None:
    """The range of sampled risks around a low, a middling and a high prediction."""
    if held_out.spread is None:
        return None
    parts = np.array_split(np.argsort(held_out.risks[:, -1]), 5)
    ends = np.column_stack([held_out.risks[:, -1], held_out.spread])
    return [dict(zip(("value", "low", "high"), np.median(ends[part], axis=0).tolist(), strict=True)) for part in parts]
