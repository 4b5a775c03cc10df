from typing import Self
from uuid import UUID, uuid4

from django.db import models
from django.utils import timezone

from clinic.accounts.models import Facility, User
from clinic.crypto.fields import EncryptedText
from patients.models import Patient


class GrantQuerySet(models.QuerySet["Grant"]):
    def current(self) -> Self:
        return self.filter(revoked_at=None, ends_at__gt=timezone.now())

    def held_by(self, user: User) -> Self:
        return self.current().filter(models.Q(user=user) | models.Q(facility=user.facility_id))

    def to_review(self) -> Self:
        return self.filter(is_emergency=True, reviewed_at=None)


class Grant(models.Model):
    """Lets one clinician work with one patient of another facility, for a time."""

    MAY_CHANGE = ("patient_id", "revoked_at", "revoked_by_id", "reviewed_at", "reviewed_by_id", "was_justified")
    AUDITED = ("user_id", "granted_by_id", "is_emergency", "starts_at", "ends_at", *MAY_CHANGE)
    AUDITED_SINCE = {2: ("facility_id",)}

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="grants")
    user = models.ForeignKey(User, models.PROTECT, related_name="grants", db_index=False)
    # If set, all clinicians of this facility hold the grant: `user` has found something urgent there.
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+", db_index=False)
    granted_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    reason = EncryptedText(blank=True)
    is_emergency = models.BooleanField(default=False)  # taken by the user, and reviewed by an admin afterwards
    starts_at = models.DateTimeField(default=timezone.now)
    ends_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    revoked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    reviewed_at = models.DateTimeField(null=True)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    was_justified = models.BooleanField(null=True)

    objects = GrantQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["user", "ends_at"], name="grant_user"),
            models.Index(fields=["facility", "ends_at"], name="grant_facility"),
            models.Index(fields=["ends_at"], name="grant_end"),
            models.Index(fields=["reviewed_at"], condition=models.Q(is_emergency=True), name="grant_review"),
        ]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def patient_uuid(self) -> UUID:
        return self.patient.uuid

    @property
    def is_current(self) -> bool:
        return not self.revoked_at and self.ends_at > timezone.now()
