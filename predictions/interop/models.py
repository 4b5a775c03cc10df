from datetime import date
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from clinic.crypto import keys
from clinic.crypto.fields import EncryptedText
from patients.models import ClinicalRow, Diagnosis, Patient


def keyed(*parts: object) -> str:
    """Finds a row by what another system calls it, without the database holding that."""
    return keys.sign(keys.Purpose.SEARCH, ascii(parts).encode()).hex()[:32]


class OutsideIdentifier(models.Model):
    """The keys outlive an erasure, so that loading a bundle again does not bring the identity back."""

    uuid = models.UUIDField(default=uuid4, editable=False)
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+", db_index=False)  # that was sent it
    system = EncryptedText(blank=True)
    value = EncryptedText(blank=True)
    key = models.CharField(max_length=32)
    value_key = models.CharField(max_length=32, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "facility"], name="one_holder_of_an_identifier")]

    def __str__(self) -> str:
        return str(self.uuid)


class PatientReceipt(models.Model):
    """Details as they were sent, so that they are still recognised once the clinic has corrected the record."""

    uuid = models.UUIDField(default=uuid4, editable=False)
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+", db_index=False)
    details = models.CharField(max_length=32)
    handle = models.CharField(max_length=32, db_index=True)  # stands in for an identifier where there is none
    family = EncryptedText(blank=True)
    given = EncryptedText(blank=True)

    def __str__(self) -> str:
        return str(self.uuid)


class ObservationReceipt(models.Model):
    """An Observation that was taken in. It outlives corrections and voiding, so that it is taken in only once."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    status = models.CharField(max_length=16)
    stamp = models.CharField(max_length=32)  # its time, or its day if that is all it gave
    values = models.JSONField()
    identity = models.CharField(max_length=32, blank=True)
    encounter = models.CharField(max_length=32, blank=True)
    origin = models.UUIDField(null=True)  # of the visit or result that it went into

    def __str__(self) -> str:
        return str(self.origin)


class ReportedCondition(ClinicalRow):
    """What another system says that a patient has. It answers a question on the visits that arrive over FHIR."""

    AUDITED = (*ClinicalRow.AUDITED, "kind", "since", "until", "has_ended", "diagnosis_id")

    kind = models.CharField(max_length=20)  # a key of codes.ILLNESSES
    since = models.DateField(null=True)
    until = models.DateField(null=True)
    has_ended = models.BooleanField(default=False)
    diagnosis = models.ForeignKey(Diagnosis, models.PROTECT, null=True, related_name="+", db_index=False)

    @property
    def course(self) -> tuple[date | None, bool]:
        return self.until, self.has_ended


class CdsClient(models.Model):
    AUDITED = ("name", "issuer", "facility_id", "keys", "is_active")

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    name = models.CharField(_("Name"), max_length=100)
    issuer = models.CharField(_("Issuer"), max_length=300, unique=True)
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+", verbose_name=_("Facility"))
    keys = models.JSONField(_("Public keys"))  # a JWK Set
    is_active = models.BooleanField(_("May ask for cards"), default=True)
    last_used_on = models.DateField(null=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class UsedToken(models.Model):
    """Kept until the token has expired, so that it cannot be sent twice."""

    key = models.CharField(max_length=32, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
