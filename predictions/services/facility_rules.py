"""When a facility changes whether a meter may diagnose, its earlier results are read again."""

from typing import Any

from django.db import transaction

from clinic.accounts.models import Facility
from clinic.jobs import running
from clinic.jobs import services as jobs
from clinic.jobs.models import Job
from clinic.jobs.pacing import Pace
from patients.models import LabResult
from patients.services.changes import lock
from predictions.services.refresh import refresh


def queue_if_changed(instance: Facility, **kwargs: Any) -> None:
    """Before the facility is saved, in that transaction."""
    if Facility.objects.filter(pk=instance.pk).exclude(meter_may_diagnose=instance.meter_may_diagnose).exists():
        jobs.enqueue("reread_results", {"facility": instance.pk})


def reread_results(job: Job) -> None:
    results = LabResult.objects.current().filter(patient__facility=job.payload["facility"])
    ids = sorted(set(results.exclude(device=LabResult.Device.LABORATORY).values_list("patient", flat=True)))
    pace, done = Pace(), 0
    while batch := ids[done : done + pace.size]:
        done += len(batch)
        with pace.turn(len(batch)), transaction.atomic():
            lock(batch)
            refresh(batch)
            running.report(job, done / len(ids))
