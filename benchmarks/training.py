"""The default recipe against FLAML with a 60-second budget, one core each.

Both get the columns that `diascreen train` keeps and the same four fifths of the rows, and are judged on the other
fifth. Repeated rows stay on one side. Our time runs from those rows in memory to the model that is served, with its
cut-offs; FLAML's is its `fit`. The interval is a paired bootstrap of the held-out rows. The whole command adds
starting Python, reading the file, the leakage checks, five more fits for cross-validation, and the report.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from flaml import AutoML
from threadpoolctl import threadpool_limits

from benchmarks.report import figure
from mlops.ml.data import Feature, matrix
from mlops.ml.fitting import fit
from mlops.ml.folds import FOLDS, assign_folds
from mlops.ml.metrics import auroc
from mlops.ml.reading import read_dataset
from mlops.ml.recipes.studies import DEFAULT
from mlops.ml.served import as_model
from mlops.ml.training import prepare
from patients.tables.proposal import propose
from patients.tables.table import open_table

TABLES = {
    "NHANES": ("nhanes.csv", "diabetes", "1"),
    "DiaBD": ("diabd.csv", "diabetic", "Yes"),
    "BRFSS": ("brfss.csv.gz", "Diabetes_012", "2"),
}
BUDGET, TIME_SHARE, AUROC_MARGIN = 60, 20, 0.004
DRAWS = 500
FEW_CASES = 500  # a fifth of fewer says too little about a margin of 0.004, so each fifth is held out in turn


@dataclass
class People:
    features: list[Feature]
    rows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def held_out(self, split):
        """Each run of five splits holds every row out once."""
        seed, fold = divmod(split, FOLDS)
        return assign_folds(self.labels, self.groups, FOLDS, seed) == fold


def read_people(file, label, positive):
    table = open_table(file)
    dataset = read_dataset(table, propose(table), label, positive)
    checked = prepare(dataset)
    features = [column.feature for column in checked.columns]
    return People(features, matrix(checked.columns), dataset.labels, checked.groups)


def by_default_recipe(people, test):
    """The held-out risks, and the seconds that the fit took."""
    rows, labels, groups = people.rows[~test], people.labels[~test], people.groups[~test]
    started = time.perf_counter()
    fitted = fit(DEFAULT, people.features, rows, labels, groups, seed=0)
    as_model(fitted, rows, card={})
    seconds = time.perf_counter() - started
    return fitted.predict(people.rows[test])[:, 1], seconds


def by_flaml(people, test, budget):
    table = pd.DataFrame(people.rows).add_prefix("x")
    for name, feature in zip(table.columns, people.features, strict=True):
        if len(feature.categories) > 2:
            table[name] = table[name].fillna(-1).astype(int).astype(str).astype("category")
    search = AutoML(task="classification", metric="roc_auc", time_budget=budget, n_jobs=1, seed=0, verbose=0)
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        search.fit(table[~test], people.labels[~test], mlflow_logging=False)
    seconds = time.perf_counter() - started
    return search.predict_proba(table[test])[:, 1], seconds


def difference_interval(labels, ours, theirs, draws):
    """`ours` and `theirs` hold a row of risks for each split, with NaN where a person was not held out."""
    random, people = np.random.default_rng(0), np.flatnonzero(~np.isnan(ours).all(axis=0))
    drawn = (random.choice(people, len(people)) for _ in range(draws))
    gaps = [mean_auroc(labels[rows], ours[:, rows]) - mean_auroc(labels[rows], theirs[:, rows]) for rows in drawn]
    return np.percentile(gaps, [2.5, 97.5])


def mean_auroc(labels, splits):
    return np.mean([auroc(labels[~np.isnan(risks)], risks[~np.isnan(risks)]) for risks in splits])


def compare(name, people, splits, budget, draws):
    ours, theirs = np.full((2, splits, len(people.labels)), np.nan)
    our_seconds, their_seconds = np.zeros((2, splits))
    for split in range(splits):
        test = people.held_out(split)
        ours[split, test], our_seconds[split] = by_default_recipe(people, test)
        theirs[split, test], their_seconds[split] = by_flaml(people, test, budget)
    our_area, their_area = mean_auroc(people.labels, ours), mean_auroc(people.labels, theirs)
    low, high = difference_interval(people.labels, ours, theirs, draws)
    figure(
        f"{name}: held-out AUROC, mean of {splits} split{'s' * (splits > 1)}",
        f"{our_area:.4f}; FLAML {their_area:.4f}; difference {our_area - their_area:+.4f} ({low:+.4f} to {high:+.4f})",
        f"-{AUROC_MARGIN} or better",
        our_area - their_area >= -AUROC_MARGIN,
    )
    figure(
        f"{name}: one fit on {(~test).sum():,} rows",
        f"{our_seconds.mean():.2f} s, 1/{budget / our_seconds.mean():.0f} of FLAML's {budget} s "
        f"(it took {their_seconds.mean():.0f} s)",
        f"1/{TIME_SHARE}",
        our_seconds.mean() <= budget / TIME_SHARE,
    )


def time_command(name, file, label, positive):
    command = [sys.executable, "-m", "clinic", "train", file, "--label", label, "--positive", positive, "--json"]
    started = time.perf_counter()
    report = json.loads(subprocess.check_output(command))
    seconds = time.perf_counter() - started
    figure(
        f"{name}: the whole `diascreen train` on {report['rows']:,} rows",
        f"{seconds:.1f} s; AUROC {report['auroc']:.4f} out of fold",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, help="each takes a minute for each table")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--quick", action="store_true", help="DiaBD alone, and 5 seconds for FLAML")
    arguments = parser.parse_args()
    names, budget, draws = (["DiaBD"], 5, 50) if arguments.quick else (arguments.tables, BUDGET, DRAWS)
    for name in names:
        file, label, positive = TABLES[name]
        file = Path(os.environ["DIASCREEN_TEST_DATA"], file)
        people = read_people(file, label, positive)
        splits = arguments.splits or (FOLDS if people.labels.sum() < FEW_CASES and not arguments.quick else 1)
        with threadpool_limits(1):
            compare(name, people, splits, budget, draws)
        time_command(name, file, label, positive)


if __name__ == "__main__":
    main()
