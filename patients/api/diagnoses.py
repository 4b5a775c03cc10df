from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action

from clinic.accounts.permissions import Permission
from clinic.api.errors import renaming
from clinic.api.inputs import AN_ID, Input, ReasonInput, text
from clinic.api.resources import writes
from patients import models
from patients.api.rows import PatientField, Row, RowQuery, Rows
from patients.services import diagnoses

_KINDS = models.Diagnosis.Kind.values


class Diagnosis(Row):
    kind = serializers.ChoiceField(_KINDS)
    date = serializers.DateField()
    known_before = serializers.BooleanField()
    birth_expected = serializers.DateField(allow_null=True)
    withdrawn_at = serializers.DateTimeField(source="retired_at", allow_null=True)
    withdrawal_reason = serializers.CharField(source="retired_reason", allow_blank=True)


class DiagnosisInput(Input):
    example = {"patient": AN_ID, "kind": "type_2", "known_before": True, "settles": []}

    patient = PatientField()
    kind = serializers.ChoiceField(_KINDS)
    settles = serializers.ListField(
        child=serializers.RegexField(r"^([a-z]{1,20}:)?[0-9a-f]{32}:[0-9a-f]{16}$"),
        max_length=1000,
        help_text="`settles` from the patient's `care/`, as the doctor saw it. Any other flag stays open.",
    )
    date = serializers.DateField(source="on", required=False, help_text="Today if left out.")
    known_before = serializers.BooleanField(required=False)
    birth_expected = serializers.DateField(required=False, allow_null=True, help_text="For gestational diabetes.")
    told = serializers.BooleanField(required=False, help_text="The patient has been told.")
    keep_orders = serializers.BooleanField(required=False, help_text="Otherwise the booked tests are cancelled.")
    confirmed = serializers.BooleanField(required=False, help_text="A date before the screening has been checked.")
    note = text(2000, help_text="Needed where the results do not support the diagnosis.")


class DiagnosisQuery(RowQuery):
    kind = serializers.ChoiceField(_KINDS, required=False)


class Diagnoses(Rows):
    """Of a patient's diagnoses, the one entered last holds."""

    needs_to_write = Permission.DECIDE_CARE
    model, shown_as, query = models.Diagnosis, Diagnosis, DiagnosisQuery

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        return super().listed(filters).filter(retired_at=None)

    @writes(DiagnosisInput)
    def create(self, data: dict[str, Any]) -> models.Diagnosis:
        """Record a doctor's diagnosis."""
        with renaming({"on": "date"}):
            return diagnoses.diagnose(by=self.user, **data)

    @action(methods=["post"], detail=True)
    @writes(ReasonInput)
    def withdraw(self, data: dict[str, Any]) -> Any:
        """Withdraw a diagnosis.

        The flags that it settled open again.
        """
        diagnosis = self.find()
        diagnoses.withdraw_diagnosis(by=self.user, diagnosis=diagnosis, reason=data["reason"])
        return diagnosis
