"""Each meter against the laboratory's result for the same people, and its readings month by month."""

from math import log, sqrt
from typing import Any

import numpy as np

from mlops.ml.monitoring.cohort import Cohort
from mlops.ml.monitoring.drift import IDLE_DAYS, Change, Place

PAIRS, FEWEST_PAIRS, PAIRED_DAYS = 60, 15, 180
# People are mostly tested because they read high, partly by chance, so a true meter seems some points too high.
LEEWAY_ABOVE, LEEWAY_BELOW = log(1.09), -log(0.95)
CERTAIN = 3  # standard errors
FEWEST_IN_A_MONTH = 15


def against_laboratory(cohort: Cohort, today: int) -> list[Change]:
    ratio, found = np.log(cohort.inputs["glucose"] / cohort.laboratory_glucose), []
    paired = cohort.live & ~np.isnan(ratio) & (cohort.day > today - PAIRED_DAYS)
    in_use = cohort.day >= today - IDLE_DAYS
    for facility, meter in sorted(
        set(zip(cohort.facility[paired].tolist(), cohort.meter[paired].tolist(), strict=True))
    ):
        own = (cohort.facility == facility) & (cohort.meter == meter)
        rows = np.flatnonzero(own & paired)[-PAIRS:]
        if len(rows) < FEWEST_PAIRS or not (own & in_use).any():
            continue
        low, bias, high = np.quantile(ratio[rows], (0.25, 0.5, 0.75))
        error = 1.25 * max((high - low) / 1.35, 0.05) / sqrt(len(rows))  # of a median
        size = bias / ((LEEWAY_ABOVE if bias > 0 else LEEWAY_BELOW) + CERTAIN * error)
        laboratory, place = float(np.median(cohort.laboratory_glucose[rows])), Place(facility, "meter", meter)
        read, since = laboratory * float(np.exp(bias)), int(cohort.day[rows[0]])
        found.append(Change(place, "laboratory", "glucose", laboratory, read, float(size), len(rows), since))
    return found


def by_month(cohort: Cohort) -> list[dict[str, Any]]:
    """For each meter and month, its median reading over the facility's median for that timing and setting."""
    cohort = cohort[cohort.live & ~np.isnan(cohort.inputs["glucose"])]
    glucose, month, found = cohort.inputs["glucose"], cohort.month, []
    stratum = np.unique(cohort.timing, return_inverse=True)[1] * 2 + cohort.outreach
    for facility in np.unique(cohort.facility).tolist():
        here, relative = cohort.facility == facility, np.zeros(len(cohort))
        for rows in (here & (stratum == at) for at in np.unique(stratum[here])):
            relative[rows] = glucose[rows] / np.median(glucose[rows]) - 1
        for meter in filter(None, np.unique(cohort.meter[here]).tolist()):
            own = here & (cohort.meter == meter)
            months, counts = np.unique(month[own], return_counts=True)
            points = [
                [int(at), float(np.median(relative[own & (month == at)]))] for at in months[counts >= FEWEST_IN_A_MONTH]
            ]
            found.append({"facility": facility, "meter": meter, "points": points})
    return found
