"""The long tasks of the lab's pages, each made to run in a child process: plain data in, plain data out."""

from typing import Any

import numpy as np

from clinic.serialization import serialize_dataclass
from mlops.ml import leakage, pickling, training, validation
from mlops.ml.data import Action, Cause, Dataset, matrix
from mlops.ml.profile import build_profile
from mlops.ml.reading import read_dataset
from mlops.ml.recipes.recipe import Recipe
from mlops.ml.report import Report
from mlops.ml.served import trained_model
from mlops.ml.stored import Source, StoredFit
from mlops.ml.training import Progress
from patients.clinical.text import gettext as _
from patients.tables.layout import Layout
from patients.tables.table import open_table
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.model import Card, Cutoffs


def read(source: Source, progress: Progress = lambda share, step: None) -> Dataset:
    progress(0.01, _("Reading the table"))
    table = open_table(source.content, sheet=source.sheet or None)
    return read_dataset(table, Layout.from_json(source.layout), source.label, source.positive, source.uploaded)


def profile(progress: Progress, source: Source) -> dict[str, Any]:
    dataset = read(source, progress)
    progress(0.5, _("Checking for leaks"))
    checked = training.prepare(dataset)
    left_out = {finding.column: finding for finding in checked.findings if finding.action == Action.LEFT_OUT}
    identifying = {name for name, finding in left_out.items() if finding.cause in (Cause.IDENTIFIER, Cause.DATE)}
    progress(0.8, _("Describing the columns"))
    return {
        **build_profile(dataset, identifying),
        "findings": [serialize_dataclass(finding) for finding in checked.findings],
        "predictors": [serialize_dataclass(column.feature) for column in checked.columns],
        "can_put_back": [
            c.name for c in dataset.columns if c.name in left_out and leakage.can_put_back(c, left_out[c.name])
        ],
    }


def train(
    progress: Progress, source: Source, recipe: Recipe, choices: dict[str, Any], name: str, source_name: str
) -> tuple[Report, StoredFit, np.ndarray]:
    """The report, the final fit, and each row's outcome, held-out risk and group."""
    dataset = read(source, progress)
    done = training.train(dataset, recipe, progress=progress, **choices)
    stored = pickling.store(done.fitted, recipe, done.report["seed"], matrix(done.checked.columns))
    if not stored.pickled:
        done.report["blockers"].append(_("The fitted model is too large to store and serve."))
    if not done.report["blockers"]:
        model = trained_model(done, dataset, name=name, source=source_name)
        stored.facts.update(card=model.card, additive=model.to_json() if isinstance(model, AdditiveModel) else None)
    return done.report, stored, np.array([dataset.cases, done.held_out.risks[:, -1], done.checked.groups], np.float32)


def refit(progress: Progress, source: Source, stored: StoredFit) -> StoredFit:
    return pickling.refit(stored, read(source, progress))


def validate_version(
    progress: Progress, source: Source, model: AdditiveModel | StoredFit, cutoffs: Cutoffs, card: Card
) -> Report:
    dataset = read(source, progress)
    progress(0.4, _("Scoring the rows"))
    served = pickling.load_model(model, cutoffs, card) if isinstance(model, StoredFit) else model
    return validation.validate_version(served, dataset)


def validate_run(progress: Progress, source: Source, stored: StoredFit, classes: list[str]) -> Report:
    dataset = read(source, progress)
    progress(0.4, _("Scoring the rows"))
    return validation.validate_fitted(pickling.load(stored), classes, dataset)
