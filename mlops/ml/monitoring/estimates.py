"""Weighted figures with 95% intervals.

A clinic's random check usually holds no case at all. The usual intervals then take it as proven that none is missed,
so each of these allows for the cases that the check could have held.
"""

from math import hypot, sqrt

import numpy as np

from mlops.ml import intervals, metrics
from mlops.ml.intervals import Estimate, Z
from mlops.ml.metrics import Floats
from mlops.ml.monitoring.cohort import Cohort, Mask
from mlops.ml.monitoring.weights import stands_for


def exact_limits(hits: int, trials: int) -> tuple[float, float]:
    """Clopper-Pearson, by bisection, since workers do not load SciPy."""
    counts = np.arange(trials + 1)
    log_choose = np.r_[0, np.cumsum(np.log((trials - counts[1:] + 1) / counts[1:]))]

    def lower(least: int) -> float:
        low, high, tail = 0.0, 1.0, counts[least:]
        for _step in range(30 if least else 0):
            share = (low + high) / 2
            chance = np.exp(log_choose[least:] + tail * np.log(share) + (trials - tail) * np.log1p(-share)).sum()
            low, high = (share, high) if chance < 0.025 else (low, share)
        return low

    return lower(hits), 1 - lower(trials - hits)


def sensitivity(cohort: Cohort, weight: Floats, flagged: Mask) -> Estimate | None:
    """Exact limits on missed cases against found ones, for the random check and for other tests, joined (MOVER)."""
    found = weight[cohort.is_case & flagged]
    if not len(found) or not cohort.checked.any():
        return None
    count = max(1, round(found.sum() ** 2 / (found @ found)))
    odds, below, above = 0.0, 0.0, 0.0
    for part in (cohort.checked, cohort.tested & ~cohort.checked):
        if (rows := part & ~flagged).any():
            missed = weight[rows & cohort.is_case]
            scale = (missed if len(missed) else weight[rows]).mean() * count / found.sum()
            low, high = (scale * share / (1 - share) for share in exact_limits(len(missed), len(missed) + count))
            own = missed.sum() / found.sum()
            odds, below, above = odds + own, hypot(below, own - low), hypot(above, high - own)
    return Estimate(1 / (1 + odds), 1 / (1 + odds + above), min(1.0, 1 / (1 + odds - below)))


def predictive_value(cohort: Cohort, weight: Floats, flagged: Mask) -> Estimate | None:
    rows = flagged & cohort.tested
    if not rows.any():
        return None
    own = weight[rows]
    return intervals.proportion(float(own @ cohort.outcome[rows] / own.sum()), float(own.sum() ** 2 / (own @ own)))


def expected_over_observed(cohort: Cohort, weight: Floats, risk: Floats) -> Estimate | None:
    cases = weight * cohort.is_case
    if not (observed := float(cases.sum())):
        return None
    expected, unseen = float(risk.sum()), _unseen_cases(cohort, weight)
    most = observed + hypot(Z * float(np.linalg.norm(cases[~cohort.checked])), unseen)
    fewest = observed * np.exp(-Z * np.linalg.norm(cases) / observed)
    return Estimate(expected / observed, expected / most, expected / float(fewest))


def auroc(cohort: Cohort, weight: Floats, risk: Floats) -> Estimate | None:
    tested, checked = cohort.tested, cohort.checked
    plain = intervals.auroc(cohort.outcome[tested], risk[tested], weight[tested], cohort.patient[tested])
    if not plain or not checked.any():
        return plain
    likely = weight[checked] * (risk[checked] + 1e-9)
    with_unseen = metrics.auroc(
        np.r_[cohort.outcome[tested], np.ones(len(likely))],
        np.r_[risk[tested], risk[checked]],
        np.r_[weight[tested], likely / likely.sum() * _unseen_cases(cohort, weight)],
    )
    return Estimate(
        plain.value, max(0.0, plain.value - hypot(plain.value - plain.low, plain.value - with_unseen)), plain.high
    )


def cases_gained(cohort: Cohort, weight: Floats, risk: Floats, change: Floats) -> tuple[float, float]:
    """Cases newly flagged (`change` 1) less those no longer flagged (-1), and the standard error of that."""
    moved = weight * cohort.is_case * change
    foreseen = (change**2 * risk) @ stands_for(cohort)  # not 0 merely because no test found a case among them
    return float(moved.sum()), sqrt(max(moved @ moved, foreseen))


def _unseen_cases(cohort: Cohort, weight: Floats) -> float:
    """How many more cases there may be among the unflagged than the random check suggests (Poisson's upper limit)."""
    if not cohort.checked.any():
        return 0.0
    seen = int((cohort.checked & cohort.is_case).sum())
    return float(((sqrt(seen + 1) + Z / 2) ** 2 - seen) * weight[cohort.checked].mean())
