"""How a finished model does on a table that it has never seen."""

from collections.abc import Callable, Sequence

import numpy as np

from mlops.ml.data import Action, CannotTrain, Cause, Column, Dataset, Feature, Finding, Integers
from mlops.ml.evaluation import call_classes
from mlops.ml.fitting import Fitted
from mlops.ml.metrics import Floats
from mlops.ml.report import Report, build_report
from mlops.ml.training import derived_columns, prepare
from patients.clinical.text import gettext as _
from predictions.scoring import inputs
from predictions.scoring.model import Model


def validate_version(model: Model, dataset: Dataset) -> Report:
    """Rows are scored as visits are, before any clinical rule, and flagged from the high band's cut-off."""

    def predict(rows: Floats) -> tuple[Floats, Integers]:
        risk = model.score_columns(dict(zip(model.inputs, rows.T, strict=True))).risk
        return np.column_stack([1 - risk, risk]), (risk >= model.cutoffs.high).astype(np.intp)

    _require_classes(dataset, 2)
    if (model.card.get("rows"), model.card.get("cases")) == (len(dataset.labels), dataset.cases.sum()):
        raise CannotTrain(_("This table has exactly the rows and cases that the model learnt from. Choose another."))
    features = [Feature(inputs.label(name), name) for name in model.inputs]
    return {**_validate(features, predict, dataset), "threshold": model.cutoffs.high}


def validate_fitted(fitted: Fitted, classes: Sequence[str], dataset: Dataset) -> Report:
    """For a run that is no version. Columns that are no measure are matched by their headers."""

    def predict(rows: Floats) -> tuple[Floats, Integers]:
        risks = fitted.predict(rows)
        return risks, call_classes(fitted, risks)

    _require_classes(dataset, len(classes))
    if len(classes) > 2 and [name.casefold() for name in classes] != [name.casefold() for name in dataset.classes]:
        raise CannotTrain(
            _("The model's classes are %(classes)s, and this table's differ.") % {"classes": ", ".join(classes)}
        )
    return {**_validate(fitted.features, predict, dataset), "threshold": fitted.threshold}


def _require_classes(dataset: Dataset, count: int) -> None:
    if len(dataset.classes) != count:
        message = _("The model tells %(model)d classes apart, and this table's outcome has %(table)d.")
        raise CannotTrain(message % {"model": count, "table": len(dataset.classes)})


def _validate(
    features: Sequence[Feature], predict: Callable[[Floats], tuple[Floats, Integers]], dataset: Dataset
) -> Report:
    checked = prepare(dataset)
    offered = [*dataset.columns, *derived_columns(dataset.columns)]
    found = [_matching(feature, offered) for feature in features]
    absent = [feature.name for feature, column in zip(features, found, strict=True) if column is None]
    if len(features) - len(absent) < min(2, len(features)):
        raise CannotTrain(
            _("This table has too few of the model's inputs. It lacks: %(columns)s.") % {"columns": ", ".join(absent)}
        )
    used = {column.name for column in found if column}
    findings = [
        finding
        for finding in checked.findings
        if finding.action != Action.LEFT_OUT and finding.action != Action.GROUPED
    ]
    for leak in checked.findings:
        if leak.column in used and leak.cause in (Cause.DEFINES_OUTCOME, Cause.TELLTALE_EMPTINESS):
            message = f"{leak.message} {_('The model uses it, so these figures may flatter it.')}"
            findings.append(Finding(leak.cause, Action.PUT_BACK, message, leak.column))
    if absent:
        message = _("This table lacks %(columns)s, so every row was scored without.") % {"columns": ", ".join(absent)}
        findings.insert(0, Finding(Cause.CLEANED_VALUES, Action.NOTED, message))
    blank = np.full(len(dataset.labels), np.nan)
    rows = [_recoded(column, feature) if column else blank for feature, column in zip(features, found, strict=True)]
    report = build_report(dataset, *predict(np.column_stack(rows)), checked.groups, findings)
    return {**report, "features": [feature.name for feature in features], "absent": absent}


def _matching(feature: Feature, columns: Sequence[Column]) -> Column | None:
    for column in columns:
        own = column.feature
        if feature.measure and own.measure == feature.measure:
            return column
        is_alike = not feature.measure and not own.measure and bool(own.categories) == bool(feature.categories)
        if is_alike and own.name.casefold() == feature.name.casefold():
            return column
    return None


def _recoded(column: Column, feature: Feature) -> Floats:
    """An answer that the model never saw is a blank."""
    if feature.measure or not feature.categories:
        return column.values
    codes = {category.casefold(): float(code) for code, category in enumerate(feature.categories)}
    mapped = np.array([*(codes.get(category.casefold(), np.nan) for category in column.feature.categories), np.nan])
    return np.asarray(mapped[np.nan_to_num(column.values, nan=-1).astype(int)])
