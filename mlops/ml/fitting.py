"""One fit of a recipe: tuning, calibration and the threshold, all from the rows that it is given."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import ParameterGrid, ParameterSampler

from clinic.serialization import declare_json_format
from mlops.ml import metrics
from mlops.ml.cost import inner_rounds
from mlops.ml.data import Feature, Integers
from mlops.ml.folds import assign_folds
from mlops.ml.metrics import Floats, expit, logit
from mlops.ml.pipeline import build_pipeline
from mlops.ml.recipes.recipe import Recipe
from predictions.scoring.model import Cutoffs

HIGH_SENSITIVITY, MEDIUM_SENSITIVITY = 0.8, 0.95
FLATTEST_SLOPE = 0.01  # calibration may flatten an estimator that has learnt nothing, but never reverse it


@declare_json_format("intercept", "slope", "margin", version=1)
@dataclass(frozen=True)
class Calibration:
    """Platt's straight line in log odds. `margin` keeps a tree's votes of exactly 0 and 1 from dominating it."""

    intercept: float
    slope: float
    margin: float

    def apply(self, raw: Floats) -> Floats:
        return expit(self.intercept + self.slope * logit(self.margin + raw * (1 - 2 * self.margin)))


@dataclass(frozen=True)
class Fitted:
    features: tuple[Feature, ...]
    pipeline: Pipeline
    calibrations: tuple[Calibration, ...] = ()  # of the last class, or of each of three or more
    threshold: float = 0.5
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    tuned: dict[str, Any] = field(default_factory=dict)

    def predict(self, rows: Floats) -> Floats:
        """One column of risks for each class."""
        return self.calibrated(_raw_risks(self.pipeline, rows))

    def calibrated(self, raw: Floats) -> Floats:
        if len(self.calibrations) == 1:
            risks = self.calibrations[0].apply(raw[:, 1])
            return np.column_stack([1 - risks, risks])
        if self.calibrations:
            raw = np.column_stack([each.apply(risks) for each, risks in zip(self.calibrations, raw.T, strict=True)])
        return np.asarray(raw / raw.sum(axis=1, keepdims=True))

    def spread(self, rows: Floats) -> Floats | None:
        """The range of 90% of the sampled risks of each row, where the estimator can draw them."""
        estimator = self.pipeline["estimator"]
        if not hasattr(estimator, "log_odds_spread") or len(self.calibrations) != 1:
            return None
        for _name, step in self.pipeline.steps[:-1]:
            rows = step.transform(rows) if hasattr(step, "transform") else rows
        log_odds = logit(estimator.predict_proba(rows)[:, 1:])
        return self.calibrations[0].apply(expit(log_odds + estimator.log_odds_spread(rows)))


def fit(
    recipe: Recipe,
    features: Sequence[Feature],
    rows: Floats,
    labels: Integers,
    groups: Integers,
    seed: int,
    on_fit: Callable[[], None] = lambda: None,
) -> Fitted:
    def fit_on(chosen: Any, settings: dict[str, Any]) -> Pipeline:
        tuned = replace(recipe, parameters={**recipe.parameters, **settings})
        pipeline = fit_pipeline(tuned, features, rows[chosen], labels[chosen], seed)
        on_fit()
        return pipeline

    if recipe.is_additive:  # it is calibrated as fitted, and too stiff for its own rows to mislead the threshold
        fitted = Fitted(tuple(features), fit_on(slice(None), {}))
        return _with_thresholds(fitted, recipe, labels, fitted.predict(rows))
    inner = assign_folds(labels, groups, recipe.inner_folds, seed)
    rounds = inner_rounds(recipe, len(labels))
    held = inner < rounds
    trials = []
    for settings in _candidates(recipe, seed):
        raw = np.zeros((len(labels), labels.max() + 1))
        for fold in range(rounds):
            raw[inner == fold] = _raw_risks(fit_on(inner != fold, settings), rows[inner == fold])
        trials.append((settings, raw[held]))
    settings, raw = max(trials, key=lambda trial: mean_auroc(labels[held], trial[1]))
    calibrations = tuple(_calibrate(labels[held] == each, raw[:, each]) for each in reported_classes(raw))
    fitted = Fitted(tuple(features), fit_on(slice(None), settings), calibrations, tuned=settings)
    return _with_thresholds(fitted, recipe, labels[held], fitted.calibrated(raw))


def fit_pipeline(recipe: Recipe, features: Sequence[Feature], rows: Floats, labels: Integers, seed: int) -> Pipeline:
    if recipe.is_additive and labels.max() > 1:  # what it knows of each measure holds for two classes only
        features = [replace(feature, measure="") for feature in features]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the studies fix the number of epochs
        warnings.filterwarnings("ignore", "Got `batch_size`")
        pipeline = build_pipeline(recipe, features, seed).fit(rows, labels)
    if recipe.estimator == "neighbours":  # a small table may have fewer rows than the neighbours asked for
        pipeline[-1].n_neighbors = min(pipeline[-1].n_neighbors, pipeline[-1].n_samples_fit_)
    return pipeline


def reported_classes(risks: Floats) -> range:
    """Of two classes, the first says nothing that the second does not."""
    return range(1 if risks.shape[1] == 2 else 0, risks.shape[1])


def mean_auroc(labels: Integers, risks: Floats) -> float:
    areas = [metrics.auroc(labels == each, risks[:, each]) for each in reported_classes(risks)]
    return float(np.mean([area for area in areas if not np.isnan(area)] or [np.nan]))


def _raw_risks(pipeline: Pipeline, rows: Floats) -> Floats:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Found unknown categories")
        raw = np.asarray(pipeline.predict_proba(rows), dtype=float)
    return np.where(np.isnan(raw), 1 / raw.shape[1], raw)  # naive Bayes has no answer if every column was constant


def _candidates(recipe: Recipe, seed: int) -> list[dict[str, Any]]:
    grid = ParameterGrid(dict(recipe.search_space))
    if recipe.search == "random" and len(grid) > recipe.trials:
        return list(ParameterSampler(dict(recipe.search_space), recipe.trials, random_state=seed))
    return list(grid)


def _calibrate(members: Any, raw: Floats) -> Calibration:
    options = []
    for margin in (1e-5, 1e-2):
        scores = logit(margin + raw * (1 - 2 * margin))
        line = LogisticRegression(C=10).fit(scores[:, None], members)
        slope, intercept = float(line.coef_[0, 0]), float(line.intercept_[0])
        if slope < FLATTEST_SLOPE:
            slope, intercept = FLATTEST_SLOPE, float(logit(members.mean()) - FLATTEST_SLOPE * scores.mean())
        options.append(Calibration(intercept, slope, margin))
    return min(options, key=lambda option: log_loss(members, option.apply(raw)))


def _with_thresholds(fitted: Fitted, recipe: Recipe, labels: Integers, risks: Floats) -> Fitted:
    cases, risk = labels == risks.shape[1] - 1, risks[:, -1]
    medium, high = (
        float(np.clip(metrics.threshold_for_sensitivity(cases, risk, sensitivity=share), 1e-6, 1 - 1e-6))
        for share in (MEDIUM_SENSITIVITY, HIGH_SENSITIVITY)
    )
    if recipe.threshold == "balanced":
        swept = metrics.sweep(cases, risk)
        threshold = swept.thresholds[np.argmax(swept.cases / swept.cases[-1] - swept.others / swept.others[-1])]
    elif recipe.threshold == "half":
        threshold = fitted.calibrated(np.full((1, risks.shape[1]), 0.5))[0, -1]
    else:
        threshold = high
    return replace(fitted, threshold=float(threshold), cutoffs=Cutoffs(medium, high))
