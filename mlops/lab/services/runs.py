"""Start training runs and validations, and make a candidate version of a run."""

import json
from collections.abc import Collection
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.audit import services as audit
from clinic.jobs import services as jobs
from clinic.jobs.models import Job
from clinic.serialization import deserialize_dataclass, serialize_dataclass
from mlops.lab.models import DataSet, Run, Validation
from mlops.lab.services import fits
from mlops.lab.services.data_sets import refusals_as_errors, require_frozen, require_manager
from mlops.ml import cost
from mlops.ml.data import Feature
from mlops.ml.recipes.recipe import Recipe
from mlops.ml.recipes.studies import DEFAULT
from mlops.ml.suitability import input_blockers, is_recorded
from predictions.models import ModelVersion
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.model import Cutoffs, Model
from predictions.services import versions


def predictors(data_set: DataSet, exclude: Collection[str] = ()) -> list[Feature]:
    return [
        deserialize_dataclass(Feature, each) for each in data_set.report["predictors"] if each["name"] not in exclude
    ]


def unrecorded_columns(data_set: DataSet) -> list[str]:
    return [feature.name for feature in predictors(data_set) if not is_recorded(feature.measure)]


def could_serve(data_set: DataSet) -> bool:
    """Whether the columns that the clinic records could give it a model."""
    return not input_blockers(predictors(data_set, unrecorded_columns(data_set)), len(data_set.report["classes"]))


def require_affordable(data_set: DataSet, recipe: Recipe, exclude: Collection[str] = ()) -> None:
    with refusals_as_errors():
        width = max(1, cost.encoded_width(recipe, predictors(data_set, exclude)))
        cost.require_affordable(recipe, data_set.report["class_sizes"], width)


@transaction.atomic
def start_run(
    *,
    by: User | None,
    data_set: DataSet,
    recipe: Recipe = DEFAULT,
    seed: int = 0,
    exclude: Collection[str] = (),
    put_back: Collection[str] = (),
) -> Run:
    require_manager(by)
    require_frozen(data_set)
    require_affordable(data_set, recipe, exclude)
    columns = json.dumps({"exclude": sorted(exclude), "put_back": sorted(put_back)})
    run = Run.objects.create(
        data_set=data_set, recipe=serialize_dataclass(recipe), seed=seed, columns_json=columns, created_by=by
    )
    run.job = jobs.enqueue("lab.train", {"id": run.pk}, by=by)
    run.save(update_fields=["job"])
    audit.note(by, "lab.run_started", run=str(run.uuid), recipe=recipe.name, put_back=len(put_back))
    return run


def cancel_runs(*, by: User, data_set: DataSet) -> None:
    require_manager(by)
    for job in Job.objects.filter(pk__in=data_set.runs.values("job"), status__in=Job.UNFINISHED):
        jobs.cancel(job)


def activation_blockers(run: Run) -> list[str]:
    """Why this run's model can never be activated; empty if it may become a candidate."""
    return list(run.report["blockers"]) if run.finished_at else [_("The run has not finished.")]


@transaction.atomic
def make_candidate(*, by: User | None, run: Run) -> ModelVersion:
    """The run's version, made on first asking. It is never activated here."""
    require_manager(by)
    run = Run.objects.select_for_update().get(pk=run.pk)
    if run.version:
        return run.version
    if blockers := activation_blockers(run):
        raise ValidationError([*blockers])
    assert run.fit
    signed = run.fit.read()
    stored = fits.verified(signed)
    facts = stored.facts
    model: Model
    storage: dict[str, Any] = {}
    if facts["additive"]:
        model = AdditiveModel.from_json(facts["additive"])
    else:
        model = fits.JoblibModel(stored, deserialize_dataclass(Cutoffs, facts["cutoffs"]), facts["card"])
        storage = {"kind": fits.JOBLIB, "payload": fits.as_payload(signed)}
    provenance = {
        "run": str(run.uuid),
        "data_set": str(run.data_set.uuid),
        "data_sha256": run.data_set.sha256,
        **{key: facts[key] for key in ("recipe", "seed", "libraries")},
    }
    run.version = versions.add_version(
        by=by,
        model=model,
        name=model.card["name"],
        origin=ModelVersion.Origin.TRAINED,
        provenance=provenance,
        **storage,
    )
    run.save(update_fields=["version"])
    return run.version


@transaction.atomic
def start_validation(*, by: User | None, subject: ModelVersion | Run, data_set: DataSet) -> Validation:
    require_manager(by)
    require_frozen(data_set)
    if isinstance(subject, Run):
        if not subject.finished_at:
            raise ValidationError(_("The run has not finished."))
        subject = subject.version or subject
    learnt_from = subject.data_set.sha256 if isinstance(subject, Run) else subject.provenance.get("data_sha256")
    if learnt_from == data_set.sha256:
        raise ValidationError(_("The model learnt from this very file, so it would flatter itself. Choose another."))
    target = {"run" if isinstance(subject, Run) else "version": subject}
    validation = Validation.objects.create(data_set=data_set, created_by=by, **target)
    validation.job = jobs.enqueue("lab.validate", {"id": validation.pk}, by=by)
    validation.save(update_fields=["job"])
    audit.note(by, "lab.validation_started", validation=str(validation.uuid))
    return validation
