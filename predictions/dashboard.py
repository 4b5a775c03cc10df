"""Totals from the monthly counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.accounts.models import Facility
from patients.models import Sex, Site
from predictions.models import COUNTS, MonthlyCount

GROUPINGS = {
    "month": gettext_lazy("Month"),
    "sex": gettext_lazy("Sex"),
    "age_band": gettext_lazy("Age band"),
    "site_id": gettext_lazy("Site"),
    "facility_id": gettext_lazy("Facility"),
}
BANDS = ("flagged", "medium", "low", "no_band")
COLUMNS = {
    "screened": gettext_lazy("Screened"),
    "low": gettext_lazy("Low"),
    "medium": gettext_lazy("Medium"),
    "flagged": gettext_lazy("Flagged (high)"),
    "no_band": gettext_lazy("No band"),
    "tested": gettext_lazy("Tested"),
    "diagnosed": gettext_lazy("Diagnosed"),
    "told": gettext_lazy("Told"),
    "in_care": gettext_lazy("In care"),
    "mean_days_to_test": gettext_lazy("Mean days to test"),
    "tests_per_case": gettext_lazy("Tests per case"),
}


class Step(NamedTuple):
    name: str
    people: int
    share: float | None  # of the step before
    width: float  # of 100
    lost: int | None
    lost_as: str


@dataclass(frozen=True)
class Totals:
    label: str
    counts: dict[str, int]

    @property
    def figures(self) -> dict[str, Any]:
        counts = self.counts
        return counts | {
            "no_band": counts["screened"] - counts["low"] - counts["medium"] - counts["flagged"],
            "mean_days_to_test": _ratio(counts["days_to_test"], counts["tested"], 1),
            "share_tested_in_a_week": _ratio(counts["tested_in_a_week"], counts["tested"]),
            "tests_per_case": _ratio(counts["tests"], counts["cases"], 1),
        }

    @property
    def columns(self) -> list[Any]:
        figures = self.figures
        return [figures[name] for name in COLUMNS]

    @property
    def bands(self) -> list[tuple[str, float, float]]:
        """Name, start and width, of 100, for a stacked bar."""
        figures, start, parts = self.figures, 0.0, []
        for name in BANDS:
            width = 100 * (_ratio(figures[name], figures["screened"]) or 0)
            parts.append((name, round(start, 2), round(width, 2)))
            start += width
        return parts

    @property
    def funnel(self) -> list[Step]:
        counts, steps, before = self.counts, [], 0
        # Most who are tested do not have diabetes: only those with no decision are lost at that step.
        losses = {
            "tested": (counts["flagged"] - counts["tested"], _("flagged but not tested")),
            "diagnosed": (counts["tested"] - counts["decided"], _("tested, with no decision yet")),
            "told": (counts["diagnosed"] - counts["told"], _("diagnosed but not told")),
            "in_care": (counts["told"] - counts["in_care"], _("told but not in care")),
        }
        for name in ("screened", "flagged", *losses):
            width = round(100 * (_ratio(counts[name], counts["screened"]) or 0), 2)
            steps.append(
                Step(
                    str(COLUMNS[name]), counts[name], _ratio(counts[name], before), width, *losses.get(name, (None, ""))
                )
            )
            before = counts[name]
        return steps


def grouped(counts: QuerySet[MonthlyCount], *by: str) -> list[Totals]:
    rows = counts.values(*by).annotate(**{f"sum_{name}": Sum(name) for name in COUNTS}).order_by(*by)
    names = _names(by)
    found = [
        Totals(
            ", ".join(_label(field, row[field], names) for field in by), {name: row[f"sum_{name}"] for name in COUNTS}
        )
        for row in rows
    ]
    return [totals for totals in found if any(totals.counts.values())]


def overall(groups: Iterable[Totals]) -> Totals:
    counts = [group.counts for group in groups]
    return Totals(_("All"), {name: sum(group[name] for group in counts) for name in COUNTS})


def _names(fields: Iterable[str]) -> dict[str, dict[Any, Any]]:
    names: dict[str, dict[Any, Any]] = {"sex": dict(Sex.choices)}
    if "site_id" in fields:
        names["site_id"] = {0: _("At the clinic"), **dict(Site.objects.values_list("pk", "name"))}
    if "facility_id" in fields:
        names["facility_id"] = dict(Facility.objects.values_list("pk", "name"))
    return names


def _label(field: str, value: Any, names: dict[str, dict[Any, Any]]) -> str:
    return date_format(value, "M Y") if isinstance(value, date) else str(names.get(field, {}).get(value, value))


def _ratio(part: int, whole: int, decimals: int = 4) -> float | None:
    return round(part / whole, decimals) if whole else None
