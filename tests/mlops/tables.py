"""Made-up screening tables for the lab's tests."""

import numpy as np
import pandas as pd

from mlops.ml.reading import read_dataset
from patients.tables.proposal import propose
from patients.tables.table import open_table


def screened(rows=400, seed=0, glucose_effect=2.0):
    random = np.random.default_rng(seed)
    age, bmi, glucose = random.normal(size=(3, rows))
    family = random.random(rows) < 0.3
    log_odds = -2 + glucose_effect * glucose + 0.5 * bmi + 0.5 * age + 0.6 * family
    return pd.DataFrame(
        {
            "age": (48 + 12 * age).clip(19, 90).round().astype(int),
            "sex": random.choice(["F", "M"], rows),
            "bmi": (27 + 4 * bmi).clip(15, 50).round(1),
            "glucose_mg_dl": (110 * np.exp(0.2 * glucose)).round().astype(int),
            "family_diabetes": np.where(family, "Yes", "No"),
            "diabetes": np.where(random.logistic(size=rows) < log_odds, "Yes", "No"),
        }
    )


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def as_dataset(frame, label="diabetes", positive=""):
    table = open_table(as_csv(frame))
    return read_dataset(table, propose(table), label, positive)
