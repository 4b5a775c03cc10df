from typing import Self
from uuid import UUID, uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import User
from clinic.crypto.fields import EncryptedText
from patients.models.patient import Patient


class Source(models.TextChoices):
    PAGE = "page", _("Typed in")
    IMPORT = "import", _("Imported")
    API = "api", "REST"
    FHIR = "fhir", "FHIR"


class ClinicalQuerySet[Row: ClinicalRow](models.QuerySet[Row]):
    def current(self) -> Self:
        return self.filter(retired_at=None)

    def visible_to(self, user: User) -> Self:
        return self.filter(models.Exists(Patient.objects.visible_to(user).filter(pk=models.OuterRef("patient"))))


class ClinicalRow(models.Model):
    """Never overwritten or deleted. Correcting, voiding, withdrawing or cancelling retires a row, with a reason."""

    AUDITED: tuple[str, ...] = ("patient_id", "entered_by_id", "entered_at", "retired_at", "retired_by_id")
    MAY_CHANGE = ("patient_id", "retired_at", "retired_by_id", "closure")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    note = EncryptedText(_("Note"), blank=True)
    entered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    entered_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True)
    retired_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    retired_reason = EncryptedText(blank=True)

    objects = ClinicalQuerySet.as_manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def patient_uuid(self) -> UUID:
        return self.patient.uuid
