from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet
from rest_framework import serializers

from clinic.accounts.permissions import Permission
from clinic.api.resources import Resource
from patients.api.rows import RowQuery, narrowed
from patients.clinical import stored
from patients.clinical.flags import Band
from patients.models import Patient
from predictions import models
from predictions.api.risk import Risk, risk_json
from predictions.care.presenters.clinician import get_next_step
from predictions.care.state import Screened, load_cares
from predictions.risk_view import RiskView


class _About(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="uuid")
    patient = serializers.UUIDField(source="patient_uuid")
    visit = serializers.UUIDField(source="visit.origin")
    status = serializers.ChoiceField(models.Screening.Status.values, help_text="The risk is unknown until `done`.")
    current = serializers.BooleanField(source="is_current", help_text="False after a correction or a void.")
    scored_at = serializers.DateTimeField(allow_null=True)


class Screening(_About, Risk):
    """`next_step` is the patient's as a whole, now: a low score never speaks over an earlier flag."""

    @cached_property
    def _about(self) -> _About:
        return _About()

    def to_representation(self, instance: Any) -> dict[str, Any]:
        observations = stored.from_json(instance.observations)
        view = RiskView.of_visit(Screened(instance.visit, observations, instance, instance.override))
        with_risk = self.context["user"].can(Permission.VIEW_RISK)
        return self._about.to_representation(instance) | risk_json(view, instance.advice, with_risk=with_risk)


class ScreeningQuery(RowQuery):
    visit = serializers.UUIDField(source="visit__origin", required=False)
    band = serializers.ChoiceField(
        [band.value for band in Band], required=False, help_text="As scored, before any override. Not for nurses."
    )

    def validate_band(self, band: str) -> str:
        if not self.context["user"].can(Permission.VIEW_RISK):
            raise PermissionDenied
        return band


class Screenings(Resource):
    """Each visit has one current screening, from the moment that it is saved. A worker completes it."""

    needs = Permission.VIEW_PATIENTS
    shown_as, query = Screening, ScreeningQuery

    def rows(self) -> QuerySet[Any]:
        visible = Patient.objects.visible_to(self.user).filter(pk=OuterRef("patient"))
        return models.Screening.objects.filter(Exists(visible)).select_related("visit").prefetch_related("version")

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        return narrowed(self.rows(), self.user, filters).filter(is_current=True)

    def prepare(self, rows: Sequence[Any]) -> None:
        cares = {care.patient.pk: care for care in load_cares({row.patient_id for row in rows})}
        for row in rows:
            care = cares[row.patient_id]
            row.patient, row.advice = care.patient, get_next_step(care.plan)
            row.override = next((screened.override for screened in care.visits if screened.screening == row), None)
