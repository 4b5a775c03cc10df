"""The additive model as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import resample
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mlops.ml.additive.blanks import fit_blanks
from mlops.ml.additive.curves import fit_curves, make_axes
from mlops.ml.additive.pairs import fit_pairs
from predictions.scoring.additive import AdditiveModel, SubModel, Table, Term
from predictions.scoring.model import Card, Columns, Cutoffs, Floats

WITH_GLUCOSE, WITHOUT_GLUCOSE, EVERYONE = "with_glucose", "without_glucose", "everyone"
MOST_ROWS = 300_000  # a larger table is sampled: more rows would cost memory and barely move the curves
DECIMALS = 5  # of log-odds: enough for any risk, and a stored model stays readable


class AdditiveClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fit it on numbers with NaN for blanks; it needs no imputing, scaling or resampling.

    Columns named as in `predictions.scoring.inputs` bring what is known of them: `glucose` makes two sub-models and
    `fasting` gives it two curves, and established risk factors act one way only. Other columns are unconstrained.
    The second class must therefore be the disease. More than two classes are fitted one against the rest, with no
    regard to names, and such a fit cannot be served.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A weight of 2 is as much evidence as two rows, so scale weights for unequal sampling to average 1."""
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != y.shape or not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError("Each row needs one weight of zero or more, and the weights cannot all be zero.")
        rows = np.flatnonzero(weights)
        if len(rows) > MOST_ROWS:
            rows = resample(rows, n_samples=MOST_ROWS, replace=False, stratify=y[rows], random_state=self.random_state)
        self.classes_ = np.unique(y[rows])
        if len(self.classes_) < 2:
            raise ValueError("The outcome has only one class, so there is nothing to learn.")
        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        columns = self._columns(X[rows])
        self.models_ = [
            _fit(columns, (y[rows] == positive).astype(float), weights[rows], self.random_state)
            for positive in positives
        ]
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        columns = self._columns(validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False))
        risks = np.column_stack([model.score_columns(columns).risk for model in self.models_])
        return np.hstack([1 - risks, risks]) if len(self.models_) == 1 else risks / risks.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def to_model(self, cutoffs: Cutoffs | None = None, card: Card | None = None) -> AdditiveModel:
        """The very tables that `predict_proba` reads. The risk is that of the second of `classes_`."""
        check_is_fitted(self)
        if len(self.models_) > 1:
            raise ValueError("Only a model of two classes can be served.")
        return AdditiveModel(self.models_[0].submodels, cutoffs or Cutoffs(), card or {})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _columns(self, X: Floats) -> dict[str, Floats]:
        named = hasattr(self, "feature_names_in_") and len(self.classes_) == 2
        names = self.feature_names_in_ if named else [f"x{index}" for index in range(X.shape[1])]
        return dict(zip(map(str, names), np.ascontiguousarray(X.T), strict=True))


def _fit(columns: Columns, outcome: Floats, weights: Floats, seed: int) -> AdditiveModel:
    tested = ~np.isnan(columns.get("glucose", np.full(len(outcome), np.nan)))
    others = {name: values for name, values in columns.items() if name not in ("glucose", "fasting")}
    if len(np.unique(outcome[tested])) < 2:
        rest = others if "glucose" in columns else columns
        return AdditiveModel((SubModel(EVERYONE, (), *_fit_terms(rest, outcome, weights, seed)),))
    with_glucose = _fit_terms(_rows(columns, tested), outcome[tested], weights[tested], seed)
    return AdditiveModel(
        (
            SubModel(WITH_GLUCOSE, ("glucose",), *with_glucose),
            SubModel(WITHOUT_GLUCOSE, (), *_fit_terms(others, outcome, weights, seed)),
        )
    )


def _fit_terms(columns: Columns, outcome: Floats, weights: Floats, seed: int) -> tuple[float, tuple[Term, ...]]:
    # Rows repeated in step with their weights: knots, the typical person and blanks are those of the population.
    edges = np.cumsum(weights)
    population = np.searchsorted(edges, (np.arange(len(edges)) + 0.5) * edges[-1] / len(edges))
    typical = _rows(columns, population)
    axes = make_axes(typical)
    curves = fit_curves(axes, columns, outcome, weights)
    log_odds = sum((term.column(columns) for term in curves.terms), curves.intercept + curves.blanks)
    shift, pairs = fit_pairs(curves.terms, columns, outcome, weights, log_odds)
    risk = expit(sum((term.column(columns) for term in pairs), log_odds + shift))
    intercept, terms = curves.intercept + shift, curves.terms + pairs
    terms += fit_blanks(axes, terms, intercept, typical, risk[population], seed)
    return round(intercept, DECIMALS), _tidied(terms)


def _rows(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _tidied(terms: list[Term]) -> tuple[Term, ...]:
    """One table for each input's own effect, then the pairs. Terms that came to nothing are left out."""
    own: dict[str, Table] = {}
    for table in (term.effect for term in terms if not term.times):
        if first := own.get(table.input):
            values = first.values + np.interp(first.knots, table.knots, table.values)
            table = replace(first, values=tuple(values.tolist()), blank=first.blank + table.blank)
        own[table.input] = table
    merged = [*map(Term, own.values()), *(term for term in terms if term.times)]
    rounded = [Term(_rounded(term.effect), term.times and _rounded(term.times)) for term in merged]
    return tuple(term for term in rounded if any(term.effect.values) or term.effect.blank)


def _rounded(table: Table) -> Table:
    values = tuple(round(value, DECIMALS) + 0.0 for value in table.values)
    return replace(table, values=values, blank=round(table.blank, DECIMALS) + 0.0)
