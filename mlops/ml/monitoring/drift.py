"""Have the inputs, their blanks or the scores moved from the facility's own earlier months? It needs no labels.

Tests repeated daily always find something, so a change must be both certain and large. People who come on one day are
alike, as at an outreach or when the strips have run out, so certainty is also judged across days.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clinic.serialization import declare_json_format, deserialize_dataclass
from mlops.ml.metrics import Floats
from mlops.ml.monitoring.cohort import Cohort, Integers, Mask

WINDOW, WINDOW_DAYS = 250, 14  # the latest screenings: this many, or this many days' if that is more
FEWEST_RECENT, FEWEST_EARLIER, FEWEST_IN_A_STRATUM = 100, 400, 20
MOST_EARLIER, EARLIER_DAYS, IDLE_DAYS = 2000, 365, 30
CERTAIN = 4.5  # standard errors
LARGE_SHIFT, LARGE_SHARE = 0.17, 0.25  # of the mean percentile; of a share
TIMINGS = ("fasting", "none", "random")

Rows = NDArray[np.intp]


@declare_json_format("facility", "setting", "meter", version=1)
@dataclass(frozen=True)
class Place:
    facility: int
    setting: str  # "clinic", "outreach" or "meter"
    meter: str = ""


@declare_json_format(
    *("place", "kind", "measure", "before", "now", "size", "count", "since"),
    version=1,
    decoders={"place": partial(deserialize_dataclass, Place)},
)
@dataclass(frozen=True)
class Change:
    """One comparison, whether or not it found anything."""

    place: Place
    kind: str  # "level", "share" (of yes), "blank" or "laboratory"
    measure: str  # an input, or "risk"
    before: float
    now: float
    size: float  # signed; at 1 or more either way it is an alert
    count: int
    since: int  # the first day of the recent rows

    @property
    def is_alert(self) -> bool:
        return abs(self.size) >= 1


def changes(cohort: Cohort, measures: Sequence[str], today: int) -> list[Change]:
    found: list[Change] = []
    # Within setting and glucose timing, so that more outreach or more fasting people is not taken for a fault.
    stratum = 4 * cohort.outreach + sum((at + 1) * (cohort.timing == name) for at, name in enumerate(TIMINGS))
    for facility in np.unique(cohort.facility).tolist():
        here = cohort.live & (cohort.facility == facility)
        for setting, rows in (("clinic", here & ~cohort.outreach), ("outreach", here & cohort.outreach)):
            if split := _split(cohort, rows, rows, today, WINDOW_DAYS):
                found += _at_a_setting(cohort, Place(facility, setting), measures, stratum, *split)
        here &= ~np.isnan(cohort.inputs["glucose"])
        for meter in filter(None, np.unique(cohort.meter[here]).tolist()):
            # Against every meter's earlier readings, so that a new meter which reads high from the start is caught.
            if split := _split(cohort, here & (cohort.meter == meter), here, today, 0):
                place = Place(facility, "meter", meter)
                found += _level(cohort, place, "glucose", cohort.inputs["glucose"], stratum, *split)
    return found


def alerts(found: Sequence[Change]) -> list[Change]:
    """One fault should raise one alert: a meter that reads high also lifts its facility's glucose and scores."""
    raised = [change for change in found if change.is_alert]

    def is_explained(change: Change) -> bool:
        causes = [
            other
            for other in raised
            if other.place.facility == change.place.facility and other.kind != "blank" and other.size * change.size > 0
        ]
        if change.kind == "laboratory":
            return any(other.place == change.place and other.kind == "level" for other in causes)
        if change.kind != "level" or change.place.setting == "meter" or change.measure not in ("glucose", "risk"):
            return False
        by_glucose = (other.measure == "glucose" and other.place == change.place for other in causes)
        return any(other.place.setting == "meter" for other in causes) or (change.measure == "risk" and any(by_glucose))

    return [change for change in raised if not is_explained(change)]


def _split(cohort: Cohort, own: Mask, reference: Mask, today: int, days: int) -> tuple[Rows, Rows] | None:
    """The recent rows of `own`, and an even sample of the reference's year before them."""
    rows = np.flatnonzero(own)
    if len(rows) < FEWEST_RECENT or today - cohort.day[rows[-1]] > IDLE_DAYS:
        return None
    recent = rows[-max(WINDOW, int((cohort.day[rows] > today - days).sum())) :]
    earlier = np.flatnonzero(reference[: recent[0]])
    earlier = earlier[cohort.day[earlier] >= cohort.day[recent[0]] - EARLIER_DAYS]
    if len(earlier) < FEWEST_EARLIER:
        return None
    return recent, earlier[np.linspace(0, len(earlier) - 1, min(len(earlier), MOST_EARLIER)).astype(int)]


