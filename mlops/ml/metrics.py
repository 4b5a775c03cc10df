"""How good a set of risks is. NumPy alone.

Every function takes 0/1 `labels`, `risks` and optional row `weights`. A figure that the rows cannot give is NaN.
"""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def as_arrays(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> tuple[Floats, Floats, Floats]:
    y = np.asarray(labels, dtype=float)
    return y, np.asarray(risks, dtype=float), np.ones_like(y) if weights is None else np.asarray(weights, dtype=float)


def ratio(top: float | Floats, bottom: float | Floats) -> float:
    return float(top / bottom) if bottom else nan


def logit(risks: ArrayLike) -> Floats:
    bounded = np.clip(np.asarray(risks, dtype=float), 1e-6, 1 - 1e-6)
    return np.asarray(np.log(bounded / (1 - bounded)))


def expit(scores: ArrayLike) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(np.asarray(scores, dtype=float), -40, 40))))


@dataclass(frozen=True)
class Sweep:
    """The weight of cases and of others at or above each distinct risk, from the highest risk down."""

    thresholds: Floats
    cases: Floats
    others: Floats

    @property
    def has_both(self) -> bool:
        return bool(len(self.cases) and self.cases[-1] and self.others[-1])

    def reaching(self, sensitivity: float) -> int:
        return int(np.searchsorted(self.cases, sensitivity * self.cases[-1] - 1e-9))


def sweep(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> Sweep:
    y, p, w = as_arrays(labels, risks, weights)
    counted = w > 0
    levels, level_of = np.unique(-p[counted], return_inverse=True)
    cases, others = (np.bincount(level_of, (w * part)[counted]).cumsum(dtype=float) for part in (y, 1 - y))
    return Sweep(-levels, cases, others)


def auroc(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> float:
    swept = sweep(labels, risks, weights)
    if not swept.has_both:
        return nan
    return float(np.trapezoid(np.r_[0, swept.cases], np.r_[0, swept.others]) / swept.cases[-1] / swept.others[-1])


def pr_area(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Area under the precision-recall curve, as average precision."""
    swept = sweep(labels, risks, weights)
    if not swept.has_both:
        return nan
    return float(np.diff(swept.cases, prepend=0) @ (swept.cases / (swept.cases + swept.others)) / swept.cases[-1])


def brier(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> float:
    y, p, w = as_arrays(labels, risks, weights)
    return ratio(w @ (p - y) ** 2, w.sum())


def expected_over_observed(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> float:
    """E/O: mean risk over the observed rate. Above 1, risk is overstated."""
    y, p, w = as_arrays(labels, risks, weights)
    return ratio(w @ p, w @ y)


def calibration_line(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> tuple[float, float]:
    """Intercept and slope of a logistic regression of the outcome on the log odds of the risk."""
    y, p, w = as_arrays(labels, risks, weights)
    if not (w @ y and w @ (1 - y)) or np.ptp(scores := logit(p)) < 1e-9:
        return nan, nan
    design = np.column_stack([np.ones_like(scores), scores])
    line = np.array([float(logit(w @ y / w.sum())), 0.0])
    for _attempt in range(60):
        fitted = expit(design @ line)
        curvature = (design.T * (w * fitted * (1 - fitted))) @ design
        step = np.linalg.solve(curvature + 1e-9 * np.eye(2), design.T @ (w * (y - fitted)))
        line += step / max(1, np.abs(step).max() / 2)  # a full Newton step can overshoot when cases are rare
        if np.abs(step).max() < 1e-7:
            return (float(line[0]), float(line[1])) if abs(line[1]) < 10 else (nan, nan)
    return nan, nan  # the risks separate the classes, so no finite slope fits best


def calibration_slope(labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None) -> float:
    """1 is ideal. Below 1, risks are too extreme; above, too timid."""
    return calibration_line(labels, risks, weights)[1]


def threshold_for_sensitivity(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, *, sensitivity: float = 0.8
) -> float:
    """The highest threshold that still flags this share of the cases."""
    swept = sweep(labels, risks, weights)
    return float(swept.thresholds[swept.reaching(sensitivity)]) if swept.has_both else nan


def tests_per_case(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, *, sensitivity: float = 0.8
) -> float:
    """People tested for each case found, when testing from the highest risk down until this share is found."""
    swept = sweep(labels, risks, weights)
    if not swept.has_both:
        return nan
    at = swept.reaching(sensitivity)
    return ratio(swept.cases[at] + swept.others[at], swept.cases[at])


def net_benefit(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, *, thresholds: ArrayLike
) -> Floats:
    """TP/n - FP/n * t/(1-t) at each threshold t. Risks of 1 give the figure for testing everyone."""
    y, p, w = as_arrays(labels, risks, weights)
    worth = [(w * (y - (1 - y) * t / (1 - t))) @ (p >= t) for t in np.atleast_1d(np.asarray(thresholds, dtype=float))]
    return np.array([ratio(total, w.sum()) for total in worth])


@dataclass(frozen=True)
class Confusion:
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float

    @property
    def cases(self) -> float:
        return self.true_positives + self.false_negatives

    @property
    def others(self) -> float:
        return self.true_negatives + self.false_positives

    @property
    def flagged(self) -> float:
        return self.true_positives + self.false_positives

    @property
    def accuracy(self) -> float:
        return ratio(self.true_positives + self.true_negatives, self.cases + self.others)

    @property
    def always_no_accuracy(self) -> float:
        return ratio(self.others, self.cases + self.others)

    @property
    def precision(self) -> float:
        return ratio(self.true_positives, self.flagged)

    @property
    def recall(self) -> float:
        return ratio(self.true_positives, self.cases)

    @property
    def specificity(self) -> float:
        return ratio(self.true_negatives, self.others)

    @property
    def f1(self) -> float:
        return ratio(2 * self.true_positives, self.flagged + self.cases)

    @property
    def mcc(self) -> float:
        agreement = self.true_positives * self.true_negatives - self.false_positives * self.false_negatives
        unflagged = self.true_negatives + self.false_negatives
        return ratio(agreement, sqrt(self.flagged * unflagged * self.cases * self.others))

    @property
    def tests_per_case(self) -> float:
        return ratio(self.flagged, self.true_positives)


def confusion(labels: ArrayLike, flagged: ArrayLike, weights: ArrayLike | None = None) -> Confusion:
    """`flagged` is true where the row was called positive, such as `risks >= threshold`."""
    y, f, w = as_arrays(labels, flagged, weights)
    return Confusion(*(float(w @ cell) for cell in (y * f, (1 - y) * f, y * (1 - f), (1 - y) * (1 - f))))
