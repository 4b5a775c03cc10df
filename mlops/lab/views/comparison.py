from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from clinic.accounts.access import Request, requires
from clinic.accounts.permissions import Permission
from clinic.serialization import deserialize_dataclass, serialize_dataclass
from mlops.lab import plots
from mlops.lab.models import DataSet, Run
from mlops.ml import intervals
from mlops.ml.recipes.recipe import Recipe

MOST_RUNS = 60


@requires(Permission.MANAGE_MODELS)
def compare(request: Request, data_set: UUID) -> HttpResponse:
    """The runs numbered in `?run=`, or else all that have finished."""
    found = get_object_or_404(DataSet, uuid=data_set, finished_at__isnull=False)
    finished = found.runs.filter(finished_at__isnull=False)
    if numbers := [number for number in request.GET.getlist("run") if number.isdecimal() and len(number) < 10]:
        finished = finished.filter(pk__in=numbers)
    runs = sorted(finished[:MOST_RUNS], key=lambda run: (_has_leak(run), -run.report["overall"]["auroc"]["value"]))
    context: dict[str, Any] = {"data_set": found}
    if len(runs) > 1:
        rows = _against_best(runs)
        context |= {"rows": rows, "verdict": _verdict(rows), "pairs": _pairs(runs), **plots.of_comparison(runs)}
    return render(request, "lab/compare.html", context)


def _has_leak(run: Run) -> bool:
    return any(finding["action"] == "put_back" for finding in run.report["findings"])


def _against_best(runs: list[Run]) -> list[dict[str, Any]]:
    cases, best, groups = runs[0].held_out_rows()
    rows: list[dict[str, Any]] = []
    for run in runs:
        gap = intervals.auroc_difference(cases, run.held_out_rows()[1], best, groups=groups) if rows else None
        same_folds = run.report["folds_key"] == runs[0].report["folds_key"]
        rows.append({"run": run, "gap": gap and asdict(gap), "has_leak": _has_leak(run), "same_folds": same_folds})
    return rows


def _verdict(rows: list[dict[str, Any]]) -> str:
    best = rows[0]["run"]
    rivals = [row for row in rows[1:] if not row["has_leak"]]
    level = [str(row["run"]) for row in rivals if not row["gap"] or row["gap"]["high"] >= 0]
    shown = {"run": best, "area": best.report["overall"]["auroc"]["value"], "others": ", ".join(level)}
    if rows[0]["has_leak"]:
        return _("Every one of these runs uses a column that failed a leakage check, so none can be trusted.")
    if not rivals:
        return _("Only %(run)s (AUROC %(area).3f) can be trusted: the others use a column that leaks.") % shown
    if level:
        return _("%(run)s ranks people best (AUROC %(area).3f), but these may be just as good: %(others)s.") % shown
    return _("%(run)s ranks people best (AUROC %(area).3f), and its lead is more than chance.") % shown


def _pairs(runs: list[Run]) -> list[tuple[Run, Run]]:
    """Each run beside the same one without preprocessing."""
    plain = {
        run: serialize_dataclass(deserialize_dataclass(Recipe, run.recipe).without_preprocessing()) for run in runs
    }
    return [
        (run, other)
        for run in runs
        for other in runs
        if other.recipe == plain[run]
        and other.report["folds_key"] == run.report["folds_key"]
        and other.columns == run.columns
    ]
