"""Orders, diagnoses and what was done about them."""

from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from patients.clinical.diagnosis import DIAGNOSIS_NAMES, TEST_NAMES
from patients.models.rows import ClinicalRow


class LabTest(models.TextChoices):
    FASTING = "fasting", _(TEST_NAMES["fasting"])
    HBA1C = "hba1c", _(TEST_NAMES["hba1c"])
    OGTT = "ogtt", _(TEST_NAMES["ogtt"])


class LabOrder(ClinicalRow):
    """Open until it is retired or has a valid result, so a spoiled or voided result reopens it."""

    class Reason(models.TextChoices):
        DOCTOR = "doctor", _("Doctor's order")
        STANDING_ORDER = "standing_order", _("Standing order")
        RANDOM_CHECK = "random_check", _("Random check")

    class Closure(models.TextChoices):
        DECLINED = "declined", _("Declined by the patient")
        CANCELLED = "cancelled", _("Cancelled")

    AUDITED = (*ClinicalRow.AUDITED, "test", "due", "reason", "caveats", "closure")

    test = models.CharField(max_length=7, choices=LabTest)
    due = models.DateField()
    reason = models.CharField(max_length=14, choices=Reason)
    caveats = models.JSONField(default=list)  # keys of HBA1C_CAVEATS
    closure = models.CharField(max_length=9, choices=Closure, blank=True)

    class Meta:
        indexes = [models.Index(fields=["test", "id"], name="laborder_by_test")]

    @property
    def needs_fasting(self) -> bool:
        return self.test != LabTest.HBA1C


class Diagnosis(ClinicalRow):
    """The one entered last holds. Withdrawing it reopens what it settled."""

    class Kind(models.TextChoices):
        TYPE_2 = "type_2", _(DIAGNOSIS_NAMES["type_2"])
        TYPE_1 = "type_1", _(DIAGNOSIS_NAMES["type_1"])
        GESTATIONAL = "gestational", _(DIAGNOSIS_NAMES["gestational"])
        OTHER = "other", _(DIAGNOSIS_NAMES["other"])
        PREDIABETES = "prediabetes", _(DIAGNOSIS_NAMES["prediabetes"])
        NO_DIABETES = "no_diabetes", _(DIAGNOSIS_NAMES["no_diabetes"])

    LASTING = (Kind.TYPE_1, Kind.TYPE_2, Kind.OTHER)
    AUDITED = (*ClinicalRow.AUDITED, "kind", "known_before", "date", "birth_expected", "settles")
    AUDITED_SINCE = {2: ("basis",)}

    kind = models.CharField(max_length=11, choices=Kind)
    known_before = models.BooleanField(default=False)
    date = models.DateField()
    birth_expected = models.DateField(null=True)  # for gestational diabetes
    settles = models.JSONField(default=list)  # tokens of the visits and results that the doctor had in view
    basis = models.JSONField(default=list)  # tokens of the entries that held the evidence, settled earlier or not

    class Meta:
        indexes = [
            models.Index(fields=["kind", "id"], name="diagnosis_by_kind"),
            models.Index(fields=["date", "id"], name="diagnosis_by_date"),
        ]

    @property
    def is_diabetes(self) -> bool:
        return self.kind in (*self.LASTING, self.Kind.GESTATIONAL)

    def is_same_condition(self, other: Diagnosis) -> bool:
        return self.kind == other.kind or (self.kind in self.LASTING and other.kind in self.LASTING)


class CareStep(ClinicalRow):
    class Kind(models.TextChoices):
        TOLD = "told", _("Told the diagnosis")
        IN_CARE = "in_care", _("Seen in diabetes care")
        GAVE_BIRTH = "gave_birth", _("Pregnancy ended")

    AUDITED = (*ClinicalRow.AUDITED, "diagnosis_id", "kind", "date")

    diagnosis = models.ForeignKey(Diagnosis, models.PROTECT, related_name="steps")
    kind = models.CharField(max_length=10, choices=Kind)
    date = models.DateField()


class AlertAction(ClinicalRow):
    class Kind(models.TextChoices):
        REFERRED = "referred", _("Referred to hospital")
        TREATED = "treated", _("Treated here")
        REPEATED = "repeated", _("Measured again: no danger")
        REFUSED = "refused", _("The patient refused care")
        OTHER = "other", _("Other, as noted")

    AUDITED = (*ClinicalRow.AUDITED, "kind", "settles")
    AUDITED_SINCE = {2: ("recheck_on",)}

    kind = models.CharField(max_length=8, choices=Kind)
    settles = models.JSONField()  # alert tokens; for a referral made at a review, that review's tokens too
    recheck_on = models.DateField(null=True)


class DoctorRequest(ClinicalRow):
    """A nurse sends the patient to the doctor. `note` holds the reason."""

    AUDITED = (*ClinicalRow.AUDITED, "origin", "facility_id")

    origin = models.UUIDField(default=uuid4)  # unlike `uuid`, it is kept by an export
    facility = models.ForeignKey(Facility, models.PROTECT, null=True, related_name="+", db_index=False)

    @property
    def token(self) -> str:
        """What a doctor's decision refers to. A request has no values, so its fingerprint is constant."""
        return f"request:{self.origin.hex}:{0:016}"
