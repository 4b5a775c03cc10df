from datetime import timedelta

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.audit import seals, verifying
from clinic.jobs import running, services
from clinic.jobs.models import Job
from clinic.jobs.registry import Queue, job

_BETWEEN_REPORTS = 2  # seconds


# On the quick queue, so that an hour of training leaves no hour of events unsealed.
@job("seal", queue=Queue.QUICK, every=timedelta(minutes=1), label=_("Sealing the audit trail"))
def seal(_running: Job) -> None:
    if seals.seal_batch() == seals.BATCH:
        services.enqueue("seal")  # behind any score that is waiting


@job("verify", every=timedelta(days=1), label=_("Verification"))
def verify(own: Job) -> None:
    step = gettext("Checking every record")
    # A large clinic's takes many minutes.
    report = running.reporter(own, step, every=_BETWEEN_REPORTS, then=running.let_others_pass)
    verifying.verify(by=own.created_by, report=report)
