"""Reports and profiles -> what their pages draw."""

from itertools import takewhile
from typing import Any

from django.utils.translation import gettext as _

from mlops.lab.models import DataSet, Run
from mlops.ml.charts import Axis, Plot, Radar
from mlops.ml.suitability import is_recorded
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Unit
from predictions.scoring import inputs

Json = dict[str, Any]
MOST_SERIES, MOST_IMPORTANT = 5, 15


def of_report(report: Json, data_set: DataSet) -> Json:
    importance = report.get("importance", [])[:MOST_IMPORTANT]
    largest = max([each["loss"] for each in importance] + [1e-9])
    return {
        "curves": _curves(report),
        "groups": [
            {**report["overall"], "name": _("Everyone")},
            *report["subgroups"],
            *({**figures, "by": "class"} for figures in report["by_class"]),
        ],
        "confusion": list(zip(report["classes"], report["confusion"], strict=True)),
        "importance": [{**each, "share": each["loss"] / largest} for each in importance],
        "effects": [_effect(effect, data_set) for effect in report.get("effects", [])],
    }


def of_comparison(runs: list[Run]) -> Json:
    spokes = {
        "recall": _("Recall"),
        "precision": _("Precision"),
        "specificity": _("Specificity"),
        "f1": "F1",
        "mcc": "MCC",
        "accuracy": _("Accuracy"),
    }
    roc, series = _roc(), []
    for position, run in enumerate(runs[:MOST_SERIES]):
        figures = run.report["overall"]
        series.append((str(run), [figures["auroc"]["value"], *(figures[name] or 0 for name in spokes)]))
        roc.line(run.report["curves"]["roc"], f"series-{position}", str(run))
    return {"radar": Radar(["AUROC", *spokes.values()], series), "roc": roc}


def class_shares(profile: Json) -> list[Json]:
    sizes = zip(profile["classes"], profile["class_sizes"], strict=True)
    return [{"name": name, "size": size, "share": size / profile["rows"]} for name, size in sizes]


def of_profile(data_set: DataSet) -> Json:
    profile = data_set.report
    left_out = {each["column"] for each in profile["findings"] if each["action"] == "left_out"}
    columns = [
        {
            **column,
            "read_as": _with_unit(inputs.label(column["measure"]), _unit(column, data_set))
            if column["measure"]
            else "",
            "is_recorded": is_recorded(column["measure"]),
            "is_left_out": column["name"] in left_out,
            "missing_share": column["missing"] / profile["rows"],
        }
        for column in profile["columns"]
    ]
    ranked = sorted(
        (each for each in columns if each["association"]), key=lambda each: -each["association"]["strength"]
    )
    names, rows = profile["correlations"]["names"], profile["correlations"]["rows"]
    return {
        "columns": columns,
        "strongest": [
            each["name"] for each in ranked if not each["is_left_out"] and each["association"]["p_value"] < 0.001
        ][:3],
        "rankings": [
            (_("Numbers, by ANOVA F"), [each for each in ranked if not each["is_category"]]),
            (_("Categories, by chi-square"), [each for each in ranked if each["is_category"]]),
        ],
        "distributions": [
            _distribution(each, data_set) for each in sorted(ranked, key=lambda each: each["is_category"])
        ],
        "heat_map": [(name, [(value, _heat(value)) for value in row]) for name, row in zip(names, rows, strict=True)],
    }


def _share(title: str, high: float = 1) -> Axis:
    return Axis(0, high, title, is_share=True)


def _roc() -> Plot:
    plot = Plot(
        _("ROC curve"), _share(_("Others flagged")), _share(_("Cases found")), _("The nearer the top left, the better.")
    )
    return plot.line([(0, 0), (1, 1)], "guide")