def _at_a_setting(
    cohort: Cohort, place: Place, measures: Sequence[str], stratum: Integers, recent: Rows, earlier: Rows
) -> Iterator[Change]:
    for measure in measures:
        values = cohort.inputs[measure]
        blank = np.isnan(values)
        # The timing is only asked of a glucose.
        asked = [rows[cohort.timing[rows] != "none"] if measure == "fasting" else rows for rows in (recent, earlier)]
        yield from _share(cohort, place, "blank", measure, blank, *asked)
        given = [rows[~blank[rows]] for rows in asked]
        if not ((values[given[1]] != 0) & (values[given[1]] != 1)).any():
            if measure != "fasting":
                yield from _share(cohort, place, "share", measure, values == 1, *given)
        else:
            yield from _level(cohort, place, measure, values, stratum, *given)
    # A new version's scores differ by design, so each version is compared with itself.
    yield from _level(cohort, place, "risk", cohort.risk, stratum + 8 * cohort.version, recent, earlier)


def _level(
    cohort: Cohort, place: Place, measure: str, values: Floats, stratum: Integers, recent: Rows, earlier: Rows
) -> Iterator[Change]:
    """Where the recent values stand among the earlier ones of their stratum. With no change, that is halfway."""
    span = 4 * max(np.abs(values[recent]).max(initial=0), np.abs(values[earlier]).max(initial=0)) + 1
    ladder = np.sort(stratum[earlier] * span + values[earlier])  # the strata end to end, so one sort serves all
    first, last = (np.searchsorted(ladder, (stratum[recent] + side) * span) for side in (-0.5, 0.5))
    known = last - first >= FEWEST_IN_A_STRATUM
    if known.sum() < FEWEST_RECENT:
        return
    recent, first, last = recent[known], first[known], last[known]
    own = stratum[recent] * span + values[recent]
    middle = (np.searchsorted(ladder, own, "left") + np.searchsorted(ladder, own, "right")) / 2
    percentile = (middle - first) / (last - first)
    # How much days differ shows better in the many earlier days than in the few recent ones.
    alike = _variance_across(cohort.day[earlier], values[earlier]) * len(earlier) / (values[earlier].var() or 1)
    variance = max(max(1, alike) / 12 / len(recent), _variance_across(cohort.day[recent], percentile))
    size = _size(percentile.mean() - 0.5, variance + _variance_of_earlier(first, last), LARGE_SHIFT)
    usual = ladder[(first + last) // 2] - stratum[recent] * span
    now = float(np.median(values[recent]))
    before = now / float(np.median(values[recent] / usual)) if usual.all() and now else float(np.median(usual))
    yield Change(place, "level", measure, before, now, size, len(recent), int(cohort.day[recent[0]]))


def _variance_of_earlier(first: Integers, last: Integers) -> float:
    """Each stratum's earlier values are only a sample too."""
    _, one, count = np.unique(first, return_index=True, return_counts=True)
    return float(((count / len(first)) ** 2 / 12 / (last - first)[one]).sum())


def _share(
    cohort: Cohort, place: Place, kind: str, measure: str, marks: Mask, recent: Rows, earlier: Rows
) -> Iterator[Change]:
    if min(len(recent), len(earlier)) < FEWEST_RECENT:
        return
    now, before = float(marks[recent].mean()), float(marks[earlier].mean())
    both, variance = (now + before) / 2, 0.0
    periods = (1, 7) if kind == "blank" else (1,)  # supplies run out for days on end
    for rows in (recent, earlier):
        across = [_variance_across(cohort.day[rows] // days, marks[rows]) for days in periods]
        variance += max(both * (1 - both) / len(rows), *across)
    size = _size(now - before, variance, LARGE_SHARE)
    size = max(size, 0.0) if kind == "blank" else size  # fewer blanks is no fault
    yield Change(place, kind, measure, before, now, size, len(recent), int(cohort.day[recent[0]]))


def _variance_across(period: Integers, values: NDArray[Any]) -> float:
    """Of the mean, with each period as one observation. A few periods may agree by chance, so they count for less."""
    totals = np.bincount(period - period[0], values - values.mean())
    periods = 1 + np.count_nonzero(np.diff(period))
    return float(totals @ totals * periods / max(1, periods - 3)) / len(values) ** 2


def _size(difference: float, variance: float, large: float) -> float:
    return float(difference / max(large, CERTAIN * sqrt(variance)))
