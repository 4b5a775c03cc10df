"""The main figures with 95% intervals. NumPy alone.

Each interval comes from how far each row pulls on the figure (for AUROC this is DeLong's method), so a quarter of a
million rows need no resampling. Rows that share one of the `groups`, such as one patient's visits, count as one
observation. Each function gives None where the rows cannot give the figure.
"""

from dataclasses import dataclass
from math import exp, isnan, sqrt

import numpy as np
from numpy.typing import ArrayLike

from clinic.serialization import declare_json_format
from mlops.ml import metrics
from mlops.ml.metrics import Floats, as_arrays, expit, logit

Z = 1.959964


@declare_json_format("value", "low", "high", version=1)
@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def proportion(share: float, count: float) -> Estimate | None:
    """Wilson's interval for a share of `count` observations."""
    if isnan(share) or not count:
        return None
    share = min(share, 1.0)
    centre, shrink = share + Z**2 / (2 * count), 1 + Z**2 / count
    half = Z * sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return Estimate(share, max(0.0, (centre - half) / shrink), min(1.0, (centre + half) / shrink))


def auroc(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Estimate | None:
    y, p, w = as_arrays(labels, risks, weights)
    if isnan(area := metrics.auroc(y, p, w)):
        return None
    error = _standard_error(_auroc_pull(y, p, w), groups)
    if error < 1e-9:  # perfect order in a few rows is not certainty
        return proportion(area, min(_effective_count(w * y, groups), _effective_count(w * (1 - y), groups)))
    low, high = expit(logit(area) + np.array([-Z, Z]) * error / (area * (1 - area)))
    return Estimate(area, float(low), float(high))


def auroc_difference(
    labels: ArrayLike,
    risks: ArrayLike,
    other_risks: ArrayLike,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Estimate | None:
    """How much better `risks` rank the same rows than `other_risks` do."""
    y, p, w = as_arrays(labels, risks, weights)
    other = np.asarray(other_risks, dtype=float)
    if isnan(gain := metrics.auroc(y, p, w) - metrics.auroc(y, other, w)):
        return None
    half = Z * _standard_error(_auroc_pull(y, p, w) - _auroc_pull(y, other, w), groups)
    return Estimate(gain, gain - half, gain + half)


def pr_area(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Estimate | None:
    """The area is a mean over the cases, so it gets a binomial interval on their number."""
    y, p, w = as_arrays(labels, risks, weights)
    area = metrics.pr_area(y, p, w)
    return None if isnan(area) else proportion(area, _effective_count(w * y, groups))


def brier(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Estimate | None:
    y, p, w = as_arrays(labels, risks, weights)
    if isnan(score := metrics.brier(y, p, w)):
        return None
    half = Z * _standard_error(w * ((p - y) ** 2 - score) / w.sum(), groups)
    return Estimate(score, max(0.0, score - half), min(1.0, score + half))


def expected_over_observed(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Estimate | None:
    y, p, w = as_arrays(labels, risks, weights)
    if isnan(value := metrics.expected_over_observed(y, p, w)) or not value:
        return None
    factor = exp(Z * _standard_error(w * (p / (w @ p) - y / (w @ y)), groups))
    return Estimate(value, value / factor, value * factor)


def calibration_slope(
    labels: ArrayLike, risks: ArrayLike, weights: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Estimate | None:
    y, p, w = as_arrays(labels, risks, weights)
    intercept, slope = metrics.calibration_line(y, p, w)
    if isnan(slope):
        return None
    design = np.column_stack([np.ones_like(p), logit(p)])
    fitted = expit(design @ np.array([intercept, slope]))
    inverse_curvature = np.linalg.pinv((design.T * (w * fitted * (1 - fitted))) @ design)
    half = Z * _standard_error(w * (y - fitted) * (design @ inverse_curvature[1]), groups)
    return Estimate(slope, slope - half, slope + half)


def _auroc_pull(y: Floats, p: Floats, w: Floats) -> Floats:
    level_of = np.unique(p, return_inverse=True)[1]
    cases, others = (np.bincount(level_of, w * part) / (w @ part) for part in (y, 1 - y))
    others_below = (others.cumsum() - others / 2)[level_of]
    cases_above = (1 - cases.cumsum() + cases / 2)[level_of]
    area = (w * y) @ others_below / (w @ y)
    return np.asarray(w * np.where(y == 1, (others_below - area) / (w @ y), (cases_above - area) / (w @ (1 - y))))


def _by_group(values: Floats, groups: ArrayLike | None) -> Floats:
    if groups is None:
        return values
    return np.bincount(np.unique(groups, return_inverse=True)[1], values).astype(float)


def _standard_error(pull: Floats, groups: ArrayLike | None) -> float:
    return float(np.linalg.norm(_by_group(pull, groups)))


def _effective_count(weights: Floats, groups: ArrayLike | None) -> float:
    totals = _by_group(weights, groups)
    return float(totals.sum() ** 2 / (totals @ totals))
