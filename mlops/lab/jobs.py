"""The lab's jobs. Each does its work in a child process, and saves the result only if it is still wanted."""

import io
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.jobs.models import Job
from clinic.jobs.registry import job
from clinic.jobs.running import JobFailed, report
from clinic.serialization import deserialize_dataclass
from mlops.lab.models import Blob, DataSet, Run, Validation, Work
from mlops.lab.services import fits
from mlops.ml.child import ChildFailed, run_in_child
from mlops.ml.recipes.recipe import Recipe
from predictions.scoring.stored import InvalidModel
from predictions.services import versions

logger = logging.getLogger(__name__)


@job("lab.profile")
def profile(job: Job) -> None:
    with _doing(DataSet, job) as data_set:
        if not data_set.finished_at:
            found = run_in_child("profile", data_set.source(), progress=partial(report, job))
            with _finishing(data_set, job, found):
                data_set.rows = found["rows"]


@job("lab.train")
def train(job: Job) -> None:
    with _doing(Run, job) as run:
        if run.finished_at:
            return
        source, recipe = run.data_set.source(), deserialize_dataclass(Recipe, run.recipe)
        found, stored, held_out = run_in_child(
            "train",
            source,
            recipe,
            {"seed": run.seed, **run.columns},
            # By number: a table's name may name a person, and a model's card is stored in clear and can be exported.
            _("Lab run %(number)d, %(recipe)s") % {"number": run.pk, "recipe": recipe.name},
            _("Lab table %(number)d") % {"number": run.data_set_id},
            progress=partial(report, job),
        )
        file = io.BytesIO()
        np.savez_compressed(file, held_out=held_out)
        with _finishing(run, job, found):
            run.fit, run.held_out = Blob.holding(fits.signed(stored, run)), Blob.holding(file.getvalue())
            run.auroc, run.can_serve = found["auroc"], not found["blockers"]


@job("lab.validate")
def validate(job: Job) -> None:
    with _doing(Validation, job) as validation:
        if validation.finished_at:
            return
        source, progress = validation.data_set.source(), partial(report, job)
        if validation.version:
            model = versions.load(validation.version)
            sent = fits.up_to_date(model.stored, progress) if isinstance(model, fits.JoblibModel) else model
            found = run_in_child("validate_version", source, sent, model.cutoffs, model.card, progress=progress)
        else:
            assert validation.run and validation.run.fit
            stored = fits.up_to_date(fits.verified(validation.run.fit.read()), progress)
            found = run_in_child("validate_run", source, stored, validation.run.report["classes"], progress=progress)
        with _finishing(validation, job, found):
            validation.auroc = found["auroc"]


@contextmanager
def _doing[W: (DataSet, Run, Validation)](model: type[W], job: Job) -> Iterator[W]:
    if not (work := model.objects.filter(pk=job.payload["id"], job=job).first()):
        raise JobFailed(_("It was deleted or started again."))
    try:
        yield work
    except (ChildFailed, InvalidModel) as failure:
        for frames in getattr(failure, "__notes__", ()):
            logger.error("Job %s failed in its child process:\n%s", job, frames)
        raise JobFailed(str(failure)) from None


@contextmanager
def _finishing(work: Work, job: Job, found: dict[str, Any]) -> Iterator[None]:
    with transaction.atomic():
        report(job, 1)  # raises if it was cancelled, and holds the job's row until the result is saved
        yield
        work.report_json, work.finished_at = json.dumps(found), timezone.now()
        work.save()
