"""What the endpoints for visits and for results share."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from clinic.api.inputs import Input, ReasonInput, text
from clinic.api.paging import Days
from clinic.api.resources import writes
from clinic.api.schema import Alert
from patients.api.rows import Row, RowQuery, Rows
from patients.api.values import Measures, read_values, without_blanks
from patients.clinical import danger
from patients.models import Measured, Source
from patients.record import attach_readings
from patients.services import measuring
from patients.services.changes import changed_meanwhile


class MeasuredRow(Row):
    id = serializers.UUIDField(source="origin", help_text="Stays the same through corrections.")
    revision = serializers.UUIDField(source="uuid", help_text="Changes with each correction.")
    alerts = Alert(many=True, help_text="Show these to the person who entered the values, at once.")
    taken_at = serializers.DateTimeField()
    date = serializers.DateField(help_text="In the facility's time zone.")
    meter = serializers.CharField(allow_blank=True)
    entered_through = serializers.ChoiceField(Source.values, source="source")
    voided_at = serializers.DateTimeField(source="retired_at", allow_null=True)
    void_reason = serializers.CharField(source="retired_reason", allow_blank=True)


class MeasuredInput(Input):
    taken_at = serializers.DateTimeField(required=False, help_text="For a new entry, now if left out.")
    meter = text(40)
    note = text(2000)
    confirmed = serializers.BooleanField(required=False, help_text="A person has checked the unlikely values.")


class RevisionInput(ReasonInput):
    revision = serializers.UUIDField(help_text="The one that you read. If it is no longer current, nothing is saved.")


class MeasuredQuery(RowQuery):
    date_from = serializers.DateField(required=False, help_text="Lists by date, latest first.")
    date_to = serializers.DateField(required=False, help_text="Inclusive.")


class MeasuredRows(Rows):
    id_field = "origin"
    query: type[RowQuery] = MeasuredQuery
    measures: Measures
    reading_link: str

    def listed(self, filters: dict[str, Any]) -> QuerySet[Any]:
        return super().listed(filters).filter(retired_at=None)

    def days(self, filters: dict[str, Any]) -> Days | None:
        if not filters.keys() & {"date_from", "date_to", "test"}:  # one index then both filters and sorts
            return None
        return filters.pop("date_from", date.min), filters.pop("date_to", date.max)

    def prepare(self, rows: Sequence[Measured]) -> None:
        attach_readings(self.reading_link, rows)

    def alerts_for(self, values: dict[str, Any], limits: danger.Limits) -> list[danger.Alert]:
        raise NotImplementedError

    def handle_exception(self, exc: Exception) -> Response:
        """A dangerous value must not wait for another field to be mended, so a refusal carries its alerts too."""
        response = super().handle_exception(exc)
        sent = self.sent
        if isinstance(sent, dict) and isinstance(sent.get("values"), dict):
            readable = without_blanks(read_values(sent["values"], self.measures)[0])
            alerts = self.alerts_for(readable, measuring.alert_limits(self.user.facility))
            response.data["alerts"] = Alert(alerts, many=True).data
        return response

    def as_seen(self, data: dict[str, Any]) -> Any:
        """The row in the address, if it still is as the client read it."""
        row = self.find()
        if row.uuid != data.pop("revision") or row.retired_at:
            raise changed_meanwhile()
        return row

    @action(methods=["post"], detail=True)
    @writes(RevisionInput)
    def void(self, data: dict[str, Any]) -> Any:
        """Void one that should never have been entered.

        It leaves the lists, and can still be read by its id.
        """
        row = self.as_seen(data)
        measuring.void(by=self.user, rows=[row], reason=data["reason"])
        return row
