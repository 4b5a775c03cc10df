from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action

from clinic.api import planning
from clinic.api.inputs import AN_ID, Input, ReasonInput
from clinic.api.resources import writes
from patients.api.results import caveats_field, require_caveats
from patients.api.rows import PatientField, Row, RowQuery, Rows
from patients.models import LabOrder, LabTest
from patients.record import load_records
from patients.services import orders
from patients.sharing.models import Grant
from predictions.models import WorkItem


class Order(Row):
    test = serializers.ChoiceField(LabTest.values)
    due = serializers.DateField()
    reason = serializers.ChoiceField(LabOrder.Reason.values)
    caveats = caveats_field()
    needs_fasting = serializers.BooleanField()
    status = serializers.SerializerMethodField()
    result = serializers.UUIDField(source="result.origin", allow_null=True)
    closed_because = serializers.CharField(source="retired_reason", allow_blank=True)

    @extend_schema_field(serializers.ChoiceField(["open", "answered", *LabOrder.Closure.values]))
    def get_status(self, order: Any) -> str:
        if order.retired_at:
            return order.closure or LabOrder.Closure.CANCELLED
        return "answered" if order.result else "open"


class OrderInput(Input):
    example = {"patient": AN_ID, "test": "hba1c", "caveats": []}

    patient = PatientField()
    test = serializers.ChoiceField(LabTest.values)
    due = serializers.DateField(required=False, help_text="Today if left out.")
    caveats = caveats_field(required=False)


class ClosureInput(ReasonInput):
    closure = serializers.ChoiceField(LabOrder.Closure.values)


class OrderQuery(RowQuery):
    test = serializers.ChoiceField(LabTest.values, required=False)
    status = serializers.ChoiceField(["open"], required=False, help_text="The tests that are still to be taken.")


class Orders(Rows):
    model, shown_as, query = LabOrder, Order, OrderQuery

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        if not filters.pop("status", None):
            return super().listed(filters)
        due = WorkItem.objects.filter(kind=WorkItem.Kind.TEST)
        shared = Grant.objects.held_by(self.user).values("patient")
        visible = due.filter(facility=self.user.facility_id), due.filter(patient__in=shared)
        if all(map(planning.are_few, visible)):
            filters["uuid__in"] = [target for items in visible for target in items.values_list("target", flat=True)]
        return super().listed(filters).filter(Exists(due.filter(patient=OuterRef("patient"), target=OuterRef("uuid"))))

    def prepare(self, rows: Sequence[Any]) -> None:
        records = {record.patient.pk: record for record in load_records({order.patient_id for order in rows})}
        for order in rows:
            order.result = records[order.patient_id].result_of(order)

    @writes(OrderInput)
    def create(self, data: dict[str, Any]) -> LabOrder:
        """Order a confirmatory test.

        A nurse may where the facility has a standing order.
        """
        require_caveats(data)
        data.setdefault("due", data["patient"].facility.today())
        return orders.order_test(by=self.user, **data)

    @action(methods=["post"], detail=True)
    @writes(ClosureInput)
    def close(self, data: dict[str, Any]) -> Any:
        """Close an order that was declined or cancelled.

        A flag behind it goes back to the doctor.
        """
        order = self.find()
        orders.close_order(by=self.user, order=order, **data)
        return order
