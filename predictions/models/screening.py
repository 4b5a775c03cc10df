from uuid import UUID, uuid4

from django.db import models
from django.utils import timezone

from clinic.jobs.models import Job
from patients.models import Patient, Visit
from predictions.models.version import ModelVersion


class Screening(models.Model):
    """The model's answer for one visit, as the patient's details stood. Written once, when its job finishes."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    RESULT = (
        "status",
        "version",
        "not_scored",
        "risk",
        "model_band",
        "band",
        "inputs",
        "reasons",
        "missing",
        "scored_at",
    )
    AUDITED = (
        *("patient_id", "visit_id", "basis", "observations", "version_id", "not_scored", "audited_risk"),
        *("model_band", "band", "scored_at"),
    )

    MAY_CHANGE = ("patient_id",)

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    visit = models.ForeignKey(Visit, models.PROTECT, related_name="screenings", db_index=False)
    basis = models.CharField(max_length=16)  # fingerprint of the observations
    observations = models.JSONField()  # as entered, with age and sex
    is_current = models.BooleanField(default=True)  # false once the visit or the patient's details are corrected
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    status = models.CharField(max_length=7, choices=Status, default=Status.PENDING)
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    not_scored = models.CharField(max_length=20, blank=True)
    risk = models.FloatField(null=True)
    model_band = models.CharField(max_length=6, blank=True)
    band = models.CharField(max_length=6, blank=True)  # after the rules
    inputs = models.JSONField(default=dict)  # exactly what the model was given
    reasons = models.JSONField(default=list)  # [input, log-odds], largest first
    missing = models.JSONField(default=list)
    queued_at = models.DateTimeField(default=timezone.now)
    scored_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["band", "id"], name="screening_by_band")]
        constraints = [models.UniqueConstraint(fields=["visit", "basis"], name="one_screening_of_a_revision")]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def patient_uuid(self) -> UUID:
        return self.patient.uuid

    @property
    def is_audited(self) -> bool:
        return self.status == self.Status.DONE

    @property
    def audited_risk(self) -> str:
        return "" if self.risk is None else f"{self.risk:.9f}"

    @property
    def is_provisional(self) -> bool:
        return self.risk is not None and "glucose" not in self.observations
