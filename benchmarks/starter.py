"""How well the NHANES starter ranks and calibrates, against its targets and its peers, for docs/models.md.

Every figure is out of fold and a mean over the fold seeds. None depends on the machine.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.report import figure
from mlops.ml import metrics, starters
from patients.clinical.questionnaires import ada_risk_test
from patients.tables.proposal import propose
from patients.tables.table import open_table
from patients.tables.values import batches
from predictions.scoring.model import Floats

STARTER = starters.STARTERS["nhanes"]
OKORO_INPUTS = ["hypertension", "glucose", "systolic", "diastolic", "age", "weight"]
METER_NOISE, NOISE_DRAWS = 0.07, 10  # one draw alone moves the AUROC by about 0.001
Splits = list[tuple[starters.Rows, starters.Rows]]


def out_of_fold(cohort: starters.Cohort, splits: Splits) -> Callable[[pd.DataFrame], Floats]:
    """Scores any variant of the cohort's inputs, each row by the model that was not trained on it."""
    fitted = [(starters.fit(STARTER, cohort, train).to_model(), test) for train, test in splits]

    def score(inputs: pd.DataFrame) -> Floats:
        risks = np.zeros(len(inputs))
        columns = {name: inputs[name].to_numpy() for name in STARTER.inputs}
        for model, test in fitted:
            risks[test] = model.score_columns({name: column[test] for name, column in columns.items()}).risk
        return risks

    return score


def okoro(measures: pd.DataFrame, labels: np.ndarray, splits: Splits) -> Floats:
    inputs, risks = measures[OKORO_INPUTS].to_numpy(), np.zeros(len(labels))
    for train, test in splits:
        steps = SimpleImputer(), StandardScaler(), SMOTE(random_state=42), LogisticRegression(max_iter=1000)
        risks[test] = make_pipeline(*steps).fit(inputs[train], labels[train]).predict_proba(inputs[test])[:, 1]
    return risks


def blank_sets() -> Iterator[tuple[str, ...]]:
    """Every set of inputs that a visit can lack and still be scored."""
    optional = [name for name in STARTER.inputs if name != "age"]
    for size in range(1, len(optional)):
        for blanks in combinations(optional, size):
            if not {"glucose", "bmi", "waist_to_height"} <= set(blanks):
                yield blanks


def one_seed(
    cohort: starters.Cohort, measures: pd.DataFrame, seed: int, most_blank_sets: int | None
) -> dict[str, float]:
    inputs, labels = cohort.inputs, cohort.labels
    splits, tested = starters.folds(labels, seed), inputs["glucose"].notna().to_numpy()
    score = out_of_fold(cohort, splits)

    def on_tested(risks: Floats) -> pd.Series:
        return pd.Series(starters.measure(labels[tested], risks[tested], STARTER.cutoffs))

    # Seed 0 drew the noise for training.
    draws = [starters.with_noise(inputs, METER_NOISE, 1 + seed * NOISE_DRAWS + draw) for draw in range(NOISE_DRAWS)]
    blocks = {
        "with glucose": on_tested(score(inputs)),
        "meter noise": sum(on_tested(score(noisy)) for noisy in draws) / NOISE_DRAWS,
        "no glucose": starters.measure(labels, score(inputs.assign(glucose=np.nan)), STARTER.cutoffs),
        "Okoro's logistic": on_tested(okoro(measures, labels, splits)),
    }
    figures = {(block, name): value for block, found in blocks.items() for name, value in found.items()}
    for blanks in islice(blank_sets(), most_blank_sets):
        blanked = score(inputs.assign(**dict.fromkeys(blanks, np.nan)))
        figures["blanks", ", ".join(blanks)] = metrics.expected_over_observed(labels, blanked)
    return figures


