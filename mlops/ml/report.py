"""Held-out risks -> the figures, curves and opening sentences of a report, as plain JSON."""

import re
from collections.abc import Iterator
from math import isnan, sqrt
from typing import Any

import numpy as np

from clinic.serialization import serialize_dataclass
from mlops.ml import intervals, metrics
from mlops.ml.data import Action, Cause, Column, Dataset, Finding, Flags, Integers
from mlops.ml.metrics import Floats
from patients.clinical.text import gettext as _

Report = dict[str, Any]

AGE_BANDS = {"0-17": 0, "18-39": 18, "40-49": 40, "50-59": 50, "60-69": 60, "70+": 70}
FIRM_CASES, FEWEST_CASES = 100, 5
SUSPICIOUS_AUROC = 0.98
CURVE_POINTS = 80


def build_report(dataset: Dataset, risks: Floats, calls: Integers, groups: Integers, findings: list[Finding]) -> Report:
    labels, count = dataset.labels, len(dataset.classes)

    def figures(position: int, rows: Any = slice(None)) -> Report:
        return _figures(labels[rows] == position, risks[rows, position], calls[rows] == position, groups[rows])

    by_class = [{"name": dataset.classes[at], **figures(at)} for at in range(1 if count == 2 else 0, count)]
    overall = by_class[-1]
    report: Report = {
        "rows": len(labels),
        "label": dataset.label,
        "classes": list(dataset.classes),
        "auroc": _mean(by_class, "auroc"),
        "brier": _mean(by_class, "brier"),
        "accuracy": float(np.mean(calls == labels)),
        "baseline_accuracy": overall["always_no_accuracy"] if count == 2 else np.bincount(labels).max() / len(labels),
        "overall": overall,
        "by_class": by_class if count > 2 else [],
        "subgroups": [{"by": by, "name": name, **figures(count - 1, rows)} for by, name, rows in subgroups(dataset)],
        "confusion": np.bincount(labels * count + calls, minlength=count**2).reshape(count, count).tolist(),
        "curves": _curves(dataset.cases, risks[:, -1]),
    }
    report["findings"] = [serialize_dataclass(finding) for finding in (*findings, *_cautions(report))]
    report["summary"] = [_ranking_sentence(report), _finding_sentence(report), _trust_sentence(report)]
    return report


def _figures(cases: Flags, risks: Floats, flagged: Flags, groups: Integers) -> Report:
    """A figure that the rows cannot give, or that would rest on a handful of cases, is None."""
    counts = metrics.confusion(cases, flagged)
    error = 1 - counts.accuracy  # the mean absolute and the mean squared error of yes/no calls are both this
    plain = {name: getattr(counts, name) for name in ("precision", "recall", "specificity", "f1", "mcc", "accuracy")}
    plain |= {"always_no_accuracy": counts.always_no_accuracy, "mae": error, "mse": error, "rmse": sqrt(max(error, 0))}
    plain |= {"tests_per_case": counts.tests_per_case, "tests_per_case_80": metrics.tests_per_case(cases, risks)}
    plain |= {"flagged": counts.flagged / len(cases)}
    is_enough = min(counts.cases, counts.others) >= FEWEST_CASES
    figures: Report = {name: value if is_enough and not isnan(value) else None for name, value in plain.items()}
    for name in ("auroc", "pr_area", "brier", "calibration_slope", "expected_over_observed"):
        estimate = getattr(intervals, name)(cases, risks, groups=groups) if is_enough else None
        figures[name] = estimate and serialize_dataclass(estimate)
    return {"rows": len(cases), "cases": int(cases.sum()), **figures}


def _mean(by_class: list[Report], name: str) -> float:
    return float(np.mean([figures[name]["value"] for figures in by_class if figures[name]]))


def subgroups(dataset: Dataset) -> Iterator[tuple[str, str, Flags]]:
    for by, headers in (("sex", {"sex", "gender"}), ("age", {"age", "agegroup"})):
        named = (c for c in dataset.columns if headers.intersection(re.findall("[a-z]+", c.name.casefold())[:1]))
        if column := dataset.measure(by) or next(named, None):
            yield from ((by, name, rows) for name, rows in _bands(column, by) if rows.any())


def _bands(column: Column, by: str) -> Iterator[tuple[str, Flags]]:
    levels, categories = np.unique(column.values[column.known]), column.feature.categories
    if len(levels) <= 15 and (categories or not column.feature.measure):  # codes, or bands that the file has made
        for level in levels:
            yield categories[int(level)] if categories else f"{level:g}", column.values == level
    elif by == "age" and not categories:
        band = np.digitize(column.values, list(AGE_BANDS.values())) - 1
        yield from ((name, column.known & (band == at)) for at, name in enumerate(AGE_BANDS))


