"""Makes up for lost messages and dead workers, and starts periodic jobs."""

from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.jobs import heartbeats, running, services
from clinic.jobs.models import Job
from clinic.jobs.registry import KINDS, Queue

BATCH = 200


def sweep() -> None:
    abandoned = Job.objects.filter(_due(), status=Job.Status.RUNNING)
    for pk in abandoned.values_list("pk", flat=True):
        with transaction.atomic():
            if job := abandoned.select_for_update(no_key=True).filter(pk=pk).first():  # unless just renewed
                running.give_back(job, _("The worker stopped each time it ran this job."))
    for queue in Queue:
        _resend(queue)
    _start_periodic_jobs()


def take_over(queue: str) -> None:
    """A worker that starts in place of a dead one need not wait for that one's lease to end."""
    held = list(Job.objects.filter(status=Job.Status.RUNNING, queue=queue).values_list("pk", flat=True))
    if heartbeats.replaces_only_worker(queue) and held:
        Job.objects.filter(pk__in=held, status=Job.Status.RUNNING).update(due_at=timezone.now())
        sweep()


def make_all_due() -> None:
    """After a restart of the only PC, when no worker holds a job and no message is left."""
    Job.objects.filter(status__in=Job.UNFINISHED).update(due_at=timezone.now())


def _due() -> Q:
    now = timezone.now()
    # No pause is as long as the second limit, so the clock has been put back since.
    return Q(due_at__lte=now) | Q(due_at__gt=now + 5 * running.LONGEST_PAUSE)


def _resend(queue: Queue) -> None:
    now = timezone.now()
    stale = list(Job.objects.filter(_due(), status=Job.Status.PENDING, queue=queue).order_by("due_at")[:BATCH])
    if not stale:
        return
    # The longer these have waited, the likelier that the worker is busy and not that the message was lost.
    waited = now - max(job.created_at for job in stale)
    Job.objects.filter(pk__in=[job.pk for job in stale], status=Job.Status.PENDING).update(
        due_at=now + min(max(waited, services.RESEND_AFTER), running.LONGEST_PAUSE)
    )
    services.publish(stale)


def _start_periodic_jobs() -> None:
    now = timezone.now().timestamp()
    due = {f"{name}:{now // kind.every.total_seconds():.0f}": name for name, kind in KINDS.items() if kind.every}
    for key in due.keys() - set(Job.objects.filter(key__in=due).values_list("key", flat=True)):
        if Job.objects.filter(status__in=Job.UNFINISHED, kind=due[key], key__isnull=False).exists():
            continue  # the last period's is still waiting
        with suppress(IntegrityError), transaction.atomic():  # another sweep may have come first
            services.enqueue(due[key], key=key)
