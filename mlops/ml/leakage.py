"""Leaves out what would let a model cheat, and says why.

These checks read every row's outcome, test rows too. They can only take a column away, so they cannot flatter a model.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from mlops.ml import metrics
from mlops.ml.data import Action, CannotTrain, Cause, Column, Dataset, Finding, Flags, Integers
from mlops.ml.identifiers import FEW_VALUES, MOST_CATEGORIES, group_rows, identifier_findings
from mlops.ml.metrics import Floats
from patients.clinical.text import gettext as _

DEFINING_AUROC = 0.985
DEFINING_GLUCOSE_AUROC = 0.997  # glucose is rightly strong, so it goes only if the outcome was read off it
DIAGNOSTIC_TEST_AUROC = 0.8  # HbA1c is the diagnosis itself wherever it tracks the outcome
COPY_GAP = 0.86  # sensitivity + specificity - 1 of a copy of the outcome with a few slips
EMPTINESS_GAP = 0.4
ENOUGH_ROWS = 10
MOSTLY_CASES = 0.8
TREATED_RATIO = 5  # others take these drugs too, for prediabetes or polycystic ovaries, but far less often
_TREATMENT = re.compile(
    r"metformin|insulin(?!.?(resist|level|sensitiv|emi))|sul(f|ph)onyl|glibenclamide|glyburide|gliclazide"
    r"|glipizide|glimepiride|gliptin|gliflozin|glitazone|glutide|anti.?diabet|hypoglyca?emic.?(agent|drug)"
    r"|(diabet(es|ic)|(?<![a-z])dm).?(med|drug|pill|treat|rx)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Checked:
    columns: tuple[Column, ...]  # the predictors
    groups: Integers
    findings: tuple[Finding, ...]


def check(dataset: Dataset, *, exclude: Collection[str] = (), put_back: Collection[str] = ()) -> Checked:
    names = [column.name for column in dataset.columns]
    if unknown := [name for name in (*exclude, *put_back) if name not in names]:
        raise CannotTrain(
            _("There is no predictor “%(column)s”. The table has: %(columns)s.")
            % {"column": unknown[0], "columns": ", ".join(names)}
        )
    identifiers, keys = identifier_findings(dataset)
    suspects = {finding.column: finding for finding in identifiers}
    for column in dataset.columns:
        if column.name not in suspects and (finding := _suspect(column, dataset)):
            suspects[column.name] = finding
        if column.name in exclude and column.name not in suspects:
            message = _("“%(column)s” was left out on request.") % {"column": column.name}
            suspects[column.name] = Finding(Cause.EXCLUDED, Action.LEFT_OUT, message, column.name)
    sound = [column for column in dataset.columns if column.name not in suspects]
    for column in dataset.columns:
        if column.name in put_back and column.name in suspects and column.name not in exclude:
            suspects[column.name] = _put_back(column, suspects[column.name])
    columns = tuple(c for c in dataset.columns if c.name not in suspects or suspects[c.name].action == Action.PUT_BACK)
    if not columns:
        reasons = " ".join(finding.message for finding in suspects.values())
        raise CannotTrain(f"{_('No column is left to predict from.')} {reasons}".strip())
    # What is put back does not move the folds, so that the run can be compared with the honest one.
    groups, grouped = group_rows(sound or columns, keys)
    return Checked(columns, groups, (*suspects.values(), *grouped, *dataset.findings))


def can_put_back(column: Column, finding: Finding) -> bool:
    return finding.cause != Cause.CONSTANT and len(column.feature.categories) <= MOST_CATEGORIES


def _put_back(column: Column, finding: Finding) -> Finding:
    if not can_put_back(column, finding):
        raise CannotTrain(f"{finding.message} {_('It cannot be put back.')}")
    warning = _("It was put back on request, so these figures may be better than the model really is.")
    return replace(finding, action=Action.PUT_BACK, message=f"{finding.message} {warning}")


def _suspect(column: Column, dataset: Dataset) -> Finding | None:
    shown = {"column": column.name}
    if message := _telltale_emptiness(column, dataset):
        return Finding(Cause.TELLTALE_EMPTINESS, Action.LEFT_OUT, message, column.name)
    if len(np.unique(column.values[column.known])) < 2:
        message = _("“%(column)s” is empty or the same wherever it is filled, so it tells nothing.") % shown
        return Finding(Cause.CONSTANT, Action.LEFT_OUT, message, column.name)
    if message := _defines_outcome(column, dataset):
        return Finding(Cause.DEFINES_OUTCOME, Action.LEFT_OUT, message, column.name)
    return None


def _telltale_emptiness(column: Column, dataset: Dataset) -> str:
    filled = column.known
    for position in reversed(range(len(dataset.classes))):
        members = dataset.labels == position
        inside, outside = filled[members].mean(), filled[~members].mean()
        error = np.sqrt(filled.var() * (1 / members.sum() + 1 / (~members).sum()))
        is_wide = abs(inside - outside) >= max(EMPTINESS_GAP, 4 * error)
        if is_wide or _only_in(filled, members) or _only_in(~filled, members):
            return _(
                "“%(column)s” is filled for %(inside)s of rows whose outcome is “%(outcome)s” and %(outside)s of the "
                "rest, so its emptiness gives the outcome away."
            ) % {
                "column": column.name,
                "outcome": dataset.classes[position],
                "inside": f"{inside:.0%}",
                "outside": f"{outside:.0%}",
            }
    return ""


def _defines_outcome(column: Column, dataset: Dataset) -> str:
    values, labels = column.values[column.known], dataset.labels[column.known]
    shown = {"column": column.name}
    last = len(dataset.classes) - 1
    # With more than two classes, a column may define only the step at either end.
    for position in (last, 0) if last > 1 else (last,):
        members = labels == position
        if min(members.sum(), (~members).sum()) < ENOUGH_ROWS:
            continue
        is_coarse = bool(column.feature.categories) or len(np.unique(values)) <= FEW_VALUES
        scores = _rates_in_other_half(values, members) if is_coarse else values
        if (area := metrics.auroc(members, scores)) < 0.5 and not is_coarse:
            area, scores = 1 - area, -scores
        if column.about == "hba1c" and area >= DIAGNOSTIC_TEST_AUROC:
            message = _("“%(column)s” is the test by which diabetes is diagnosed, so it defines the outcome.")
            return message % shown
        swept = metrics.sweep(members, scores)
        found, false_alarms = swept.cases / swept.cases[-1], swept.others / swept.others[-1]
        if column.about == "glucose":
            defines = area >= DEFINING_GLUCOSE_AUROC
        elif is_coarse:
            defines = area >= DEFINING_AUROC or (found - false_alarms).max() >= COPY_GAP
        else:  # a cut-off that no one else passes is a diagnostic limit, even if some cases came another way
            has_limit = swept.others[-1] >= 200 and (found[false_alarms <= 0.001] >= 0.7).any()
            defines = area >= DEFINING_AUROC or has_limit or (found - false_alarms).max() >= 0.92
        if defines:
            return _(
                "“%(column)s” alone gives the outcome almost exactly (AUROC %(area).2f), so it defines the outcome or "
                "was recorded after it."
            ) % {**shown, "area": area}
        if position != last or column.about == "glucose":
            continue
        unusual = _unusual(values, members)
        if _only_in(unusual, members) or (is_coarse and _only_in(scores >= MOSTLY_CASES, members)):
            return _(
                "“%(column)s” takes some of its values almost only in rows whose outcome is “%(outcome)s”, as a "
                "treatment or a diagnosis code would, so it gives the outcome away."
            ) % {**shown, "outcome": dataset.classes[position]}
        if is_coarse and _is_treatment(column, unusual, members):
            return _("“%(column)s” records a treatment for diabetes, which comes after the diagnosis.") % shown
    return ""


def _rates_in_other_half(values: Floats, members: Flags) -> Floats:
    """Each value's outcome rate, learnt from other rows so that a rare value cannot vouch for itself."""
    levels, codes = np.unique(values, return_inverse=True)
    half = np.random.default_rng(0).random(len(values)) < 0.5
    rates = np.empty(len(values))
    for part in (half, ~half):
        hits, rows = (np.bincount(codes[~part], weight, len(levels)) for weight in (members[~part], None))
        rates[part] = ((hits + members.mean()) / (rows + 1))[codes[part]]
    return rates


def _unusual(values: Floats, cases: Flags) -> Flags:
    levels, counts = np.unique(values[~cases], return_counts=True)
    return np.asarray(values != levels[counts.argmax()])


def _is_treatment(column: Column, unusual: Flags, cases: Flags) -> bool:
    """By figures alone a drug can look like a strong symptom, so its name in the header or the answers must tell."""
    drugs = [code for code, answer in enumerate(column.feature.categories) if _TREATMENT.search(answer)]
    treated = unusual if _TREATMENT.search(column.name) else np.isin(column.values[column.known], drugs)
    return bool(treated[cases].sum() >= ENOUGH_ROWS and treated[cases].mean() >= TREATED_RATIO * treated[~cases].mean())


def _only_in(marked: Flags, members: Flags) -> bool:
    """Whether the mark is on a good part of the members and, beyond chance, on next to no one else."""
    inside, outside = marked[members].mean(), marked[~members].mean()
    if inside < 0.2 or marked[members].sum() < ENOUGH_ROWS:
        return False
    return bool(outside <= inside / 50 and inside * (~members).sum() >= 15 and members[marked].mean() >= MOSTLY_CASES)
