from pathlib import Path

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class RecoveryKey(models.Model):
    """The public half. The newest is in use. A backup before an upgrade reads this table, so its shape must last."""

    public = models.CharField(max_length=100)
    mac = models.CharField(max_length=64)  # or whoever can write here could have the clinic's keys sent to them
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return label_of(self.public)


def label_of(public: str) -> str:
    """Tells one printed key from another."""
    return public[-6:].upper()


class Backup(models.Model):
    class Kind(models.TextChoices):
        NIGHTLY = "nightly", _("Automatic")
        UPGRADE = "upgrade", _("Before an upgrade")
        COMMAND = "command", _("By command")

    kind = models.CharField(max_length=10, choices=Kind)
    at = models.DateTimeField()  # the moment that it holds
    path = models.TextField()
    size = models.PositiveBigIntegerField()
    key = models.CharField(max_length=10)  # the recovery key's label
    downloaded_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.file.name

    @property
    def file(self) -> Path:
        return Path(self.path)
