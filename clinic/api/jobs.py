from datetime import timedelta

from django.utils import timezone

from clinic.api.models import Answer
from clinic.jobs.models import Job
from clinic.jobs.registry import job

KEPT_FOR = timedelta(days=7)


@job("forget_idempotency_keys", every=timedelta(days=1))
def forget_idempotency_keys(_: Job) -> None:
    Answer.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()
