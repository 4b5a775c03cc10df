"""What a table holds, before any model: balance, gaps, distributions by outcome, correlations and rankings."""

from typing import Any

import numpy as np
import pandas as pd

from clinic.serialization import serialize_dataclass
from mlops.ml.data import Column, Dataset
from mlops.ml.identifiers import FEW_VALUES
from mlops.ml.ranking import association

BINS, SHOWN_CATEGORIES, CORRELATED_COLUMNS = 20, 8, 16


def build_profile(dataset: Dataset, identifying: set[str]) -> dict[str, Any]:
    """No value of an `identifying` column is included."""
    columns = [_describe(column, dataset, column.name in identifying) for column in dataset.columns]
    strongest = sorted((c for c in columns if c["association"]), key=lambda c: -c["association"]["strength"])
    ordered = {c.name: c.values for c in dataset.columns if len(c.feature.categories) <= 2}
    names = [column["name"] for column in strongest if column["name"] in ordered][:CORRELATED_COLUMNS]
    correlations = pd.DataFrame({**{name: ordered[name] for name in names}, dataset.label: dataset.cases}).corr()
    return {
        "rows": len(dataset.labels),
        "label": dataset.label,
        "classes": list(dataset.classes),
        "class_sizes": np.bincount(dataset.labels).tolist(),
        "columns": columns,
        "correlations": {"names": [*names, dataset.label], "rows": correlations.fillna(0).round(2).to_numpy().tolist()},
    }


def _describe(column: Column, dataset: Dataset, is_identifying: bool) -> dict[str, Any]:
    values, labels = column.values[column.known], dataset.labels[column.known]
    levels = np.unique(values)
    is_category = bool(column.feature.categories) or len(levels) <= 2
    made_blank = {"impossible": column.impossible, "zeros": column.zeros, "unreadable": column.unreadable}
    described: dict[str, Any] = {
        "name": column.name,
        "measure": column.feature.measure,
        "is_category": is_category,
        "missing": int((~column.known).sum()) - sum(made_blank.values()),
        **made_blank,
        "association": None,
    }
    if is_identifying or len(levels) < 2:
        return described
    described["association"] = serialize_dataclass(association(values, labels, is_category=is_category))
    by_class = [values[labels == position] for position in range(len(dataset.classes))]
    if is_category or len(levels) <= FEW_VALUES // 2:
        commonest = np.sort(pd.Series(values).value_counts().index[:SHOWN_CATEGORIES])
        names = [
            column.feature.categories[int(code)] if column.feature.categories else f"{code:g}" for code in commonest
        ]
        shares = [[float((part == code).sum() / max(len(part), 1)) for code in commonest] for part in by_class]
        return {**described, "categories": names, "shares": shares}
    low, high = np.percentile(values, [0.5, 99.5], method="nearest")
    low, high = (low, high) if low < high else levels[[0, -1]]
    step = (high - low) / BINS
    if (levels % 1 == 0).all():  # bins that split whole numbers unevenly would draw a saw
        step, low = np.ceil(step), low - 0.5
    edges = low + step * np.arange(np.ceil((high - low) / step - 1e-9) + 1)
    return {
        **described,
        "centres": (edges[:-1] + step / 2).tolist(),
        "shares": [(np.histogram(part.clip(low, high), edges)[0] / max(len(part), 1)).tolist() for part in by_class],
        "quartiles": [np.percentile(part, [25, 50, 75]).tolist() if len(part) else None for part in by_class],
    }
