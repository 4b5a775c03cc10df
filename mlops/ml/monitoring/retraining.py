"""Which kind of retraining the labels can bear, and the kind that needs no learning library."""

from dataclasses import dataclass

import numpy as np

from clinic.serialization import declare_json_format
from mlops.ml.metrics import Floats, expit, logit
from mlops.ml.monitoring.cohort import Cohort, Mask
from mlops.ml.monitoring.weights import trimmed
from predictions.scoring.model import Cutoffs

# Among the patients who are not held out.
RECALIBRATE_FROM = 10  # cases, and as many others
REFIT_FROM, REFIT_CHECKS = 200, 100  # cases; random-check results, which alone show the people at low risk
_PRIOR_SPREAD = np.array([1.0, 0.25])  # of the level and the slope: a few cases move the level most


@declare_json_format("intercept", "slope", version=1)
@dataclass(frozen=True)
class Line:
    """New log-odds = intercept + slope x old log-odds."""

    intercept: float = 0.0
    slope: float = 1.0

    def __call__(self, risk: Floats) -> Floats:
        return expit(self.intercept + self.slope * logit(risk))

    def moved(self, cutoffs: Cutoffs) -> Cutoffs:
        """The cut-offs that keep everyone in their band."""
        return Cutoffs(*self(np.array([cutoffs.medium, cutoffs.high])).tolist())


def training_rows(cohort: Cohort) -> Mask:
    return cohort.live & ~cohort.held_out


def can_recalibrate(counts: dict[str, int]) -> bool:
    return min(counts["cases"], counts["tested"] - counts["cases"]) >= RECALIBRATE_FROM


def can_refit(counts: dict[str, int]) -> bool:
    return counts["cases"] >= REFIT_FROM and counts["checks"] >= REFIT_CHECKS


def recalibration(cohort: Cohort, risk: Floats) -> Line:
    """A logistic regression on the old log-odds, drawn towards no change."""
    tested = cohort.tested
    labels, old, weight = cohort.outcome[tested], logit(risk[tested]), trimmed(cohort)[tested]
    weight /= weight[labels == 1].mean()  # a case is one case's worth of evidence
    centre = float(np.median(old))
    design, change = np.column_stack([np.ones_like(old), old - centre]), np.zeros(2)
    for _attempt in range(100):
        fitted = expit(old + design @ change)
        curvature = (design.T * (weight * fitted * (1 - fitted))) @ design + np.diag(_PRIOR_SPREAD**-2)
        step = np.linalg.solve(curvature, design.T @ (weight * (labels - fitted)) - change * _PRIOR_SPREAD**-2)
        change += step / max(1, np.abs(step / _PRIOR_SPREAD).max())
        if np.abs(step).max() < 1e-8:
            break
    slope = max(1 + float(change[1]), 0.1)  # never reversed
    return Line(float(change[0]) - (slope - 1) * centre, slope)


def matching_cutoffs(risk: Floats, old_risk: Floats, old: Cutoffs) -> Cutoffs:
    """For a refit: those that put as many people in each band as before, so the clinic's workload stays."""
    shares = np.clip([(old_risk < cutoff).mean() for cutoff in (old.medium, old.high)], 0.01, 0.99)
    return Cutoffs(*np.quantile(risk, shares).clip(1e-4, 0.99).tolist())
