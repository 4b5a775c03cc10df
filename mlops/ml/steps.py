"""Pipeline steps that the libraries lack: outlier fences, two kinds of selection, and resampling for few cases."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.mixture import GaussianMixture

from mlops.ml.data import Flags, Integers
from mlops.ml.metrics import Floats
from mlops.ml.ranking import association


def fences(rows: Floats, columns: Sequence[int], rule: str) -> tuple[Floats, Floats]:
    """The lowest and highest ordinary value of each column; infinite for all but `columns`."""
    low, high = np.full(rows.shape[1], -np.inf), np.full(rows.shape[1], np.inf)
    for column in columns:
        values = rows[~np.isnan(rows[:, column]), column]
        if len(np.unique(values)) <= 2:
            continue
        first, third = (values.mean(),) * 2 if rule == "z" else np.percentile(values, [25, 75])
        if reach := 3 * values.std() if rule == "z" else 1.5 * (third - first):  # no spread would erase the column
            low[column], high[column] = first - reach, third + reach
    return low, high


class CapOutliers(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, columns: Sequence[int]) -> None:
        self.columns = columns

    def fit(self, rows: Floats, labels: Any = None) -> Self:
        self.low_, self.high_ = fences(rows, self.columns, "iqr")
        return self

    def transform(self, rows: Floats) -> Floats:
        return np.clip(rows, self.low_, self.high_)


def drop_outliers(rows: Floats, labels: Integers, *, columns: Sequence[int], rule: str) -> tuple[Floats, Integers]:
    """Only training rows are dropped: a patient with an extreme value must still be scored."""
    low, high = fences(rows, columns, rule)
    kept = ((rows < low) | (rows > high)).sum(axis=1) == 0
    for label in np.unique(labels):
        if kept[labels == label].sum() < 5:  # a class may consist of outliers
            kept[labels == label] = True
    return rows[kept], labels[kept]


def smote(rows: Floats, labels: Integers, *, seed: int) -> tuple[Floats, Integers]:
    neighbours = min(5, int(np.bincount(labels).min()) - 1)
    rows, labels = SMOTE(k_neighbors=neighbours, random_state=seed).fit_resample(rows, labels)
    return rows, labels


def draw_from_mixtures(
    rows: Floats, labels: Integers, *, seed: int, count: int, components: int = 5
) -> tuple[Floats, Integers]:
    """`count` new rows of each class, from Gaussian components fitted to that class."""
    classes, drawn = np.unique(labels), []
    for label in classes:
        members = rows[labels == label]
        parts = max(1, min(components, len(np.unique(members, axis=0)) // 5))
        drawn.append(GaussianMixture(parts, reg_covar=1e-3, random_state=seed).fit(members).sample(count)[0])
    return np.vstack(drawn), np.repeat(classes, count)


def add_generated_rows(rows: Floats, labels: Integers, *, seed: int) -> tuple[Floats, Integers]:
    new_rows, new_labels = draw_from_mixtures(rows, labels, seed=seed, count=int(np.bincount(labels).max()))
    return np.vstack([rows, new_rows]), np.concatenate([labels, new_labels])


class Select(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps `keep` columns: the best ranked, or those with which a linear model fits the training rows best."""

    def __init__(self, method: str, keep: int) -> None:
        self.method = method
        self.keep = keep

    def fit(self, rows: Floats, labels: Integers) -> Self:
        self.n_features_in_ = rows.shape[1]
        keep = min(self.keep, rows.shape[1])
        if self.method == "ranked":
            strengths = [association(values, labels, is_category=len(np.unique(values)) <= 2) for values in rows.T]
            self.chosen_ = sorted(range(rows.shape[1]), key=lambda column: -strengths[column].strength)[:keep]
        else:
            self.chosen_ = _stepwise(rows, labels, keep, self.method)
        return self

    def _get_support_mask(self) -> Flags:
        return np.isin(np.arange(self.n_features_in_), self.chosen_)


def _stepwise(rows: Floats, labels: Integers, keep: int, method: str) -> list[int]:
    # Least squares needs only these two products, so trying a set of columns costs the same for any number of rows.
    standard = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-9)
    gram = standard.T @ standard / len(rows) + 1e-8 * np.eye(rows.shape[1])
    with_classes = standard.T @ np.eye(labels.max() + 1)[labels] / len(rows)

    def explained(columns: list[int]) -> float:
        return float(
            (np.linalg.solve(gram[np.ix_(columns, columns)], with_classes[columns]) * with_classes[columns]).sum()
        )

    every = list(range(rows.shape[1]))
    forward: list[int] = []
    while method != "backward" and len(forward) < keep:
        forward = max(([*forward, column] for column in every if column not in forward), key=explained)
    backward = every
    while method != "forward" and len(backward) > keep:
        backward = max(([other for other in backward if other != column] for column in backward), key=explained)
    return max((found for found in (forward, backward) if len(found) == keep), key=explained)
