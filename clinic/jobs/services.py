"""Start, cancel and retry jobs."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from clinic.accounts.models import User
from clinic.jobs.models import Job
from clinic.jobs.registry import KINDS, Queue

RESEND_AFTER = timedelta(seconds=3)
logger = logging.getLogger(__name__)
_publisher = ThreadPoolExecutor(1, "publisher")


def enqueue(
    kind: str,
    payload: dict[str, Any] | None = None,
    *,
    by: User | None = None,
    queue: Queue | None = None,
    key: str | None = None,
) -> Job:
    """Saved with the caller's transaction, and published only once that commits."""
    job = Job.objects.create(
        kind=kind,
        queue=queue or KINDS[kind].queue,
        payload=payload or {},
        key=key,
        created_by=by,
        due_at=timezone.now() + RESEND_AFTER,
    )
    transaction.on_commit(lambda: publish([job]))
    return job


def publish(jobs: Sequence[Job]) -> Future[None]:
    """From another thread, so that no save ever waits for the broker."""
    return _publisher.submit(_send, jobs, time.monotonic() + RESEND_AFTER.total_seconds())


def _send(jobs: Sequence[Job], deadline: float) -> None:
    from clinic.celery import RUN_TASK_NAME, app

    try:
        for job in jobs:
            if time.monotonic() < deadline:  # after that it is the sweep's
                app.send_task(RUN_TASK_NAME, args=[job.pk], queue=job.queue, ignore_result=True)
    except Exception as error:  # whatever is wrong with the broker, the job is saved and the sweep resends it
        logger.warning("The broker cannot be reached: %s", type(error).__name__)


def cancel(job: Job) -> None:
    """A running handler stops at its next `report`."""
    Job.objects.filter(pk=job.pk, status__in=Job.UNFINISHED).update(
        status=Job.Status.CANCELLED, finished_at=timezone.now()
    )


def retry(job: Job) -> None:
    if Job.objects.filter(pk=job.pk, status=Job.Status.FAILED).update(
        status=Job.Status.PENDING,
        attempts=0,
        error="",
        progress=0,
        step="",
        finished_at=None,
        due_at=timezone.now() + RESEND_AFTER,
    ):
        transaction.on_commit(lambda: publish([job]))
