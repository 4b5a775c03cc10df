"""What an admin does on the system page."""

from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from clinic.jobs import services as jobs
from clinic.jobs.models import Job
from clinic.jobs.registry import KINDS
from clinic.operations.backups import automatic


@transaction.atomic
def retry(*, by: User, job: Job) -> bool:
    access.require(by, Permission.MANAGE_SYSTEM)
    if can_retry := job.status == Job.Status.FAILED and job.kind in KINDS and KINDS[job.kind].can_retry:
        jobs.retry(job)
        audit.note(by, "job.retried", kind=job.kind)
    return can_retry


@transaction.atomic
def back_up_now(*, by: User) -> None:
    access.require(by, Permission.MANAGE_SYSTEM)
    if not Job.objects.filter(kind="backup", status__in=Job.UNFINISHED, created_by__isnull=False).exists():
        jobs.enqueue("backup", by=by)
        audit.note(by, "backup.requested")


@transaction.atomic
def take_backup(*, by: User) -> Path | None:
    """The newest backup, for a second disk."""
    access.require(by, Permission.MANAGE_SYSTEM)
    if not (backup := automatic.offered()):
        return None
    backup.downloaded_at = timezone.now()
    backup.save(update_fields=["downloaded_at"])
    audit.note(by, "backup.downloaded", key=backup.key)
    return settings.BACKUP_FOLDER / backup.file.name
