"""What needs the learning libraries. Run in a child process, so that a worker never keeps them."""

import pandas as pd

from mlops.ml import pickling
from mlops.ml.additive import AdditiveClassifier
from mlops.ml.metrics import Floats
from mlops.ml.monitoring.cohort import Cohort
from mlops.ml.monitoring.weights import trimmed
from mlops.ml.stored import StoredFit
from mlops.ml.training import Progress
from patients.clinical.text import gettext as _
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.model import Columns, Cutoffs


def refit(progress: Progress, cohort: Cohort, inputs: list[str], seed: int) -> AdditiveModel:
    progress(0.4, _("Fitting"))
    tested = cohort.tested
    labels, weight = cohort.outcome[tested].astype(int), trimmed(cohort)[tested]
    table = pd.DataFrame({name: cohort.inputs[name][tested] for name in inputs})
    return AdditiveClassifier(seed).fit(table, labels, weight / weight[labels == 1].mean()).to_model()


def risks(progress: Progress, stored: StoredFit, columns: Columns) -> Floats:
    progress(0.5, _("Scoring the rows"))
    return pickling.load_model(stored, Cutoffs(), {}).score_columns(columns).risk
