"""Builds the starter models, with cards whose every figure is measured out of fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold

from mlops.ml import intervals, metrics
from mlops.ml.additive import AdditiveClassifier
from mlops.ml.additive.estimator import WITH_GLUCOSE, WITHOUT_GLUCOSE
from patients.clinical.parsing import NO, YES
from patients.tables.frames import Frames, read_frames
from patients.tables.limits import TableError
from patients.tables.proposal import propose
from patients.tables.table import open_table
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.inputs import column_inputs, label
from predictions.scoring.model import Card, Cutoffs, Floats

FOLDS, FOLD_SEEDS = 5, (0, 1, 2)
AGE_BANDS = {"18-39": (18, 40), "40-49": (40, 50), "50-59": (50, 60), "60-69": (60, 70), "70+": (70, np.inf)}
FEWEST_CASES = 100
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Starter:
    label: str  # the outcome's column
    inputs: tuple[str, ...]
    cutoffs: Cutoffs
    card: Card
    race: str | None = None  # a column that is reported on, and is never an input
    training_noise: float = 0  # relative spread added to glucose for training


@dataclass(frozen=True)
class Cohort:
    inputs: pd.DataFrame
    labels: NDArray[np.int64]
    race: NDArray[np.str_] | None = None


_NOT_VALIDATED = "It has not been validated at this clinic."
_NOT_A_DIAGNOSIS = "A score is a reason to test, never a diagnosis. It does not apply to children or in pregnancy."
STARTERS = {
    "nhanes": Starter(
        label="diabetes",
        race="race_ethnicity",
        # Fitted on laboratory glucose as it is, the model overstates the risk from a meter. This suits both.
        training_noise=0.05,
        inputs=(
            *("age", "sex", "bmi", "waist_to_height", "systolic", "diastolic", "pulse"),
            *("family_diabetes", "hypertension", "physically_active", "glucose", "fasting"),
        ),
        cutoffs=Cutoffs(medium=0.01, high=0.03),
        card={
            "name": "NHANES starter",
            "outcome": "undiagnosed diabetes (HbA1c 6.5% or more)",
            "population": "US adults aged 20 or more with no known diabetes, 2005-2016",
            "credit": "US CDC/NCHS, National Health and Nutrition Examination Survey (NHANES), 2005-2016",
            "limits": [
                _NOT_VALIDATED,
                _NOT_A_DIAGNOSIS,
                "It learnt from people in the United States. Where diabetes is commoner, or starts at a lower weight, "
                "it will understate the risk.",
                "Race is not an input, and the model is not equally right for all: it understates the risk of Black "
                "participants and of the “other” group, which includes Asian participants, and overstates that of "
                "white participants.",
                "Without a glucose it finds only about half of the cases under 40, and ranks people over 70 poorly.",
                "Its outcome is one HbA1c result, which misses many people whose fasting glucose is in the diabetes "
                "range. The flag rules cover them.",
                "Its glucose was measured in a laboratory. A finger-prick meter is less exact.",
                "A glucose taken after a 75 g drink is scored as one taken after food, which errs towards testing.",
            ],
        },
    ),
    "diabd": Starter(
        label="diabetic",
        # Height ranks these rows a little better, but "tall raises the risk" is no reason to give a doctor.
        inputs=(
            *("age", "sex", "weight", "bmi", "systolic", "diastolic", "pulse"),
            *("family_diabetes", "hypertension", "cardiovascular_disease", "glucose"),
        ),
        cutoffs=Cutoffs(medium=0.015, high=0.04),
        card={
            "name": "DiaBD starter",
            "outcome": "diabetes as recorded in the DiaBD data set (probably diabetes that was already known)",
            "population": "adults in Bangladesh",
            "credit": "Prama et al. 2025, DiaBD, doi:10.17632/m8cgwxs9s6.2",
            "limits": [
                _NOT_VALIDATED,
                _NOT_A_DIAGNOSIS,
                "Its label does not look like a laboratory test: most people at 11.1 mmol/L or more are recorded as "
                "not having diabetes. It therefore understates the chance of undiagnosed diabetes at a high glucose.",
                "It does not know whether a glucose was taken fasting, and it does not use the waist.",
            ],
        },
    ),
}


def read_table(file: Path) -> Frames:
    table = open_table(file)
    layout = propose(table)
    layout.require_settled()
    return read_frames(table, layout)


def cohort_of(starter: Starter, frames: Frames) -> Cohort:
    """Impossible values are blanks, and rows without an outcome are left out."""
    plain = {str(name).casefold(): column for name, column in frames.plain.items()}
    if absent := [column for column in (starter.label, starter.race) if column and column not in plain]:
        raise TableError(f"The table has no column called “{absent[0]}”.")
    values = {str(key): column.to_numpy() for key, column in frames.measures.items()}
    inputs = pd.DataFrame(column_inputs(values, starter.inputs, len(frames.measures)))
    if blank := [label(name) for name in starter.inputs if inputs[name].isna().all()]:
        raise TableError(f"The table has no values for: {', '.join(blank)}.")
    known = plain[starter.label].notna().to_numpy()
    answers = plain[starter.label][known].astype(str).str.casefold()
    if len(unclear := answers[~answers.isin(YES | NO)]):
        raise TableError(f"Column “{starter.label}” must hold yes or no, not “{unclear.iloc[0]}”.")
    labels = np.asarray(answers.isin(YES), np.int64)
    if min(labels.sum(), len(labels) - labels.sum()) < FEWEST_CASES:
        raise TableError(f"A starter needs at least {FEWEST_CASES} people with the outcome and as many without.")
    race = plain[starter.race][known].fillna("unknown").to_numpy(str) if starter.race else None
    return Cohort(inputs[known], labels, race)


def with_noise(inputs: pd.DataFrame, spread: float, seed: int) -> pd.DataFrame:
    """Glucose as a less exact device would have read it."""
    return inputs.assign(glucose=inputs["glucose"] * np.random.default_rng(seed).normal(1, spread, len(inputs)))


def fit(starter: Starter, cohort: Cohort, rows: Rows | slice) -> AdditiveClassifier:
    inputs, labels = cohort.inputs.iloc[rows], cohort.labels[rows]
    if not starter.training_noise:
        return AdditiveClassifier().fit(inputs, labels)
    # Each person twice at half weight, with opposite errors, so that the luck of the draw mostly cancels.
    noisy = with_noise(inputs, starter.training_noise, seed=0)
    both = pd.concat([noisy, inputs.assign(glucose=2 * inputs["glucose"] - noisy["glucose"])])
    return AdditiveClassifier().fit(both, np.tile(labels, 2), sample_weight=np.full(len(both), 0.5))


def build(starter: Starter, cohort: Cohort) -> AdditiveModel:
    """Fitted on every row. The same rows always give the same model."""
    runs = [_out_of_fold(starter, cohort, seed) for seed in FOLD_SEEDS]
    served = {
        WITH_GLUCOSE: cohort.inputs["glucose"].notna().to_numpy(),
        WITHOUT_GLUCOSE: np.ones(len(cohort.labels), bool),
    }

    def figures(submodel: str, rows: Mask) -> dict[str, Any]:
        labels = cohort.labels[rows]
        each = pd.DataFrame([measure(labels, run[submodel][rows], starter.cutoffs) for run in runs]).mean()
        means = {str(name): None if np.isnan(mean) else round(mean, 4) for name, mean in each.items()}
        return {"n": len(labels), "cases": int(labels.sum()), **means}

    card = starter.card | {
        "rows": len(cohort.labels),
        "cases": int(cohort.labels.sum()),
        "validation": f"Stratified {FOLDS}-fold cross-validation, mean of {len(FOLD_SEEDS)} fold seeds",
        "metrics": {submodel: figures(submodel, rows) for submodel, rows in served.items()},
        "subgroups": [
            {"submodel": submodel, "by": by, "group": group, **figures(submodel, rows & members)}
            for submodel, rows in served.items()
            for by, group, members in _subgroups(cohort)
            if (rows & members).any()
        ],
    }
    return fit(starter, cohort, slice(None)).to_model(starter.cutoffs, card)


def measure(labels: NDArray[np.int64], risks: Floats, cutoffs: Cutoffs) -> dict[str, float]:
    area = intervals.auroc(labels, risks)
    high = metrics.confusion(labels, risks >= cutoffs.high)
    return {
        "auroc": area.value if area else np.nan,
        "auroc_low": area.low if area else np.nan,
        "auroc_high": area.high if area else np.nan,
        "expected_over_observed": metrics.expected_over_observed(labels, risks),
        "calibration_slope": metrics.calibration_slope(labels, risks),
        "brier": metrics.brier(labels, risks),
        "tests_per_case": metrics.tests_per_case(labels, risks),
        "people_in_high": high.flagged / len(labels),
        "cases_in_high": high.recall,
        "cases_in_high_or_medium": metrics.confusion(labels, risks >= cutoffs.medium).recall,
    }


def folds(labels: NDArray[np.int64], seed: int) -> list[tuple[Rows, Rows]]:
    return list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(labels, labels))


def _out_of_fold(starter: Starter, cohort: Cohort, seed: int) -> dict[str, Floats]:
    """Everyone's risk as recorded, and again with the glucose withheld."""
    risks = {name: np.zeros(len(cohort.labels)) for name in (WITH_GLUCOSE, WITHOUT_GLUCOSE)}
    for train, test in folds(cohort.labels, seed):
        fitted = fit(starter, cohort, train)
        held_out = cohort.inputs.iloc[test]
        risks[WITH_GLUCOSE][test] = fitted.predict_proba(held_out)[:, 1]
        risks[WITHOUT_GLUCOSE][test] = fitted.predict_proba(held_out.assign(glucose=np.nan))[:, 1]
    return risks


def _subgroups(cohort: Cohort) -> Iterator[tuple[str, str, Mask]]:
    sex, age = cohort.inputs["sex"].to_numpy(), cohort.inputs["age"].to_numpy()
    yield "sex", "female", sex == 0
    yield "sex", "male", sex == 1
    for band, (youngest, too_old) in AGE_BANDS.items():
        yield "age", band, (age >= youngest) & (age < too_old)
    if cohort.race is not None:
        for group in np.unique(cohort.race):
            yield "race", str(group).replace("_", " "), cohort.race == group
