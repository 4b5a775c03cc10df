from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import User


class VersionManager(models.Manager["ModelVersion"]):
    def get_queryset(self) -> models.QuerySet[ModelVersion]:
        return super().get_queryset().defer("payload")


class ModelVersion(models.Model):
    """Never changes, but for being the active one."""

    class Origin(models.TextChoices):
        STARTER = "starter", _("Shipped with DiaScreen")
        TRAINED = "trained", _("Trained here on an uploaded table")
        IMPORTED = "imported", _("Imported")
        RECALIBRATED = "recalibrated", _("Recalibrated on this clinic's patients")
        REFITTED = "refitted", _("Refitted on this clinic's patients")
        THRESHOLDS = "thresholds", _("Band thresholds moved")

    AUDITED = ("kind", "sha256", "origin", "parent_id", "is_active")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    name = models.CharField(max_length=120)
    origin = models.CharField(max_length=12, choices=Origin)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=20)  # how the payload is loaded
    payload = models.BinaryField()
    sha256 = models.CharField(max_length=64)
    card = models.JSONField(default=dict)
    medium_from = models.FloatField()
    high_from = models.FloatField()
    provenance = models.JSONField(default=dict)  # data, recipe, seed, library versions
    is_active = models.BooleanField(default=False)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    objects = VersionManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["is_active"], condition=models.Q(is_active=True), name="one_active_version")
        ]

    def __str__(self) -> str:
        return f"{self.name} (v{self.pk})"

    def get_absolute_url(self) -> str:
        return reverse("predictions:model", args=[self.uuid])


class Activation(models.Model):
    AUDITED = ("version_id", "by_id", "at")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="activations")
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.uuid)
