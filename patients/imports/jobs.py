"""The handlers import what they need when they run, which keeps the file libraries out of idle processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.jobs.models import Job
from clinic.jobs.pacing import Pace
from clinic.jobs.registry import job
from clinic.jobs.running import JobFailed, JobStopped, report, reporter
from patients.imports import retention
from patients.imports.models import Import
from patients.tables.limits import TableError


@job("import_preview")
def preview(running_job: Job) -> None:
    from patients.imports import running, services

    with _working_on(running_job) as (by, run):
        outcome = running.preview(by, services.source_of(run), _progress(running_job, _("Checking the rows")))
        run.preview_json = outcome.to_json()
        with transaction.atomic():
            if Import.objects.select_for_update().filter(pk=run.pk, job=running_job).first():
                run.save(update_fields=["preview_json"])


@job("import")
def carry_out(running_job: Job) -> None:
    from patients.imports import running, services

    with _working_on(running_job) as (by, run):
        if run.stage == Import.Stage.IMPORTING:
            planner = running.read(by, services.source_of(run))
            try:
                running.carry_out(run, planner, Pace(), _progress(running_job, _("Importing")))
            except running.Overtaken:
                report(running_job, 0)  # stops here if the job is now another worker's
                raise


@job("import_undo")
def undo(running_job: Job) -> None:
    from patients.imports import undoing

    with _working_on(running_job) as (by, run):
        undoing.undo(by, run, Pace(), _progress(running_job, _("Undoing")))


@job("forget_old_imports", every=timedelta(days=1))
def forget_old(_job: Job) -> None:
    retention.forget_old()


@contextmanager
def _working_on(running_job: Job) -> Iterator[tuple[User, Import]]:
    run, by = Import.objects.filter(job=running_job).first(), running_job.created_by
    if not (run and by):
        raise JobStopped
    try:
        if by.facility_id != run.facility_id:
            raise PermissionDenied
        report(running_job, running_job.progress, _("Reading the file"))
        yield by, run
    except TableError as error:
        raise JobFailed(str(error)) from None
    except PermissionDenied:
        raise JobFailed(_("%(name)s may no longer change these patients' records.") % {"name": by}) from None


def _progress(running_job: Job, step: str) -> Callable[[float], None]:
    return reporter(running_job, step, every=0.5)
