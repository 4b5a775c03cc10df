"""Cross-validation: each row is scored by a model that was fitted without it and without its group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mlops.ml.data import Feature, Integers
from mlops.ml.explain import permutation_importance
from mlops.ml.fitting import Fitted, fit
from mlops.ml.metrics import Floats
from mlops.ml.recipes.recipe import Recipe


@dataclass(frozen=True)
class HeldOut:
    risks: Floats  # one column for each class
    calls: Integers  # the class that the model calls each row
    importance: Floats
    spread: Floats | None  # the low and high end of each row's risk


def cross_validate(
    recipe: Recipe,
    features: Sequence[Feature],
    rows: Floats,
    labels: Integers,
    groups: Integers,
    folds: Integers,
    seed: int,
    on_fit: Callable[[], None] = lambda: None,
) -> HeldOut:
    risks, calls = np.zeros((len(labels), labels.max() + 1)), np.zeros_like(labels)
    spread, importances = np.full((len(labels), 2), np.nan), []
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        fitted = fit(recipe, features, rows[train], labels[train], groups[train], seed, on_fit)
        risks[test] = fitted.predict(rows[test])
        calls[test] = call_classes(fitted, risks[test])
        importances.append(permutation_importance(fitted, rows[test], labels[test], seed))
        if (ends := fitted.spread(rows[test])) is not None:
            spread[test] = ends
    return HeldOut(risks, calls, np.nanmean(importances, axis=0), None if np.isnan(spread).any() else spread)


def call_classes(fitted: Fitted, risks: Floats) -> Integers:
    return (risks[:, 1] >= fitted.threshold).astype(np.intp) if risks.shape[1] == 2 else risks.argmax(axis=1)
