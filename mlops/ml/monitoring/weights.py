"""Mostly the flagged are tested, so each tested person stands for one over their chance of being tested."""

import numpy as np

from mlops.ml.metrics import Floats
from mlops.ml.monitoring.cohort import Cohort, Mask, Route
from patients.clinical.flags import Band

PRIOR_OFFERS = 10  # a small group's attendance is drawn towards everyone's, as if by this many more offers
HEAVIEST_IN_A_FIT = 5


def weights(cohort: Cohort) -> Floats:
    """0 for the untested."""
    flagged, drawn = cohort.route == Route.FLAGGED, cohort.route == Route.DRAWN
    found = (cohort.tested & ~flagged & ~drawn).astype(float)
    found += _spread(cohort, flagged, np.ones(len(cohort)), int(flagged.sum()))
    found += _spread(cohort, drawn, cohort.chance, int(pool(cohort).sum()))
    return np.asarray(found)


def trimmed(cohort: Cohort) -> Floats:
    """For fitting and calibration, where one case from the random check would otherwise count as forty."""
    return np.minimum(weights(cohort), HEAVIEST_IN_A_FIT)


def pool(cohort: Cohort) -> Mask:
    """Those for whom the random check speaks."""
    return np.isin(cohort.route, (Route.DRAWN, Route.NOT_OFFERED))


def stands_for(cohort: Cohort) -> Floats:
    """For every row, tested or not: the mean weight of a test among its like."""
    found = np.ones(len(cohort))
    for rows in (cohort.route == Route.FLAGGED, pool(cohort)):
        found[rows] = rows.sum() / max(1, int(cohort.tested[rows].sum()))
    return found


def under_random_check(cohort: Cohort) -> Mask:
    """Live episodes, but for the months in which a facility had the random check switched off."""
    cell = cohort.facility * 10_000 + cohort.month
    switched_off = np.setdiff1d(cell[pool(cohort)], cell[cohort.chance > 0])
    return cohort.live & ~np.isin(cell, switched_off)


def _spread(cohort: Cohort, offered: Mask, chance: Floats, people: int) -> Floats:
    """One over (chance of the offer x attendance in the group), scaled to add up to `people`."""
    found, came = np.zeros(len(cohort)), offered & cohort.tested
    if came.any():
        group = 4 * (cohort.rule_rank == Band.HIGH.rank) + 2 * cohort.outreach + (cohort.sex == "male")
        offers, tests = (np.bincount(group[rows], minlength=8) for rows in (offered, came))
        attendance = (tests + PRIOR_OFFERS * tests.sum() / offers.sum()) / (offers + PRIOR_OFFERS)
        found[came] = 1 / (chance[came] * attendance[group[came]])
        found *= people / found.sum()
    return found
