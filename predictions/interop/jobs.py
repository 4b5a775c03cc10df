from datetime import timedelta

from django.utils.translation import gettext_lazy as _

from clinic.jobs.models import Job
from clinic.jobs.registry import job
from predictions.interop.cds import clients


@job("forget_cds_tokens", every=timedelta(hours=1), label=_("Clearing expired CDS Hooks tokens"))
def forget_cds_tokens(_job: Job) -> None:
    clients.forget_used_tokens()
