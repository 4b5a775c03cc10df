"""Visits and confirmatory results: the two kinds of row that hold readings."""

from functools import cached_property
from typing import Any, cast
from uuid import uuid4

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from patients.clinical import stored
from patients.clinical.danger import Alert
from patients.clinical.diagnosis import Evidence
from patients.clinical.flags import CLASSIC_SYMPTOMS
from patients.clinical.measure import Comparator, Quantity, Value
from patients.clinical.stored_alerts import compute_alert_fingerprint, deserialize_alert
from patients.models.care import LabOrder, LabTest
from patients.models.rows import ClinicalRow, Source


class Site(models.Model):
    """A place of outreach."""

    facility = models.ForeignKey(Facility, models.PROTECT, related_name="sites")
    name = models.CharField(max_length=80)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["facility", "name"], name="one_site_of_a_name")]

    def __str__(self) -> str:
        return self.name


class Measured(ClinicalRow):
    AUDITED: tuple[str, ...] = (
        *ClinicalRow.AUDITED,
        *("origin", "facility_id", "taken_at", "date", "meter", "criteria", "historical", "source"),
        *("raised_alerts", "audited_readings"),
    )

    origin = models.UUIDField(default=uuid4, db_index=True)  # shared by a row and its corrections; URLs carry it
    facility = models.ForeignKey(Facility, models.PROTECT, related_name="+", db_index=False)
    taken_at = models.DateTimeField()
    date = models.DateField()  # in the facility's zone
    meter = models.CharField(max_length=40, blank=True)
    # The criteria and alerts of the day are kept, so that a later setting neither closes nor raises an old flag.
    criteria = models.CharField(max_length=3)
    raised_alerts = models.JSONField(default=list)
    historical = models.BooleanField(default=False)  # entered too late to be today's work
    source = models.CharField(max_length=6, choices=Source, default=Source.PAGE)
    source_key = models.CharField(max_length=100, null=True)  # noqa: DJ001 (unique where there is one)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["date", "id"], name="%(class)s_by_date")]
        constraints = [
            models.UniqueConstraint(
                fields=["origin"], condition=models.Q(retired_at=None), name="one_current_%(class)s"
            ),
            models.UniqueConstraint(
                fields=["source_key"],
                condition=models.Q(retired_at=None, source_key__isnull=False),
                name="one_%(class)s_from_a_source",
            ),
        ]

    @property
    def is_imported_history(self) -> bool:
        """True for an old entry from a file or another system, which a later reading supersedes."""
        return self.historical and self.source != Source.PAGE

    @cached_property
    def values(self) -> list[Reading]:
        return list(self.readings.all())  # type: ignore[attr-defined]

    @property
    def audited_readings(self) -> list[list[Any]]:
        return sorted([r.measure, r.timing, r.value, r.unit, r.comparator, r.device] for r in self.values)

    @cached_property
    def alerts(self) -> list[Alert]:
        return [deserialize_alert(alert) for alert in self.raised_alerts]

    def alert_token(self, alert: Alert) -> str:
        """What a doctor's action refers to. It outlives a correction that leaves this finding as it was."""
        return f"{self.origin.hex}:{compute_alert_fingerprint(alert)}"