def _curves(report: Json) -> list[Plot]:
    curves, figures = report["curves"], report["overall"]
    rate = figures["cases"] / figures["rows"]
    roc = _roc().line(curves["roc"]).mark(1 - figures["specificity"], figures["recall"])
    precision = Plot(
        _("Precision and recall"),
        _share(_("Cases found")),
        _share(_("Flagged who are cases")),
        _("The dashed line is testing at random."),
    )
    precision.line([(0, rate), (1, rate)], "guide").line(curves["precision_recall"])
    top = min(1, 1.05 * max(max(each["expected"], each["high"]) for each in curves["calibration"]))
    calibration = Plot(
        _("Calibration"),
        _share(_("Risk given"), top),
        _share(_("Cases seen"), top),
        _("Tenths of people. On the dashed line, risks are right."),
    )
    calibration.line([(0, 0), (top, top)], "guide")
    for each in curves["calibration"]:
        calibration.mark(each["expected"], each["value"], each["low"], each["high"])
    last = curves["net_benefit"][-1][0]
    benefit = Plot(
        _("Net benefit"),
        _share(_("Risk that justifies a test"), last),
        Axis(-0.15 * rate, 1.05 * rate, _("Net cases found"), is_share=True),
    )
    for key, style, name in (
        ("net_benefit", "series-0", _("Model")),
        ("test_everyone", "series-1", _("Test everyone")),
    ):
        benefit.line(list(takewhile(lambda point: point[1] >= benefit.up.low, curves[key])), style, name)
    return [roc, precision, calibration, benefit.line([(0, 0), (last, 0)], "guide", _("Test no one"))]


def _small(title: str, across: list[float], highest: float) -> Plot:
    return Plot(title, Axis(across[0], across[-1]), _share("", min(1, 1.1 * highest) or 1), height=150, left=40)


def _effect(effect: Json, data_set: DataSet) -> Json:
    if effect["categories"]:
        top = max(effect["risks"]) or 1
        bars = zip(effect["categories"], effect["risks"], strict=True)
        return {"title": effect["feature"], "bars": [(name, [(risk, risk / top, 0)]) for name, risk in bars]}
    unit = _unit(effect, data_set)
    values = _in_unit(effect["values"], unit)
    plot = _small(_with_unit(effect["feature"], unit), values, max(effect["risks"]))
    return {"plot": plot.line(list(zip(values, effect["risks"], strict=True)))}


def _distribution(column: Json, data_set: DataSet) -> Json:
    classes = [_("Outcome %(name)s") % {"name": name} for name in data_set.report["classes"]]
    styles = [(len(classes) - 1 - position) % MOST_SERIES for position in range(len(classes))]
    if "categories" in column:
        bars = [
            (name, [(shares[at], shares[at], style) for shares, style in zip(column["shares"], styles, strict=True)])
            for at, name in enumerate(column["categories"])
        ]
        return {"title": column["name"], "bars": bars, "legend": list(zip(classes, styles, strict=True))}
    unit = _unit(column, data_set)
    centres = _in_unit(column["centres"], unit)
    plot = _small(_with_unit(column["name"], unit), centres, max(map(max, column["shares"])))
    for name, shares, quartiles, style in zip(classes, column["shares"], column["quartiles"], styles, strict=True):
        middle = "{1:.4g} ({0:.4g}–{2:.4g})".format(*_in_unit(quartiles, unit)) if quartiles else "–"
        plot.line(list(zip(centres, shares, strict=True)), f"series-{style}", f"{name}: {middle}")
    return {"plot": plot}


def _unit(column: Json, data_set: DataSet) -> Unit | None:
    """The file's unit, for a measure that has several. Models work in the first, but people know their own."""
    measure = MEASURES.get(column["measure"])
    if not measure or len(measure.units) < 2:
        return None
    written = (each["unit"] for each in data_set.layout if each["key"] == measure.key and each["unit"])
    return measure.unit(next(written, measure.units[0].code))


def _in_unit(values: list[float], unit: Unit | None) -> list[float]:
    return [(value - unit.offset) / unit.factor for value in values] if unit else values


def _with_unit(name: str, unit: Unit | None) -> str:
    return _("%(name)s, in %(unit)s") % {"name": name, "unit": unit.code} if unit else name


def _heat(correlation: float) -> str:
    strength = sum(abs(correlation) >= step for step in (0.1, 0.3, 0.5, 0.7))
    return f"{'up' if correlation > 0 else 'down'}-{strength}"
