from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.accounts.permissions import Permission
from clinic.api import planning
from clinic.api.inputs import Input, text
from clinic.api.paging import PageQuery
from clinic.api.resources import Resource, writes
from clinic.api.schema import REFUSALS
from patients import models
from patients.clinical.catalogue import MEASURES
from patients.search.query import SHOWN, find
from patients.services import registration


class Patient(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="uuid")
    version = serializers.IntegerField(help_text="Rises with each edit.")
    number = serializers.CharField()
    name = serializers.CharField()
    sex = serializers.ChoiceField(models.Sex.values)
    age = serializers.IntegerField()
    birth_date = serializers.DateField()
    birth_date_estimated = serializers.BooleanField()
    phone = serializers.CharField(allow_blank=True)
    village = serializers.CharField(allow_blank=True)
    second_contact = serializers.CharField(allow_blank=True)
    folder_number = serializers.CharField(allow_blank=True)
    consent_to_call = serializers.BooleanField(allow_null=True)
    died_on = serializers.DateField(allow_null=True)
    registered_at = serializers.DateTimeField()
    merged_into = serializers.UUIDField(source="merged_into.uuid", allow_null=True)
    likely_duplicates = serializers.ListField(child=serializers.UUIDField(), help_text="Staff merge them on the pages.")


class _Details(Input):
    birth_date = serializers.DateField(required=False)
    age = serializers.IntegerField(
        min_value=0,
        max_value=int(MEASURES["age"].possible[1]),
        required=False,
        help_text="In years, where the date of birth is unknown.",
    )
    phone = text(40)
    village = text(150)
    second_contact = text(200)
    folder_number = text(60)
    consent_to_call = serializers.BooleanField(required=False, allow_null=True)
    died_on = serializers.DateField(required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "age" in attrs and "birth_date" in attrs:
            raise serializers.ValidationError({"age": _("Send the date of birth or an age, not both.")})
        if "age" in attrs:
            born = registration.estimated_birth_date(attrs.pop("age"), self.context["user"].facility.today())
            return attrs | {"birth_date": born, "birth_date_estimated": True}
        return attrs


class PatientInput(_Details):
    example = {"name": "Ada Example", "sex": "female", "age": 52}

    name = serializers.CharField(max_length=150)
    sex = serializers.ChoiceField(models.Sex.values)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"age", "birth_date"}:
            raise serializers.ValidationError({"birth_date": _("Send the date of birth or an age.")}, "required")
        return super().validate(attrs)


class PatientEdit(_Details):
    example = {"version": 1, "birth_date": "1974-02-01"}

    version = serializers.IntegerField(help_text="The one that you read. If it is no longer current, nothing is saved.")
    name = serializers.CharField(max_length=150, required=False)
    sex = serializers.ChoiceField(models.Sex.values, required=False)
    reason = text(2000)


class PatientQuery(PageQuery):
    sex = serializers.ChoiceField(models.Sex.values, required=False)


class SearchInput(Input):
    text = serializers.CharField(max_length=150, help_text="A name, phone, clinic number or folder number.")


class _PatientRows(Resource):
    needs = Permission.VIEW_PATIENTS
    shown_as, query = Patient, PatientQuery

    def rows(self) -> QuerySet[Any]:
        return models.Patient.objects.visible_to(self.user).prefetch_related("merged_into")

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        patients = models.Patient.objects
        of_sex = [planning.among(patients.filter(**filters))] if filters else []
        return patients.current().filter(planning.among(patients.visible_to(self.user)), *of_sex)

    def prepare(self, rows: Sequence[Any]) -> None:
        ids, alike = [row.pk for row in rows], defaultdict(list)
        pairs = models.DuplicatePair.objects.filter(Q(first__in=ids) | Q(second__in=ids), dismissed=False)
        for first, second in pairs.values_list("first__uuid", "second__uuid"):
            alike[first].append(second)
            alike[second].append(first)
        for row in rows:
            row.likely_duplicates = alike[row.uuid] if row.facility_id == self.user.facility_id else []


class Patients(_PatientRows):
    needs_to_write = Permission.RECORD_CARE

    @writes(PatientInput)
    def create(self, data: dict[str, Any]) -> models.Patient:
        """Register a patient.

        It needs a name, a sex, and a date of birth or an age. A record like another is saved, and listed as such.
        """
        return registration.register_patients(by=self.user, patients=[models.Patient(**data)])[0]

    @writes(PatientEdit)
    def partial_update(self, data: dict[str, Any]) -> models.Patient:
        """Edit a patient's details.

        What you leave out stays as it was. Scores follow a change of age or sex.
        """
        patient, version, reason = self.find(), data.pop("version"), data.pop("reason", "")
        if data.get("birth_date", patient.birth_date) != patient.birth_date:
            data.setdefault("birth_date_estimated", False)
        return registration.edit_patient(by=self.user, patient=patient, version=version, changes=data, reason=reason)


class Search(_PatientRows):
    @extend_schema(
        request=SearchInput,
        responses={200: inline_serializer("Matches", {"results": Patient(many=True)})} | REFUSALS,
        description=f"The best {SHOWN} matches. It is a POST so that no name stands in an address or a log.",
    )
    def search(self, request: Request) -> Response:
        """Find patients."""
        sent = SearchInput(data=request.data)
        sent.is_valid(raise_exception=True)
        return Response({"results": self.show(find(self.user, sent.validated_data["text"]))})
