"""Versions as models, for a worker that must not load the learning libraries."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clinic.accounts.models import User
from clinic.serialization import deserialize_dataclass, serialize_dataclass
from mlops.lab.services.fits import JoblibModel, up_to_date
from mlops.ml.child import run_in_child
from mlops.ml.metrics import Floats
from mlops.ml.monitoring.adjusted import AdjustedModel, adjusted
from mlops.ml.monitoring.cohort import Cohort
from mlops.ml.monitoring.gate import Scored
from mlops.ml.monitoring.retraining import Line
from mlops.ml.stored import library_versions
from predictions.models import ModelVersion
from predictions.scoring.model import Card, Columns, Cutoffs, Model
from predictions.scoring.stored import InvalidModel
from predictions.services import versions

ADJUSTED = "adjusted"
Progress = Callable[[float, str], None]


def unwatched(share: float, step: str) -> None:
    """Progress, where there is no job to report it to."""


def cutoffs_of(version: ModelVersion) -> Cutoffs:
    return Cutoffs(version.medium_from, version.high_from)


def last_patient(*trained: ModelVersion) -> int:
    """The newest patient whom any of these versions' training knew of; 0 if none learnt from this clinic's care."""
    return int(max(version.provenance.get("last_patient", 0) for version in trained))


def risks(model: Model, columns: Columns, progress: Progress = unwatched) -> Floats:
    if isinstance(model, AdjustedModel):
        return model.line(risks(model.base, columns, progress))
    if isinstance(model, JoblibModel):
        stored = up_to_date(model.stored, progress)
        return np.asarray(run_in_child("mlops.ml.monitoring.work:risks", stored, columns, progress=progress))
    return model.score_columns(columns).risk


def inputs_of(active: ModelVersion) -> tuple[str, ...]:
    try:
        return versions.load(active).inputs
    except InvalidModel:
        return ()


def scored(cohort: Cohort, model: Model, progress: Progress) -> Scored:
    return Scored.of(cohort, model.inputs, model.cutoffs, partial(risks, model, progress=progress))


def scored_by_active(cohort: Cohort, active: ModelVersion, progress: Progress) -> Scored:
    """An active model that no longer loads must still be replaceable, so the risks as served then stand in."""
    try:
        return scored(cohort, versions.load(active), progress)
    except InvalidModel:
        return Scored((), cutoffs_of(active), cohort.risk, np.ones(1))


def add_adjusted(
    *, by: User | None, parent: ModelVersion, line: Line, cutoffs: Cutoffs, card: Card, origin: str, **provenance: Any
) -> ModelVersion:
    model = adjusted(versions.load(parent), line, cutoffs, card)
    storage: dict[str, Any] = {}
    if isinstance(model, AdjustedModel):
        storage = {
            "kind": ADJUSTED,
            "payload": json.dumps(
                {"base": str(parent.uuid), "line": serialize_dataclass(line), "cutoffs": serialize_dataclass(cutoffs)}
            ).encode(),
        }
    inherited = {"family": family(parent), "last_patient": last_patient(parent), "libraries": library_versions()}
    return versions.add_version(
        by=by,
        model=model,
        name=card["name"],
        origin=origin,
        parent=parent,
        provenance=inherited | provenance,
        **storage,
    )


def family(version: ModelVersion) -> str:
    """The name without what each adjustment adds to it."""
    return str(version.provenance.get("family", version.name[:70]))


def load_adjusted(version: ModelVersion) -> Model:
    stored = json.loads(bytes(version.payload))
    base = versions.load(ModelVersion.objects.get(uuid=stored["base"]))
    return AdjustedModel(
        base,
        deserialize_dataclass(Line, stored["line"]),
        deserialize_dataclass(Cutoffs, stored["cutoffs"]),
        version.card,
    )