def _curves(cases: Flags, risks: Floats) -> Report:
    swept = metrics.sweep(cases, risks)
    found, false_alarms = swept.cases / swept.cases[-1], swept.others / swept.others[-1]
    shown = np.unique(np.searchsorted(found + false_alarms, np.linspace(0, 2 - 1e-9, CURVE_POINTS)))
    precision = swept.cases / (swept.cases + swept.others)
    edges = np.unique(np.quantile(risks, np.linspace(0, 1, 11)[1:-1]))
    tenth = np.searchsorted(edges, risks)
    bins = [tenth == each for each in np.unique(tenth)]
    observed = [intervals.proportion(float(cases[rows].mean()), int(rows.sum())) for rows in bins]
    thresholds = np.linspace(0, min(0.9, max(0.2, 3 * float(cases.mean()))), 41)
    return {
        "roc": [[0.0, 0.0], *_points(false_alarms[shown], found[shown])],
        "precision_recall": _points(found[shown], precision[shown]),
        "calibration": [
            {"expected": float(risks[rows].mean()), **serialize_dataclass(rate)}
            for rows, rate in zip(bins, observed, strict=True)
            if rate
        ],
        "net_benefit": _points(thresholds, metrics.net_benefit(cases, risks, thresholds=thresholds)),
        "test_everyone": _points(thresholds, metrics.net_benefit(cases, np.ones_like(risks), thresholds=thresholds)),
    }


def _points(across: Floats, up: Floats) -> list[list[float]]:
    return list(np.column_stack([across, up]).round(5).tolist())


def _cautions(report: Report) -> Iterator[Finding]:
    fewest = min(sum(row) for row in report["confusion"])
    if fewest < FIRM_CASES:
        message = _("The smallest class has only %(count)d rows. About %(firm)d are needed for firm figures.")
        yield Finding(Cause.FEW_CASES, Action.NOTED, message % {"count": fewest, "firm": FIRM_CASES})
    if report["auroc"] >= SUSPICIOUS_AUROC:
        message = _("Screening is hardly ever this good. Check whether some columns together define the outcome.")
        yield Finding(Cause.TOO_GOOD, Action.NOTED, message)


def is_better_than_chance(report: Report) -> bool:
    return bool(report["overall"]["auroc"] and report["overall"]["auroc"]["low"] > 0.5)


def _ranking_sentence(report: Report) -> str:
    area = report["overall"]["auroc"]["value"]
    shown = {"label": report["label"], "outcome": report["classes"][-1], "times": min(99, round(100 * area))}
    if not is_better_than_chance(report):
        return (
            _("This model cannot be shown to do better than chance at telling whose “%(label)s” is “%(outcome)s”.")
            % shown
        )
    grades = ((0.9, _("very well")), (0.8, _("well")), (0.7, _("fairly well")), (0, _("poorly")))
    return _(
        "This model tells people apart %(grade)s: given one person whose “%(label)s” is “%(outcome)s” and one whose "
        "is not, it gives the first the higher risk %(times)d times in 100."
    ) % {**shown, "grade": next(grade for lowest, grade in grades if area >= lowest)}


def _finding_sentence(report: Report) -> str:
    figures = report["overall"]
    if not figures["recall"]:
        return _("At its threshold it finds none of the cases.")
    return _(
        "Testing the %(flagged)s of people that it flags finds %(found)s of the cases, at %(tests).1f tests for each."
    ) % {
        "flagged": f"{figures['flagged']:.0%}",
        "found": f"{figures['recall']:.0%}",
        "tests": figures["tests_per_case"],
    }


def _trust_sentence(report: Report) -> str:
    if put_back := [finding["column"] for finding in report["findings"] if finding["action"] == Action.PUT_BACK]:
        message = _("Do not rely on these figures: “%(columns)s” failed a leakage check and was put back.")
        return message % {"columns": "”, “".join(put_back)}
    overall, slope = report["overall"]["expected_over_observed"], report["overall"]["calibration_slope"]
    ratio = overall["value"] if overall else 0
    if not 0.9 <= ratio <= 1.1:
        verdict = _("Its risks are too high") if ratio > 1 else _("Its risks are too low")
    elif slope and slope["high"] < 0.9:
        verdict = _("Its risks are right on average but too extreme for individuals")
    elif slope and slope["low"] > 1.1:
        verdict = _("Its risks are right on average but too timid for individuals")
    else:
        verdict = _("Its risks are right on average")
    causes = {finding["cause"] for finding in report["findings"]}
    caveat = ""
    if Cause.TOO_GOOD in causes:
        caveat = _(", though a result this good is suspect")
    elif Cause.FEW_CASES in causes:
        caveat = _(", though with so few cases no figure here is firm")
    return _("%(verdict)s: it expects %(expected)d cases for every 100 that there were%(caveat)s.") % {
        "verdict": verdict,
        "expected": round(100 * ratio),
        "caveat": caveat,
    }
