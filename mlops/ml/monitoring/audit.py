"""The live audit's figures. Each is a value with its limits, or says what it still needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from clinic.serialization import serialize_dataclass
from mlops.ml import intervals
from mlops.ml.intervals import Estimate, Z
from mlops.ml.metrics import Floats
from mlops.ml.monitoring import estimates
from mlops.ml.monitoring.cohort import Cohort, Mask, Route
from mlops.ml.monitoring.weights import trimmed, under_random_check, weights

FEWEST = 10  # of whatever a figure rests on
RISK_GROUPS = (0, 0.01, 0.03, 0.1, 0.3, 1.01)

Figure = dict[str, Any]  # value, low and high; or `needs`, which maps a kind of record to how many more


def accuracy(cohort: Cohort, risk: Floats, flagged: Mask) -> dict[str, Figure]:
    """For any model's risks and flags on scored rows."""
    tests = int((flagged & cohort.tested).sum())
    ppv = estimates.predictive_value(cohort, weights(cohort), flagged)
    per_case = Estimate(1 / ppv.value, 1 / ppv.high, 1 / ppv.low) if ppv and ppv.value else None
    found = {
        "ppv": _figure(ppv, flagged_tests=tests),
        "tests_per_case": _figure(per_case, flagged_tests=tests, cases=int((flagged & cohort.is_case).sum())),
        "flagged": _share(flagged, "screenings"),
    }
    rows = under_random_check(cohort)
    cohort, risk, flagged = cohort[rows], risk[rows], flagged[rows]
    weight, tested = weights(cohort), cohort.tested
    have = {"cases": int(cohort.is_case.sum()), "checks": int(cohort.checked.sum())}
    slope = intervals.calibration_slope(cohort.outcome[tested], risk[tested], trimmed(cohort)[tested])
    caught = estimates.sensitivity(cohort, weight, flagged)
    if not caught and have["cases"] and have["checks"]:
        caught = intervals.proportion(0, have["cases"])
    found |= {
        "sensitivity": _figure(caught, **have),
        "auroc": _figure(estimates.auroc(cohort, weight, risk), **have),
        "expected_over_observed": _figure(estimates.expected_over_observed(cohort, weight, risk), **have),
        "slope": _figure(slope, **have),
    }
    if not (cohort.checked & cohort.is_case & ~flagged).any() and "value" in found["sensitivity"]:
        found["sensitivity"]["value"] = None  # it would count nobody as missed, for want of data: only the limits hold
    return found


def figures(cohort: Cohort) -> dict[str, Any]:
    """How the screenings went, as they were served."""
    scored, today = cohort[cohort.scored], cohort.route != Route.HISTORY
    return {
        **cohort.counts,
        **accuracy(scored, scored.risk, scored.flagged),
        "uptake": _share(cohort.tested[cohort.route == Route.FLAGGED], "flags"),
        "overrides": _share(cohort.overridden[cohort.reviewed], "reviews"),
        "failures": _share(~cohort.scored[today], "screenings"),
        "latency": _quantile(cohort.seconds[~np.isnan(cohort.seconds)], 0.95),
    }


def breakdown(cohort: Cohort) -> dict[str, list[dict[str, Any]]]:
    """The weights are worked out afresh within each group, whose attendance may differ."""
    columns = {"quarter": cohort.month // 3, "version": cohort.version} | dict(subgroup_columns(cohort))
    return {
        by: [{"group": group.item(), **figures(cohort[column == group])} for group in np.unique(column)]
        for by, column in columns.items()
    }


def subgroup_columns(cohort: Cohort) -> Iterator[tuple[str, Any]]:
    yield from (("sex", cohort.sex), ("age_band", cohort.age_band), ("facility", cohort.facility))


def calibration_points(cohort: Cohort, risk: Floats) -> list[dict[str, float]]:
    """Predicted against found, among the tested in each range of risk."""
    weight, group, points = weights(cohort) * cohort.live, np.digitize(risk, RISK_GROUPS), []
    for rows in (group == at for at in np.unique(group)):
        rows &= weight > 0
        if rows.sum() >= FEWEST and (found := estimates.predictive_value(cohort, weight, rows)):
            predicted = float(np.average(risk[rows], weights=weight[rows]))
            points.append({"predicted": predicted, "tested": int(rows.sum()), **serialize_dataclass(found)})
    return points


def _figure(estimate: Estimate | None, **have: int) -> Figure:
    needs = {kind: FEWEST - count for kind, count in have.items() if count < FEWEST}
    if needs or not estimate:
        return {"needs": needs}
    return {name: float(value) for name, value in serialize_dataclass(estimate).items()}


def _share(marks: Mask, kind: str) -> Figure:
    return _figure(intervals.proportion(marks.mean(), len(marks)) if len(marks) else None, **{kind: len(marks)})


def _quantile(values: Floats, share: float) -> Figure:
    if not len(values):
        return _figure(None, screenings=0)
    half = Z * np.sqrt(share * (1 - share) / len(values))
    return _figure(
        Estimate(*np.quantile(values, np.clip([share, share - half, share + half], 0, 1))), screenings=len(values)
    )
