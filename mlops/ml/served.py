"""A finished run as a model that scores visits, with its card."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlops.ml import metrics
from mlops.ml.data import Dataset, matrix
from mlops.ml.fitting import Fitted
from mlops.ml.metrics import Floats, logit
from mlops.ml.report import subgroups
from mlops.ml.training import Training
from patients.clinical.text import gettext as _
from predictions.scoring.model import Card, Columns, Cutoffs, Model, Scores

STAND_INS = 64
_ROWS_AT_ONCE = 2000


@dataclass
class PipelineModel(Model):
    """Any recipe but the additive one.

    A blank is scored as the mean risk over the values that the training rows had. The pipeline's own imputer would
    give everyone without a glucose an ordinary one, and so a falsely low risk.
    A reason is how far the log odds would move if that one input were typical.
    """

    fitted: Fitted
    stand_ins: Floats
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    card: Card = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.inputs = tuple(feature.measure for feature in self.fitted.features)

    def score_columns(self, columns: Columns) -> Scores:
        rows = np.column_stack([columns[name] for name in self.inputs])
        risk, moves = np.zeros(len(rows)), np.zeros(rows.shape)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            risk[part], moves[part] = self._score(rows[part])
        return Scores(risk, logit(risk) - moves.sum(axis=1), dict(zip(self.inputs, moves.T, strict=True)))

    def _score(self, rows: Floats) -> tuple[Floats, Floats]:
        typical = np.sort(self.stand_ins, axis=0)[len(self.stand_ins) // 2]
        blank, width = np.isnan(rows), rows.shape[1]
        gappy = blank.any(axis=1)
        one_typical = np.where(np.eye(width + 1, width, -1, dtype=bool) | blank[:, None], typical, rows[:, None])
        filled = np.where(blank[gappy, None], self.stand_ins, rows[gappy, None])
        risks = self.fitted.predict(np.vstack([one_typical.reshape(-1, width), filled.reshape(-1, width)]))[:, 1]
        varied, over_blanks = np.split(risks.clip(1e-6, 1 - 1e-6), [len(rows) * (width + 1)])
        varied = varied.reshape(len(rows), -1)
        risk = varied[:, 0].copy()
        risk[gappy] = over_blanks.reshape(-1, len(self.stand_ins)).mean(axis=1)
        return risk, logit(varied[:, :1]) - logit(varied[:, 1:])


def as_model(fitted: Fitted, rows: Floats, card: Card) -> Model:
    estimator = fitted.pipeline["estimator"]
    if hasattr(estimator, "to_model"):
        model: Model = estimator.to_model(fitted.cutoffs, card)
        return model
    return PipelineModel(fitted, stand_ins(rows), fitted.cutoffs, card)


def stand_ins(rows: Floats) -> Floats:
    """Made-up people: each column holds evenly spaced quantiles of one input, in no order."""
    quantiles = np.nanquantile(rows, (np.arange(STAND_INS) + 0.5) / STAND_INS, axis=0, method="nearest")
    return np.random.default_rng(0).permuted(quantiles, axis=0)


def trained_model(training: Training, dataset: Dataset, *, name: str, source: str) -> Model:
    return as_model(training.fitted, matrix(training.checked.columns), _card(training, dataset, name, source))


def _card(training: Training, dataset: Dataset, name: str, source: str) -> Card:
    report, cutoffs, risks = training.report, training.fitted.cutoffs, training.held_out.risks[:, 1]

    def figures(measured: dict[str, Any], rows: Any) -> dict[str, Any]:
        high, medium = (
            metrics.confusion(dataset.cases[rows], risks[rows] >= at) for at in (cutoffs.high, cutoffs.medium)
        )
        bands = {
            "people_in_high": high.flagged / measured["rows"],
            "cases_in_high": high.recall,
            "cases_in_high_or_medium": medium.recall,
        }
        return _figures(measured) | (bands if measured["auroc"] else {})

    limits = [
        _("These figures come from the table that it learnt from. It may do worse on other people."),
        _("A score is a reason to test, never a diagnosis. It does not apply to children or in pregnancy."),
        *(finding["message"] for finding in report["findings"] if finding["cause"] in ("few_cases", "too_good")),
    ]
    if "glucose" in report["inputs"] and "fasting" not in report["inputs"]:
        limits.append(_("It does not know whether a glucose was taken fasting."))
    return {
        "name": name,
        "outcome": _("“%(label)s” recorded as “%(value)s”") % {"label": dataset.label, "value": dataset.classes[1]},
        "population": _("the people in the data set “%(name)s”") % {"name": source},
        "limits": limits,
        "rows": report["rows"],
        "cases": report["overall"]["cases"],
        "validation": _("%(folds)d-fold cross-validation, with repeated rows and patients kept together") % report,
        "metrics": {"everyone": figures(report["overall"], slice(None))},
        "subgroups": [
            {"submodel": "everyone", "by": by, "group": group, **figures(measured, rows)}
            for measured, (by, group, rows) in zip(report["subgroups"], subgroups(dataset), strict=True)
        ],
    }


def _figures(figures: dict[str, Any]) -> dict[str, Any]:
    area = figures["auroc"] or {}
    return {
        "n": figures["rows"],
        "cases": figures["cases"],
        "auroc_low": area.get("low"),
        "auroc_high": area.get("high"),
        "tests_per_case": figures["tests_per_case_80"],
        **{
            name: figures[name] and figures[name]["value"]
            for name in ("auroc", "expected_over_observed", "calibration_slope", "brier")
        },
    }
