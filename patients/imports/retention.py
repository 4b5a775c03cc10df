"""Uploads and reports name people outside their records, so they are kept no longer than they are of use."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from clinic.jobs.models import Job
from patients.imports.models import Batch, Import, Upload
from patients.models import Patient
from patients.search import terms

UPLOAD_KEPT_FOR = timedelta(days=7)
REPORT_KEPT_FOR = timedelta(days=30)


def forget_old() -> None:
    now = timezone.now()
    _forget_uploads(Import.objects.filter(created_at__lt=now - UPLOAD_KEPT_FOR))
    _forget_reports(Import.objects.filter(created_at__lt=now - REPORT_KEPT_FOR))


def forget_all(erased: Iterable[Patient]) -> None:
    """After an erasure. A refused row may spell the name in any way, so none is kept."""
    _forget_uploads(Import.objects.all())
    _forget_reports(Import.objects.all())
    Import.objects.exclude(stage=Import.Stage.IMPORTING).update(choices_json="")
    words = {word for patient in erased for word in terms.words(patient.name) if len(word) > 2}
    runs = Import.objects.only("uuid", "file_name")
    named = [run.pk for run in runs if any(word in "".join(terms.words(run.file_name)) for word in words)]
    Import.objects.filter(pk__in=named).update(file_name="")


def _forget_uploads(runs: QuerySet[Import]) -> None:
    runs.filter(stage__in=Import.DRAFT).delete()
    Upload.objects.filter(run__in=runs.exclude(job__status__in=Job.UNFINISHED)).delete()


def _forget_reports(runs: QuerySet[Import]) -> None:
    Batch.objects.filter(run__in=runs).exclude(report_json="").update(report_json="")
    runs.exclude(preview_json="").update(preview_json="")