def print_targets(figures: pd.Series, ada_auroc: float) -> None:
    ratio, peer, blanks = "expected_over_observed", figures["Okoro's logistic"], figures["blanks"]
    with_glucose, without = figures["with glucose"], figures["no glucose"]
    rows = [
        ("AUROC, rows with glucose", with_glucose["auroc"], 0.932, 1, f"Okoro's logistic {peer['auroc']:.3f}"),
        ("Tests per case at 80% sensitivity", with_glucose["tests_per_case"], 1, 4.9, f"{peer['tests_per_case']:.2f}"),
        ("AUROC with 7% meter noise", figures["meter noise", "auroc"], 0.925, 1, ""),
        ("AUROC without glucose", without["auroc"], 0.804, 1, f"ADA risk test {ada_auroc:.3f}"),
        ("Cases in high, with glucose", with_glucose["cases_in_high"], 0.8, 1, ""),
        ("Cases in high or medium, with glucose", with_glucose["cases_in_high_or_medium"], 0.95, 1, ""),
        ("Cases in high, without", without["cases_in_high"], 0.8, 1, ""),
        ("Cases in high or medium, without", without["cases_in_high_or_medium"], 0.95, 1, ""),
        ("E/O, with glucose", with_glucose[ratio], 0.95, 1.05, f"Okoro's logistic {peer[ratio]:.1f}"),
        ("E/O, without", without[ratio], 0.95, 1.05, ""),
        (f"Lowest E/O of {len(blanks)} sets of blanks", blanks.min(), 0.85, 1.15, blanks.idxmin()),
        ("Highest E/O of those sets", blanks.max(), 0.85, 1.15, blanks.idxmax()),
    ]
    for name, value, lowest, highest, note in rows:
        measured = f"{value:.4f} ({note})" if note else f"{value:.4f}"
        figure(name, measured, f"{lowest} to {highest}", lowest <= value <= highest)
    figure("E/O with meter noise", f"{figures['meter noise', ratio]:.3f}")
    figure("Cases in high or medium with meter noise", f"{figures['meter noise', 'cases_in_high_or_medium']:.3f}")


def print_cycles(cohort: starters.Cohort, cycles: np.ndarray) -> None:
    splits = [(np.flatnonzero(cycles != cycle), np.flatnonzero(cycles == cycle)) for cycle in np.unique(cycles)]
    score, labels = out_of_fold(cohort, splits), cohort.labels
    with_glucose, without = score(cohort.inputs), score(cohort.inputs.assign(glucose=np.nan))
    tested = cohort.inputs["glucose"].notna().to_numpy()
    for cycle in np.unique(cycles):
        rows = cycles == cycle
        shown = [
            f"{name} {metrics.auroc(labels[kept], risks[kept]):.3f}, "
            f"{metrics.expected_over_observed(labels[kept], risks[kept]):.2f}"
            for name, risks, kept in (("with glucose", with_glucose, rows & tested), ("without", without, rows))
        ]
        figure(f"AUROC and E/O in {cycle}, trained on the other cycles", "; ".join(shown))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one fold seed, and a few sets of blanks")
    seeds, most_blank_sets = (starters.FOLD_SEEDS[:1], 10) if parser.parse_args().quick else (starters.FOLD_SEEDS, None)
    file = Path(os.environ["DIASCREEN_TEST_DATA"], "nhanes.csv")
    frames, table = starters.read_table(file), open_table(file)
    cohort = starters.cohort_of(STARTER, frames)
    visits = [batch.observations(place) for batch in batches(table, propose(table)) for place in range(len(batch))]
    points = np.array([ada.points if (ada := ada_risk_test(visit)) else np.nan for visit in visits])
    answered = ~np.isnan(points)
    runs = [pd.Series(one_seed(cohort, frames.measures, seed, most_blank_sets)) for seed in seeds]
    print_targets(sum(runs) / len(runs), metrics.auroc(cohort.labels[answered], points[answered]))
    print_cycles(cohort, frames.plain["cycle"].to_numpy(str))


if __name__ == "__main__":
    main()
