from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.crypto.fields import EncryptedText


class Job(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    UNFINISHED = (Status.PENDING, Status.RUNNING)

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    kind = models.CharField(max_length=50)
    queue = models.CharField(max_length=10)
    payload = models.JSONField(default=dict)  # ids and options, never identity
    key = models.CharField(max_length=100, null=True, unique=True)  # noqa: DJ001 (a periodic job's kind and period)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField()  # when the sweep next looks at it: a resend, or the end of a worker's lease
    progress = models.FloatField(default=0)
    step = models.CharField(max_length=200, blank=True)
    error = EncryptedText(blank=True)  # may quote an upload
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def is_finished(self) -> bool:
        return self.status not in self.UNFINISHED

    @property
    def percent(self) -> int:
        return round(100 * self.progress)


class Heartbeat(models.Model):
    part = models.CharField(max_length=10)  # a queue's name for its worker, or "sweep"
    host = models.CharField(max_length=255)
    pid = models.PositiveBigIntegerField()
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["part", "host", "pid"], name="one_heartbeat_for_a_process")]

    def __str__(self) -> str:
        return self.part
