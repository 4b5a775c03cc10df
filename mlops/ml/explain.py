"""Which columns a model leans on, and how the risk moves with each."""

from typing import Any

import numpy as np

from mlops.ml.data import Integers
from mlops.ml.fitting import Fitted, mean_auroc
from mlops.ml.metrics import Floats

IMPORTANCE_ROWS_PER_CLASS = 600
EFFECT_ROWS, EFFECT_POINTS, EFFECT_CATEGORIES = 200, 15, 8


def permutation_importance(fitted: Fitted, rows: Floats, labels: Integers, seed: int) -> Floats:
    """The AUROC lost on held-out rows when each column in turn is given other people's values."""
    random = np.random.default_rng(seed)
    sample = np.concatenate(
        [random.permutation(np.flatnonzero(labels == each))[:IMPORTANCE_ROWS_PER_CLASS] for each in np.unique(labels)]
    )
    whole, donors = rows[sample], rows[random.integers(len(rows), size=len(sample))]
    shuffled = [np.where(np.arange(rows.shape[1]) == column, donors, whole) for column in range(rows.shape[1])]
    risks = np.split(fitted.predict(np.vstack([whole, *shuffled])), rows.shape[1] + 1)
    areas = np.array([mean_auroc(labels[sample], part) for part in risks])
    return np.asarray(areas[0] - areas[1:])


def effect_curve(fitted: Fitted, rows: Floats, column: int, seed: int) -> dict[str, Any]:
    """The mean risk if everyone had each value of this column, and their own values of the others."""
    feature = fitted.features[column]
    known = rows[~np.isnan(rows[:, column]), column]
    levels, counts = np.unique(known, return_counts=True)
    if feature.categories:
        grid = np.sort(levels[np.argsort(-counts, kind="stable")[:EFFECT_CATEGORIES]])
    else:
        low, high = np.percentile(known, [1, 99])
        grid = levels if len(levels) <= EFFECT_POINTS else np.linspace(low, high, EFFECT_POINTS)
    sample = np.random.default_rng(seed).permutation(len(rows))[:EFFECT_ROWS]
    varied = np.tile(rows[sample], (len(grid), 1))
    varied[:, column] = np.repeat(grid, len(sample))
    return {
        "feature": feature.name,
        "measure": feature.measure,
        "values": grid.tolist(),
        "categories": [feature.categories[int(code)] for code in grid] if feature.categories else [],
        "risks": fitted.predict(varied)[:, -1].reshape(len(grid), -1).mean(axis=1).tolist(),
    }
