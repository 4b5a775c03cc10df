from datetime import timedelta
from uuid import uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility, User
from patients.models import Patient
from predictions.models import Activation, ModelVersion, Screening


class Label(models.Model):
    """One screening episode: what was known at the screening, and what the confirmatory test found, if there was one.

    The fields are those of `Cohort`.
    """

    DERIVED = True

    patient = models.ForeignKey(Patient, models.CASCADE, related_name="+")
    facility = models.ForeignKey(Facility, models.CASCADE, related_name="+", db_index=False)
    date = models.DateField()
    taken_at = models.DateTimeField(db_index=True)
    held_out = models.BooleanField()
    outreach = models.BooleanField()
    sex = models.CharField(max_length=6)
    age_band = models.CharField(max_length=8)
    meter = models.CharField(max_length=40, blank=True)
    timing = models.CharField(max_length=10, blank=True)
    inputs = models.JSONField()  # every input that a model could ask for, but the blanks
    version = models.ForeignKey(ModelVersion, models.CASCADE, null=True, related_name="+", db_index=False)
    risk = models.FloatField(null=True)
    flagged = models.BooleanField()
    rule_rank = models.PositiveSmallIntegerField()
    route = models.PositiveSmallIntegerField()
    chance = models.FloatField()
    outcome = models.BooleanField(null=True)
    laboratory_glucose = models.FloatField(null=True)
    reviewed = models.BooleanField()
    overridden = models.BooleanField()
    seconds = models.FloatField(null=True)

    def __str__(self) -> str:
        return str(self.pk)


class LiveAudit(models.Model):
    """The latest audit's totals. Pages read this, and never the labels."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")  # active at the time
    at = models.DateTimeField(default=timezone.now)
    results = models.JSONField()

    def __str__(self) -> str:
        return f"{self.at:%Y-%m-%d}"


class DriftAlert(models.Model):
    """A `drift.Change` that was large and certain. While it goes on, it is not raised again."""

    AUDITED = (
        "facility_id",
        "setting",
        "meter",
        "kind",
        "measure",
        "raised_at",
        "acknowledged_at",
        "acknowledged_by_id",
    )

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+")
    setting = models.CharField(max_length=8)
    meter = models.CharField(max_length=40, blank=True)
    kind = models.CharField(max_length=10)
    measure = models.CharField(max_length=40)
    is_up = models.BooleanField()
    before = models.FloatField()
    now = models.FloatField()
    count = models.PositiveIntegerField()
    since = models.DateField()
    last_seen = models.DateField()
    raised_at = models.DateTimeField(default=timezone.now)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def goes_on(self) -> bool:
        return timezone.localdate() - self.last_seen <= timedelta(days=1)


class GateReport(models.Model):
    AUDITED = ("version_id", "against_id", "verdict", "needs_override", "at")
    HOLDS_FOR = timedelta(days=7)

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="gate_reports")
    against = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    verdict = models.CharField(max_length=10)
    needs_override = models.BooleanField()
    results = models.JSONField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def is_current(self) -> bool:
        return self.against.is_active and timezone.now() - self.at <= self.HOLDS_FOR


class Switch(models.Model):
    """On what grounds a version was activated."""

    class Grounds(models.TextChoices):
        GATE = "gate", _("Allowed by the gate")
        OVERRIDE = "override", _("Gate overridden")
        ROLLBACK = "rollback", _("Rolled back")

    AUDITED = ("activation_id", "grounds", "report_id")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    activation = models.OneToOneField(Activation, models.PROTECT, related_name="switch")
    grounds = models.CharField(max_length=8, choices=Grounds)
    report = models.ForeignKey(GateReport, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return str(self.uuid)


class Retraining(models.Model):
    at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    job_uuid = models.UUIDField(null=True, unique=True)  # so that a job which runs twice retrains once
    cases = models.PositiveIntegerField()  # confirmed until then
    candidate = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    message = models.TextField(blank=True)  # why there is no candidate

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.at:%Y-%m-%d}"


class Shadow(models.Model):
    """A spell in which a candidate scores live visits, unseen by clinicians."""

    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="shadows")
    started_at = models.DateTimeField(default=timezone.now)
    is_running = models.BooleanField(default=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["is_running"], condition=models.Q(is_running=True), name="one_shadow")
        ]

    def __str__(self) -> str:
        return str(self.pk)


class ShadowScore(models.Model):
    shadow = models.ForeignKey(Shadow, models.CASCADE, related_name="scores", db_index=False)
    screening = models.ForeignKey(Screening, models.CASCADE, related_name="+", db_index=False)
    risk = models.FloatField()
    band = models.CharField(max_length=6)  # after the rules

    class Meta:
        constraints = [models.UniqueConstraint(fields=["shadow", "screening"], name="one_shadow_score")]

    def __str__(self) -> str:
        return str(self.pk)
