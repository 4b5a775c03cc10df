"""The five studies rerun: as published, under a protocol that comes near that, and without leaks.

The leaky protocols are inferred from the published numbers; the authors do not state them. They exist only here, and
give nothing but a figure.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from threadpoolctl import threadpool_limits

from mlops.ml import metrics
from mlops.ml.data import Cause, Dataset, Feature, Integers, matrix
from mlops.ml.evaluation import call_classes, cross_validate
from mlops.ml.fitting import fit, mean_auroc
from mlops.ml.folds import FOLDS, assign_folds
from mlops.ml.metrics import Floats
from mlops.ml.pipeline import build_estimator, build_pipeline
from mlops.ml.reading import read_dataset
from mlops.ml.recipes.recipe import Recipe
from mlops.ml.recipes.studies import RECIPES
from mlops.ml.steps import draw_from_mixtures
from mlops.ml.training import prepare
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from patients.tables.proposal import propose
from patients.tables.table import open_table

SEED = 42
Figures = dict[str, float]
Protocol = Callable[[Recipe, list[Feature], Floats, Integers], Figures]

LABELS = {
    "diabd": "diabetic",
    "pima": "Outcome",
    "austin": "Diabetes Status (Yes/No)",
    "tigga": "Diabetic",
    "iraq": "CLASS",
    "brfss": "Diabetes_012",
}


def _figures(labels: Integers, risks: Floats, calls: Integers) -> Figures:
    figures = {"accuracy": float(np.mean(calls == labels)), "auroc": mean_auroc(labels, risks)}
    if risks.shape[1] > 2:
        return figures
    counts = metrics.confusion(labels, calls)
    return {**figures, "recall": counts.recall, "precision": counts.precision}


def _plain_split(recipe: Recipe, features: list[Feature], rows: Floats, labels: Integers) -> Figures:
    train, test = train_test_split(np.arange(len(labels)), test_size=0.2, stratify=labels, random_state=SEED)
    fitted = fit(recipe, features, rows[train], labels[train], train, SEED)
    risks = fitted.predict(rows[test])
    return _figures(labels[test], risks, call_classes(fitted, risks))


def _prepared_whole(recipe: Recipe, features: list[Feature], rows: Floats, labels: Integers) -> Floats:
    steps = build_pipeline(replace(recipe, sampler="none"), features, SEED)[:-1]
    return np.asarray(steps.fit_transform(rows, labels))


def _oversample_then_split(recipe: Recipe, features: list[Feature], rows: Floats, labels: Integers) -> Figures:
    rows, labels = RandomOverSampler(random_state=SEED).fit_resample(
        _prepared_whole(recipe, features, rows, labels), labels
    )
    folds = StratifiedKFold(10, shuffle=True, random_state=SEED)
    risks = cross_val_predict(build_estimator(recipe, SEED), rows, labels, cv=folds, method="predict_proba")
    return _figures(labels, risks, risks.argmax(axis=1))


def _always_no(recipe: Recipe, features: list[Feature], rows: Floats, labels: Integers) -> Figures:
    return {"accuracy": float(np.mean(labels == 0))}


def _test_on_generated(recipe: Recipe, features: list[Feature], rows: Floats, labels: Integers) -> Figures:
    rows = _prepared_whole(replace(recipe, outliers="cap"), features, rows, labels)
    # A fifth of this many rows is the 3,775 that the study tested on.
    rows, labels = draw_from_mixtures(rows, labels, seed=SEED, count=3775 * 5 // 2, components=50)
    train, test = train_test_split(np.arange(len(labels)), test_size=3775, random_state=SEED)
    network = build_estimator(recipe, SEED).set_params(hidden_layer_sizes=(8, 64, 64), alpha=1e-4)
    risks = network.fit(rows[train], labels[train]).predict_proba(rows[test])
    return _figures(labels[test], risks, risks.argmax(axis=1))


def _score_training_rows(recipe: Recipe, features: list[Feature], rows: Floats, labels: Integers) -> Figures:
    rows, _rest, labels, _rest = train_test_split(rows, labels, train_size=512, random_state=SEED)
    best = {"max_depth": 26, "learning_rate": 0.3, "n_estimators": 1000, "subsample": 0.4}
    risks = build_pipeline(replace(recipe, parameters=best), features, SEED).fit(rows, labels).predict_proba(rows)
    return _figures(labels, risks, risks.argmax(axis=1))


_PROTOCOLS: dict[Protocol, str] = {
    _plain_split: gettext_noop("80/20 split, no leak"),
    _oversample_then_split: gettext_noop("oversample, then split, with no leakage checks"),
    _always_no: gettext_noop("always answer “no diabetes”"),
    _test_on_generated: gettext_noop("test a wider network on generated rows"),
    _score_training_rows: gettext_noop("score the 512 training rows"),
}
_EXPERIMENTS: tuple[tuple[str, str, Figures, Protocol], ...] = (
    ("okoro-logistic", "diabd", {"accuracy": 0.81, "recall": 0.66, "precision": 0.21}, _plain_split),
    ("okoro-forest", "diabd", {"accuracy": 0.88, "recall": 0.44, "precision": 0.25}, _plain_split),
    ("reliable-forest", "pima", {"accuracy": 0.855, "auroc": 0.93}, _oversample_then_split),
    ("reliable-forest", "austin", {"accuracy": 0.985}, _oversample_then_split),
    ("reliable-xgboost", "tigga", {"accuracy": 0.993}, _oversample_then_split),
    ("reliable-cart", "iraq", {"accuracy": 1.0}, _oversample_then_split),
    ("thanuja-logistic", "brfss", {"accuracy": 0.839}, _always_no),
    ("pm-genai-full", "pima", {"accuracy": 0.97}, _test_on_generated),
    ("olorunfemi-xgboost", "pima", {"accuracy": 1.0}, _score_training_rows),
)


@dataclass(frozen=True)
class Reproduced:
    recipe: str
    table: str
    published: Figures
    protocol: str
    near: Figures  # this and `leak_free` are empty if the folder lacks the table
    leak_free: Figures


def find_table(folder: Path, name: str) -> Path | None:
    return next((path for end in (".csv", ".csv.gz", ".xlsx") if (path := folder / f"{name}{end}").is_file()), None)


def reproduce(folder: Path) -> Iterator[Reproduced]:
    for name, table_name, published, protocol in _EXPERIMENTS:
        near, leak_free = {}, {}
        if path := find_table(folder, table_name):
            table = open_table(path)
            dataset = read_dataset(table, propose(table), LABELS[table_name])
            with threadpool_limits(1), warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                near, leak_free = _as_published(protocol, RECIPES[name], dataset), _leak_free(RECIPES[name], dataset)
        yield Reproduced(name, table_name, published, _(_PROTOCOLS[protocol]), near, leak_free)


def _as_published(protocol: Protocol, recipe: Recipe, dataset: Dataset) -> Figures:
    identifiers = {finding.column for finding in prepare(dataset).findings if finding.cause == Cause.IDENTIFIER}
    columns = tuple(column for column in dataset.columns if column.name not in identifiers)
    return protocol(recipe, [column.feature for column in columns], matrix(columns), dataset.labels)


def _leak_free(recipe: Recipe, dataset: Dataset) -> Figures:
    """What `diascreen train --seed 42` reports."""
    checked = prepare(dataset)
    features, folds = [c.feature for c in checked.columns], assign_folds(dataset.labels, checked.groups, FOLDS, SEED)
    held_out = cross_validate(recipe, features, matrix(checked.columns), dataset.labels, checked.groups, folds, SEED)
    return _figures(dataset.labels, held_out.risks, held_out.calls)
