from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from clinic.jobs.models import Job
from clinic.jobs.registry import job
from clinic.jobs.running import JobFailed, report
from mlops.governance.models import Retraining
from mlops.governance.services import auditing, gating, requests, retraining, serving, shadow
from mlops.ml.child import ChildFailed
from predictions.models import ModelVersion
from predictions.scoring.stored import InvalidModel


@job(requests.AUDIT, every=timedelta(days=1))
def audit(running: Job) -> None:
    with _watched(running) as progress:
        auditing.run_audit(progress)
    if running.key and retraining.is_due():  # only the daily one has a key
        requests.ask(requests.RETRAIN, by=None)


@job(requests.GATE)
def gate(running: Job) -> None:
    with _watched(running) as progress:
        gating.run_gate(ModelVersion.objects.get(pk=running.payload["version"]), progress)


@job(requests.RETRAIN)
def retrain(running: Job) -> None:
    if not Retraining.objects.filter(job_uuid=running.uuid).exists():
        with _watched(running) as progress:
            retraining.retrain(by=running.created_by, progress=progress, job=running.uuid)


@job(shadow.SHADOW)
def score_in_shadow(running: Job) -> None:
    with _watched(running):
        shadow.score(running.payload["shadow"], running.payload["screenings"])


@contextmanager
def _watched(running: Job) -> Iterator[serving.Progress]:
    try:
        yield partial(report, running)
    except (ChildFailed, InvalidModel) as problem:
        raise JobFailed(str(problem)) from problem
