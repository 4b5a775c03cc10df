from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from math import ceil
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from mlops.governance.groups import GroupNames
from mlops.ml.charts import Axis, Plot

METERS_IN_A_PLOT = 5  # as many as there are line styles


class Months(Axis):
    """Counted from January 1970."""

    @property
    def ticks(self) -> list[float]:
        return list(range(int(self.high), int(self.low) - 1, -ceil((self.high - self.low + 1) / 4)))

    def label(self, value: float) -> str:
        year, month = divmod(int(value), 12)
        return date_format(date(1970 + year, month + 1, 1), "M Y")


def calibration(points: Sequence[dict[str, float]]) -> Plot | None:
    if not points:
        return None
    most = min(1.0, ceil(10 * max(max(point["high"], point["predicted"]) for point in points)) / 10)
    plot = Plot(
        _("Predicted against found"),
        Axis(0, most, _("Risk shown"), is_share=True),
        Axis(0, most, _("Tests that found diabetes"), is_share=True),
        note=_("Dots above the dashed line mean that the risk shown is too low. Bars are 95% ranges."),
    ).line([(0, 0), (most, most)], "guide")
    for point in points:
        plot.mark(point["predicted"], point["value"], point["low"], point["high"])
    return plot


def over_time(quarters: Sequence[dict[str, Any]], name: str, title: str) -> Plot | None:
    points = [(3 * row["group"] + 1, row[name]) for row in quarters if row[name].get("value") is not None]
    if len(points) < 2:
        return None
    most = min(1.0, ceil(10 * max(figure["high"] for _month, figure in points)) / 10)
    plot = Plot(
        title, Months(points[0][0] - 1, points[-1][0] + 1.5), Axis(0, most, is_share=True), note=_("By quarter.")
    )
    plot.line([(month, figure["value"]) for month, figure in points])
    for month, figure in points:
        plot.mark(month, figure["value"], figure["low"], figure["high"])
    return plot


def meters(series: Sequence[dict[str, Any]]) -> list[Plot]:
    by_facility, names, plots = defaultdict(list), GroupNames(), []
    for meter in series:
        if len(meter["points"]) > 1:
            by_facility[meter["facility"]].append(meter)
    for facility, own in by_facility.items():
        for start in range(0, len(own), METERS_IN_A_PLOT):
            shown = own[start : start + METERS_IN_A_PLOT]
            months, shifts = zip(*(point for meter in shown for point in meter["points"]), strict=True)
            reach = max(0.2, ceil(10 * max(map(abs, shifts))) / 10)
            up = Axis(-reach, reach, _("Against the usual reading"), is_share=True)
            plots.append(Plot(names("facility", facility), Months(min(months), max(months) + 0.5), up))
            for at, meter in enumerate(shown):
                plots[-1].line(meter["points"], f"series-{at}", meter["meter"])
    return plots
