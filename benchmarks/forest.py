"""The peer for scoring: the random forest of Okoro et al., refitted on DiaBD as their study describes.

Six inputs, 80% of the rows, scaling, SMOTE and seed 42. Cross-validated AUROC picks the number of trees and their
depth, from the same choices as the `okoro-forest` recipe has.
"""

import os
from pathlib import Path

import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlops.ml.recipes.recipe import SEARCH_SPACES

INPUTS = ["hypertensive", "glucose", "systolic_bp", "diastolic_bp", "age", "weight"]  # 0 or 1, mmol/L, mmHg, years, kg
SEED = 42


def okoro_forest():
    """A fitted scikit-learn pipeline. Its `predict_proba` takes a frame of INPUTS, as floats."""
    people = pd.read_csv(Path(os.environ["DIASCREEN_TEST_DATA"], "diabd.csv"))
    rows, cases = people[INPUTS].astype(float), people["diabetic"] == "Yes"
    rows, _, cases, _ = train_test_split(rows, cases, test_size=0.2, stratify=cases, random_state=SEED)
    steps = [
        ("scaler", StandardScaler()),
        ("smote", SMOTE(random_state=SEED)),
        ("forest", RandomForestClassifier(random_state=SEED)),
    ]
    choices = {f"forest__{name}": values for name, values in SEARCH_SPACES["forest"].items()}
    best = GridSearchCV(Pipeline(steps), choices, scoring="roc_auc", cv=3).fit(rows, cases).best_estimator_
    return make_pipeline(best["scaler"], best["forest"])  # SMOTE has no part in scoring