class Visit(Measured):
    AUDITED = (*Measured.AUDITED, "site_id", "answers")

    site = models.ForeignKey(Site, models.PROTECT, null=True, related_name="+", db_index=False)  # none: at the clinic
    answers = models.JSONField(default=dict)  # yes/no and choices; unknown is absent

    class Meta(Measured.Meta):
        indexes = [*Measured.Meta.indexes, models.Index(fields=["entered_by", "entered_at"])]

    def get_absolute_url(self) -> str:
        return reverse("patients:visit", args=[self.origin])

    @cached_property
    def observations(self) -> dict[str, Value]:
        """As entered. `Record.get_observations` adds what follows from the patient."""
        observations = dict(self.answers)
        for reading in self.values:
            observations[reading.measure] = reading.quantity
            qualifiers = {"glucose_timing": reading.timing, "glucose_device": reading.device}
            observations |= {key: value for key, value in qualifiers.items() if value}
        return observations

    @cached_property
    def token(self) -> str:
        """What a doctor's decision refers to. A corrected value needs a new decision; a corrected time does not."""
        return f"{self.origin.hex}:{stored.fingerprint(self.observations)}"

    @property
    def has_symptoms(self) -> bool:
        return any(self.answers.get(key) for key in (*CLASSIC_SYMPTOMS, "ketoacidosis_signs"))

    @cached_property
    def evidence(self) -> list[Evidence]:
        return [
            Evidence(
                test=reading.test,
                result=reading.quantity,
                date=self.date,
                laboratory=reading.device == "laboratory",
                confirmatory=False,
                pregnant=bool(self.answers.get("pregnant")),
                symptoms=self.has_symptoms,
            )
            for reading in self.values
            if reading.measure in ("glucose", "hba1c")
        ]


class LabResult(Measured):
    class Sample(models.TextChoices):
        VALID = "valid", _("Good")
        NOT_FASTING = "not_fasting", _("The patient had not fasted")
        SPOILED = "spoiled", _("Spoiled or lost")

    class Device(models.TextChoices):
        LABORATORY = "laboratory", _("Laboratory")
        METER = "meter", _("Meter")

    AUDITED = (*Measured.AUDITED, "order_id", "test", "sample", "device", "pregnant", "caveats")

    order = models.ForeignKey(LabOrder, models.PROTECT, null=True, related_name="results")
    test = models.CharField(max_length=7, choices=LabTest)
    sample = models.CharField(max_length=11, choices=Sample, default=Sample.VALID)
    device = models.CharField(max_length=10, choices=Device, default=Device.LABORATORY)
    pregnant = models.BooleanField(default=False)
    caveats = models.JSONField(default=list)  # keys of HBA1C_CAVEATS

    class Meta(Measured.Meta):
        indexes = [*Measured.Meta.indexes, models.Index(fields=["test", "date", "id"], name="labresult_by_test")]

    def get_absolute_url(self) -> str:
        return reverse("patients:result", args=[self.origin])

    @property
    def is_valid(self) -> bool:
        return self.sample == self.Sample.VALID

    @property
    def quantities(self) -> dict[str, Quantity]:
        """By part of the test: "fasting", "ogtt_1h", "ogtt_2h" or "hba1c"."""
        return {reading.test: reading.quantity for reading in self.values}

    @cached_property
    def token(self) -> str:
        caveats = ", ".join(f"'{caveat}'" for caveat in self.caveats)
        circumstances = f"['{self.sample}', '{self.device}', {self.pregnant}, [{caveats}]]"  # stored data
        return f"{self.origin.hex}:{stored.fingerprint({**self.quantities, 'circumstances': circumstances})}"

    @cached_property
    def evidence(self) -> list[Evidence]:
        """A sample taken after food still shows a very high glucose."""
        return [
            Evidence(
                test=part if self.is_valid else "random",
                result=value,
                date=self.date,
                laboratory=self.device == self.Device.LABORATORY,
                pregnant=self.pregnant,
                caveats=tuple(self.caveats),
            )
            for part, value in self.quantities.items()
        ]


class Reading(models.Model):
    """One number, in the unit in which it was entered."""

    visit = models.ForeignKey(Visit, models.PROTECT, null=True, related_name="readings")
    result = models.ForeignKey(LabResult, models.PROTECT, null=True, related_name="readings")
    measure = models.CharField(max_length=30)
    value = models.DecimalField(max_digits=10, decimal_places=4)
    unit = models.CharField(max_length=10, blank=True)
    comparator = models.CharField(max_length=1, blank=True)
    timing = models.CharField(max_length=10, blank=True)
    device = models.CharField(max_length=10, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.measure

    @property
    def quantity(self) -> Quantity:
        return Quantity(self.value, self.unit, cast(Comparator, self.comparator))

    @property
    def test(self) -> str:
        return "hba1c" if self.measure == "hba1c" else self.timing
