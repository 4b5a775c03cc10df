"""Run one job under a lease, so that a dead worker's job is taken up again and a live one's is not."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.jobs.models import Job
from clinic.jobs.registry import KINDS

LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 5
MAX_ATTEMPTS_IN_OUTAGE = 60  # a full disk or a restarting database is not the job's fault
LONGEST_PAUSE = timedelta(minutes=1)
logger = logging.getLogger(__name__)


class JobFailed(Exception):
    """Trying again would not help. The message is shown to the user."""


class JobStopped(Exception):
    """The job was cancelled, or another worker has taken it over."""


def report(job: Job, progress: float, step: str = "") -> None:
    """Show progress from 0 to 1. Raises JobStopped if the job should not go on."""
    if not _held(job).update(progress=progress, step=step[:200]):
        raise JobStopped


def reporter(
    job: Job, step: str, *, every: float, then: Callable[[Job], None] | None = None
) -> Callable[[float], None]:
    """For work that tells its progress often. Each `report` is a write, so they come `every` seconds apart at least."""
    next_at = 0.0

    def show(progress: float) -> None:
        nonlocal next_at
        if time.monotonic() >= next_at:
            report(job, progress, step)
            if then:
                then(job)
            next_at = time.monotonic() + every

    return show


def let_others_pass(job: Job) -> None:
    """For long work that holds nothing open: the jobs that wait behind it run now. A retry keeps to its pause."""
    has_paused = Q(attempts=0) | Q(started_at__lt=timezone.now() - LONGEST_PAUSE)
    waiting = Job.objects.filter(has_paused, status=Job.Status.PENDING, queue=job.queue).exclude(kind=job.kind)
    for pk in waiting.order_by("pk").values_list("pk", flat=True):
        run(pk)


def run(job_id: int) -> None:
    now = timezone.now()
    with transaction.atomic():
        if not Job.objects.filter(pk=job_id, status=Job.Status.PENDING).update(
            status=Job.Status.RUNNING, attempts=F("attempts") + 1, started_at=now, due_at=now + LEASE
        ):
            return  # a duplicate message
        job = Job.objects.get(pk=job_id)
    try:
        with _lease_kept(job):
            KINDS[job.kind].run(job)
    except JobStopped:
        pass
    except JobFailed as failure:
        _fail(job, str(failure))
    except OperationalError, InterfaceError:
        logger.exception("Job %s could not use the database", job)
        if not connection.in_atomic_block:
            connection.close()  # it may be dead
        give_back(job, _("The database could not be used. Check that the disk is not full."), MAX_ATTEMPTS_IN_OUTAGE)
    except Exception as error:
        logger.exception("Job %s failed", job)
        give_back(job, _("An unexpected error stopped it (%(type)s).") % {"type": type(error).__name__})
    else:
        _held(job).update(status=Job.Status.DONE, progress=1, finished_at=timezone.now())
        if job.key:
            _forget_earlier_periods(job)
    seconds = round((timezone.now() - now).total_seconds(), 3)
    logger.info("job", extra={"facts": {"kind": job.kind, "id": job.pk, "attempt": job.attempts, "seconds": seconds}})


def give_back(job: Job, reason: str, most_attempts: int = MAX_ATTEMPTS) -> None:
    """Let a running job be tried again after a pause, or fail it once its attempts are spent."""
    if job.attempts >= most_attempts:
        _fail(job, reason)
    else:
        pause = timedelta(seconds=min(2 ** (job.attempts - 1) - 1, LONGEST_PAUSE.total_seconds()))
        _held(job).update(status=Job.Status.PENDING, due_at=timezone.now() + pause)


@transaction.atomic
def _fail(job: Job, reason: str) -> None:
    if _held(job).update(status=Job.Status.FAILED, finished_at=timezone.now()):
        job.error = reason
        job.save(update_fields=["error"])
        if job.kind in KINDS and (on_failure := KINDS[job.kind].on_failure):
            try:
                with transaction.atomic():
                    on_failure(job)
            except OperationalError, InterfaceError:
                raise
            except Exception:  # or the job would stay running, and stop every sweep that came to it
                logger.exception("Job %s could not be tidied up", job)


def _forget_earlier_periods(job: Job) -> None:
    """Failures too, which this success has made good. By the key's index, since every visit also leaves a job."""
    periods = Job.objects.filter(kind=job.kind, key__range=(f"{job.kind}:0", f"{job.kind}:{'9' * 12}"))
    periods.exclude(pk=job.pk).exclude(status__in=Job.UNFINISHED).delete()


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, status=Job.Status.RUNNING, attempts=job.attempts)


@contextmanager
def _lease_kept(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE.total_seconds() / 4):
            with suppress(Error):  # the next renewal may get through
                _held(job).update(due_at=timezone.now() + LEASE)
            connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
