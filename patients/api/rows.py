"""What the endpoints for a patient's clinical rows share."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.api import planning
from clinic.api.paging import PageQuery
from clinic.api.resources import Resource
from patients.models import Patient

_FIND_FEW = ("patient", "visit__origin", "uuid__in")


class PatientField(serializers.UUIDField):
    """A patient whom the user may see. The id of a merged record leads to the one that it joined."""

    def to_internal_value(self, data: Any) -> Any:
        visible = Patient.objects.visible_to(self.context["user"]).select_related("facility")
        if not (patient := visible.filter(uuid=super().to_internal_value(data)).first()):
            raise serializers.ValidationError(_("There is no such patient, or you may not see them."), "not_found")
        return patient.merged_into or patient


class RowQuery(PageQuery):
    patient = PatientField(required=False)


class Row(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="uuid")
    patient = serializers.UUIDField(source="patient_uuid")
    note = serializers.CharField(allow_blank=True)
    entered_at = serializers.DateTimeField()
    entered_by = serializers.CharField(source="entered_by.username", allow_null=True, help_text="A user name.")


class Rows(Resource):
    needs, needs_to_write = Permission.VIEW_PATIENTS, Permission.RECORD_CARE
    query: type[PageQuery] = RowQuery
    model: Any
    joined: tuple[str, ...] = ()

    def rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model.objects.visible_to(self.user)
        return rows.select_related("patient", *self.joined).prefetch_related("entered_by")

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        return narrowed(self.rows(), self.user, filters)


def narrowed(rows: QuerySet[Any], user: User, filters: dict[str, Any]) -> QuerySet[Any]:
    """Starts from one patient's or visit's rows, or those of a small facility, and only otherwise from a filter's."""
    start = Q(**{name: filters.pop(name) for name in _FIND_FEW if name in filters})
    if not start and planning.are_few(visible := Patient.objects.visible_to(user)):
        start = planning.starting_from(visible.values("pk"), "patient")
    if start and filters:
        return rows.filter(start, planning.checked_in(rows.model.objects.filter(**filters)))
    return rows.filter(start, **filters)
