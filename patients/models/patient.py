import json
from datetime import date
from typing import Any, Self
from uuid import UUID, uuid4

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from clinic.crypto.fields import EncryptedText
from patients.search import terms


class Sex(models.TextChoices):
    FEMALE = "female", _("Female")
    MALE = "male", _("Male")
    OTHER = "other", _("Other")


def shared_with(user: User) -> list[int]:
    return list(user.grants.model.objects.held_by(user).values_list("patient", flat=True))


class PatientQuerySet(models.QuerySet["Patient"]):
    def current(self) -> Self:
        return self.filter(merged_into=None)

    def visible_to(self, user: User, shared: list[int] | None = None) -> Self:
        """Those of the user's facility and those shared with the user, unless erased. `shared` spares a query."""
        if not user.can(Permission.VIEW_PATIENTS):
            return self.none()
        visible = models.Q(facility=user.facility_id)
        # Fetched first: for the many users with no grant, the query then keeps its plain use of the indexes.
        if shared := shared_with(user) if shared is None else shared:
            visible |= models.Q(pk__in=shared) | models.Q(merged_into__in=shared)
        return self.filter(visible, erased_at=None)


class Patient(models.Model):
    IDENTITY = ("name", "phone", "village", "second_contact", "folder_number")
    EDITABLE = (*IDENTITY, "sex", "birth_date", "birth_date_estimated", "consent_to_call", "died_on")
    AUDITED = (
        *("number", "facility_id", "sex", "birth_date", "birth_date_estimated", "consent_to_call", "died_on"),
        *("merged_into_id", "erased_at", "version"),
    )

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    number = models.CharField(_("Clinic number"), max_length=9, unique=True)
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="patients")
    name = EncryptedText(_("Name"), max_length=150)
    sex = models.CharField(_("Sex"), max_length=6, choices=Sex)
    birth_date = models.DateField(_("Date of birth"), db_index=True)
    birth_date_estimated = models.BooleanField(_("Age is an estimate"), default=False)
    phone = EncryptedText(_("Phone"), max_length=40, blank=True)
    village = EncryptedText(_("Village or area"), max_length=150, blank=True)
    second_contact = EncryptedText(_("Second contact"), max_length=200, blank=True)
    folder_number = EncryptedText(_("Folder number"), max_length=60, blank=True)
    consent_to_call = models.BooleanField(_("Agrees to be called"), null=True, blank=True)
    died_on = models.DateField(_("Date of death"), null=True, blank=True)
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="merged", db_index=False
    )
    erased_at = models.DateTimeField(null=True, blank=True)
    version = models.PositiveIntegerField(default=1)
    source_key = models.CharField(max_length=100, null=True, blank=True, unique=True)
    registered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    registered_at = models.DateTimeField(default=timezone.now)

    objects = PatientQuerySet.as_manager()

    class Meta:
        # Partial, or SQLite would take it for the quickest way to the patients who are not merged.
        indexes = [
            models.Index(fields=["merged_into"], name="patient_merged", condition=models.Q(merged_into__isnull=False)),
            # A list soon meets enough women or men with no index.
            models.Index(fields=["facility", "id"], name="patient_of_other_sex", condition=models.Q(sex="other")),
        ]

    def __str__(self) -> str:
        return str(self.uuid)  # never the name: this reaches logs

    def get_absolute_url(self) -> str:
        return reverse("patients:chart", args=[self.uuid])

    @property
    def patient_uuid(self) -> UUID:
        return self.uuid

    @property
    def shown_number(self) -> str:
        return "-".join(self.number[start : start + 3] for start in (0, 3, 6))

    @property
    def has_phone_number(self) -> bool:
        """A second contact may hold a name alone."""
        return bool(self.phone) or bool(terms.phones(self.second_contact))

    def age_on(self, day: date) -> int:
        born = self.birth_date
        return max(0, day.year - born.year - ((day.month, day.day) < (born.month, born.day)))

    @property
    def age(self) -> int:
        return self.age_on(self.died_on or timezone.localdate())


class PatientRevision(models.Model):
    """What an edit or a merge changed."""

    AUDITED = ("patient_id", "entered_by_id", "entered_at")
    MAY_CHANGE = ("patient_id",)

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="revisions")
    changes_json = EncryptedText(blank=True)  # field -> [before, after]
    reason = EncryptedText(blank=True)
    entered_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    entered_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def patient_uuid(self) -> UUID:
        return self.patient.uuid

    @property
    def changes(self) -> list[tuple[Any, Any, Any]]:
        fields = {field.name: field for field in Patient._meta.fields}
        return [(fields[name].verbose_name, *values) for name, values in json.loads(self.changes_json or "{}").items()]


class DuplicatePair(models.Model):
    """Two records that may be one person. The first is the older."""

    DERIVED = True

    first = models.ForeignKey(Patient, models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Patient, models.CASCADE, related_name="+")
    facility = models.ForeignKey(Facility, models.CASCADE, related_name="+", db_index=False)
    dismissed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second"], name="one_row_for_a_pair")]
        indexes = [models.Index(fields=["facility", "id"], name="open_pairs", condition=models.Q(dismissed=False))]

    def __str__(self) -> str:
        return f"{self.first_id} and {self.second_id}"
