"""Store a fit with joblib, and make it again when the libraries have changed.

Loading a pickle runs code, so callers pass only what they have checked to be their own.
"""

import io
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from clinic.serialization import deserialize_dataclass, serialize_dataclass
from mlops.ml.data import CannotTrain, Dataset, Feature, matrix
from mlops.ml.fitting import Calibration, Fitted, fit_pipeline
from mlops.ml.metrics import Floats
from mlops.ml.recipes.recipe import Recipe
from mlops.ml.served import PipelineModel, stand_ins
from mlops.ml.stored import StoredFit, library_versions
from mlops.ml.training import derived_columns
from patients.clinical.text import gettext as _
from predictions.scoring.model import Card, Cutoffs

LARGEST_PICKLE = 50 * 1024 * 1024
TOLERANCE = 0.005  # of risk


def store(fitted: Fitted, recipe: Recipe, seed: int, rows: Floats) -> StoredFit:
    people = stand_ins(rows)
    facts = {
        "features": [serialize_dataclass(feature) for feature in fitted.features],
        "recipe": serialize_dataclass(replace(recipe, parameters={**recipe.parameters, **fitted.tuned})),
        "seed": seed,
        "calibrations": [serialize_dataclass(calibration) for calibration in fitted.calibrations],
        "threshold": fitted.threshold,
        "cutoffs": serialize_dataclass(fitted.cutoffs),
        "stand_ins": people.tolist(),
        "reference_risks": fitted.predict(people).tolist(),
    }
    return _pickled(facts, fitted.pipeline)


def load(stored: StoredFit) -> Fitted:
    if not stored.is_loadable:
        raise CannotTrain(_("This model was stored with other library versions, and must be refitted first."))
    return _fitted(stored.facts, joblib.load(io.BytesIO(stored.pickled)))


def load_model(stored: StoredFit, cutoffs: Cutoffs, card: Card) -> PipelineModel:
    return PipelineModel(load(stored), np.array(stored.facts["stand_ins"]), cutoffs, card)


def refit(stored: StoredFit, dataset: Dataset) -> StoredFit:
    """Only the pipeline is fitted again. Its tuning, calibration and cut-offs stay as they were approved."""
    facts = stored.facts
    offered = {column.name: column for column in (*derived_columns(dataset.columns), *dataset.columns)}
    features = _features(facts)
    if any(each.name not in offered or offered[each.name].feature != each for each in features):
        raise CannotTrain(_("Since the upgrade this model's data set is read differently. Train a new model."))
    rows = matrix(tuple(offered[feature.name] for feature in features))
    with threadpool_limits(1):
        pipeline = fit_pipeline(
            deserialize_dataclass(Recipe, facts["recipe"]), features, rows, dataset.labels, facts["seed"]
        )
    risks = _fitted(facts, pipeline).predict(np.array(facts["stand_ins"]))
    if not (gap := np.abs(risks - facts["reference_risks"]).max()) <= TOLERANCE:
        message = _(
            "Refitted after an upgrade, this model's risks differ from the stored ones by up to %(gap).1f percentage "
            "points, so it is not used. Activate another version, or train a new one."
        )
        raise CannotTrain(message % {"gap": 100 * gap})
    return _pickled(facts, pipeline, limit=None)


def _pickled(facts: dict[str, Any], pipeline: Any, limit: int | None = LARGEST_PICKLE) -> StoredFit:
    file = io.BytesIO()
    joblib.dump(pipeline, file, compress=1)
    return StoredFit(
        {**facts, "libraries": library_versions()}, b"" if limit and file.tell() > limit else file.getvalue()
    )


def _features(facts: dict[str, Any]) -> tuple[Feature, ...]:
    return tuple(deserialize_dataclass(Feature, each) for each in facts["features"])


def _fitted(facts: dict[str, Any], pipeline: Any) -> Fitted:
    calibrations = tuple(deserialize_dataclass(Calibration, calibration) for calibration in facts["calibrations"])
    return Fitted(
        _features(facts), pipeline, calibrations, facts["threshold"], deserialize_dataclass(Cutoffs, facts["cutoffs"])
    )
