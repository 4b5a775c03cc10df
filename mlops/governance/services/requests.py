"""Ask for work to be done in the background, once."""

from datetime import datetime

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.jobs import services as jobs
from clinic.jobs.models import Job

AUDIT, GATE, RETRAIN = "governance.audit", "governance.gate", "governance.retrain"


def ask(kind: str, *, by: User | None, **payload: int) -> Job:
    if by:
        access.require(by, Permission.MANAGE_MODELS)
    # One that has begun may have read its data before whatever prompted this.
    waiting = Job.objects.filter(status=Job.Status.PENDING, kind=kind)
    return next((job for job in waiting if job.payload == payload), None) or jobs.enqueue(kind, payload, by=by)


def under_way(kind: str, last_result: datetime | None, **payload: int) -> Job | None:
    """The job that a page should show: one that is unfinished, or that has failed since the last result."""
    for job in Job.objects.filter(status__in=(*Job.UNFINISHED, Job.Status.FAILED), kind=kind).order_by("-pk"):
        if job.payload == payload and not (job.is_finished and last_result and job.created_at < last_result):
            return job
    return None
