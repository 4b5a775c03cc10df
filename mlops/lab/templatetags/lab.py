"""Figures as the lab's pages show them. One that could not be estimated is a dash, never a zero."""

from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext

from mlops.ml.recipes.recipe import ESTIMATORS
from predictions.scoring.additive import Table

register = template.Library()
UNKNOWN = "–"


@register.filter
def figure(value: Any, places: int = 2) -> str:
    value = value["value"] if isinstance(value, dict) else value
    return f"{round(value, places) + 0.0:.{places}f}".replace("-", "−") if isinstance(value, int | float) else UNKNOWN


@register.filter
def with_interval(estimate: Any, places: int = 2) -> str:
    if not estimate:
        return UNKNOWN
    value, low, high = (figure(estimate[part], places) for part in ("value", "low", "high"))
    return format_html(
        '{} <small class="interval">{}</small>', value, gettext("%(low)s to %(high)s") % {"low": low, "high": high}
    )


@register.filter
def share(value: Any) -> str:
    if not isinstance(value, int | float):
        return UNKNOWN
    return f"{value:.1%}" if 0 < value < 0.1 or 0.99 < value < 1 else f"{value:.0%}"


@register.filter
def width(value: float) -> str:
    return f"{max(value, 0):.1%}"


@register.filter
def estimator_name(key: str) -> str:
    return gettext(ESTIMATORS[key])


@register.filter
def points(table: Table) -> str:
    pairs = [f"{knot:.6g}: {value:g}" for knot, value in zip(table.knots, table.values, strict=True)]
    return ", ".join([*pairs, f"{gettext('blank')}: {table.blank:g}"])
