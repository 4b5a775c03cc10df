from datetime import timedelta

from django.utils import timezone

from clinic.jobs.models import Job
from clinic.jobs.registry import job
from clinic.web.models import Submission

KEPT_FOR = timedelta(days=7)


@job("tidy", every=timedelta(days=1))
def tidy(_: Job) -> None:
    Submission.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
