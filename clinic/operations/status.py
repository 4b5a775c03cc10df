"""How the installation is doing, for the system page, the admin's alerts and the metrics."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.audit.models import Verification
from clinic.audit.verifying import last as last_verification
from clinic.jobs import heartbeats
from clinic.jobs.models import Heartbeat, Job
from clinic.jobs.registry import KINDS, Queue
from clinic.operations.backups import automatic, recovery
from clinic.operations.models import Backup, RecoveryKey

LOW_DISK_BYTES = 1_000_000_000
STALE_BACKUP = timedelta(days=2)
STALE_COPY = timedelta(days=7)
SLOW_SCORE = timedelta(minutes=1)
_STARTED = timezone.now()


@dataclass
class QueueStatus:
    name: str
    label: str
    workers: list[Heartbeat]
    running: int
    waiting: int
    oldest: datetime | None

    @property
    def wait(self) -> timedelta:
        return timezone.now() - self.oldest if self.oldest else timedelta()


@dataclass
class Disk:
    name: str
    label: str
    folder: Path
    free: int
    total: int

    @property
    def is_low(self) -> bool:
        return self.free < LOW_DISK_BYTES


class Status:
    """Each part is read when it is first asked for."""

    @cached_property
    def alive(self) -> list[Heartbeat]:
        return list(heartbeats.alive().order_by("host"))

    @cached_property
    def queues(self) -> list[QueueStatus]:
        unfinished = Job.objects.filter(status__in=Job.UNFINISHED).values_list("queue", "status")
        found = {row[:2]: row[2:] for row in unfinished.annotate(Count("pk"), Min("created_at"))}
        labels = {Queue.QUICK: _("Scores"), Queue.SLOW: _("Imports, training and backups")}
        return [
            QueueStatus(
                queue,
                labels[queue],
                [beat for beat in self.alive if beat.part == queue],
                found.get((queue, Job.Status.RUNNING), (0, None))[0],
                *found.get((queue, Job.Status.PENDING), (0, None)),
            )
            for queue in Queue
        ]

    @property
    def is_sweeping(self) -> bool:
        return any(beat.part == heartbeats.SWEEP for beat in self.alive)

    @property
    def is_working(self) -> bool:
        return self.is_sweeping and all(queue.workers for queue in self.queues)

    @property
    def is_stalled(self) -> bool:
        """The workers get a moment to start."""
        is_starting = timezone.now() - _STARTED < heartbeats.SILENT_AFTER
        return not is_starting and (not self.is_working or self.queues[0].wait > SLOW_SCORE)

    @property
    def failed(self) -> QuerySet[Job]:
        recent = Job.objects.filter(status=Job.Status.FAILED, finished_at__gt=timezone.now() - timedelta(days=30))
        return recent.order_by("-finished_at")

    @cached_property
    def failures(self) -> list[tuple[Job, str, bool]]:
        """The newest, each with its name and whether it can be retried."""
        kinds = [(job, KINDS.get(job.kind)) for job in self.failed[:30]]
        return [(job, str(kind.label) if kind else job.kind, bool(kind and kind.can_retry)) for job, kind in kinds]

    @cached_property
    def disks(self) -> list[Disk]:
        folders = [("data", _("Data"), settings.DATA_FOLDER), ("backups", _("Backups"), settings.BACKUP_FOLDER)]
        found: dict[int, Disk] = {}
        for name, label, folder in folders:
            if folder.is_dir():
                usage = shutil.disk_usage(folder)
                found.setdefault(folder.stat().st_dev, Disk(name, label, folder, usage.free, usage.total))
        return list(found.values())

    @cached_property
    def database_bytes(self) -> int:
        sizes = {
            "sqlite": "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
            "postgresql": "SELECT pg_database_size(current_database())",
        }
        with connection.cursor() as cursor:
            cursor.execute(sizes[connection.vendor])
            return int(cursor.fetchone()[0])

    @property
    def database(self) -> str:
        return str(connection.display_name)

    @cached_property
    def key(self) -> RecoveryKey | None:
        return recovery.current()

    @cached_property
    def backup(self) -> Backup | None:
        return automatic.latest()

    @cached_property
    def offered_backup(self) -> Backup | None:
        return automatic.offered()

    @cached_property
    def backup_job(self) -> Job | None:
        """The newest, if it is under way or has failed."""
        found = Job.objects.filter(kind="backup", status__in=[*Job.UNFINISHED, Job.Status.FAILED]).order_by("pk").last()
        return None if found and found.finished_at and self.backup and self.backup.at > found.finished_at else found

    @property
    def is_backup_stale(self) -> bool:
        newest = self.backup or self.key
        return not newest or timezone.now() - newest.at > STALE_BACKUP

    @cached_property
    def copied_at(self) -> datetime | None:
        return Backup.objects.exclude(downloaded_at=None).order_by("pk").values_list("downloaded_at", flat=True).last()

    @property
    def wants_copy(self) -> bool:
        """Whether the clinic's only recent backup shares a disk with the records."""
        is_old = not self.copied_at or timezone.now() - self.copied_at > STALE_COPY
        return is_old and len(self.disks) == 1

    @cached_property
    def verification(self) -> Verification | None:
        return last_verification()
