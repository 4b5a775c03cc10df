from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from rest_framework import serializers

from clinic.api.errors import renaming
from clinic.api.inputs import AN_ID
from clinic.api.resources import writes
from patients.api.measured import MeasuredInput, MeasuredQuery, MeasuredRow, MeasuredRows, RevisionInput
from patients.api.rows import PatientField
from patients.api.values import values_field, without_blanks
from patients.clinical import danger
from patients.clinical.catalogue import MEASURES
from patients.clinical.criteria import Criteria
from patients.clinical.diagnosis import HBA1C_CAVEATS
from patients.models import LabOrder, LabResult, LabTest, Source
from patients.record import Record, load_record
from patients.services import results

_MEASURES = {part: MEASURES[results.measure_of(part)] for parts in results.PARTS.values() for part in parts}
_FIELDS = {part: f"values.{part}" for part in _MEASURES}
_SentValues = values_field(_MEASURES, "ResultValuesInput", sent=True)


def caveats_field(**options: Any) -> serializers.ListField:
    known = serializers.ChoiceField(list(HBA1C_CAVEATS))
    return serializers.ListField(child=known, max_length=20, help_text="What makes an HbA1c unreliable.", **options)


def require_caveats(data: dict[str, Any]) -> None:
    """Silence is not "none": with one of these, a normal HbA1c clears nobody."""
    if data["test"] == LabTest.HBA1C and "caveats" not in data:
        message = _("Say what makes an HbA1c unreliable for this patient, or send [] for nothing.")
        raise ValidationError({"caveats": ValidationError(message, code="required")})


class Result(MeasuredRow):
    order = serializers.UUIDField(source="order.uuid", allow_null=True)
    test = serializers.ChoiceField(LabTest.values)
    values = values_field(_MEASURES, "ResultValues", sent=False)(source="quantities")
    ranges = serializers.SerializerMethodField(help_text="Each value's range, by the facility's criteria of the day.")
    sample = serializers.ChoiceField(LabResult.Sample.values)
    device = serializers.ChoiceField(LabResult.Device.values)
    pregnant = serializers.BooleanField()
    caveats = caveats_field()

    def get_ranges(self, result: LabResult) -> dict[str, str | None]:
        ranges = (item.range(Criteria(result.criteria)) for item in result.evidence)
        return dict(zip(result.quantities, ranges, strict=True))


class _Circumstances(MeasuredInput):
    values = _SentValues(required=False)
    sample = serializers.ChoiceField(LabResult.Sample.values, required=False, help_text="At first `valid`.")
    pregnant = serializers.BooleanField(required=False, help_text="At first what her recent visits say.")
    caveats = caveats_field(required=False)


class ResultInput(_Circumstances):
    example = {"patient": AN_ID, "test": "fasting", "device": "laboratory", "values": {"fasting": "7.2 mmol/L"}}

    patient = PatientField()
    test = serializers.ChoiceField(LabTest.values)
    device = serializers.ChoiceField(LabResult.Device.values, help_text="Whether a result may diagnose turns on it.")
    order = serializers.UUIDField(required=False, help_text="If left out, the patient's open order for this test.")


class ResultCorrection(RevisionInput, _Circumstances):
    example = {"revision": AN_ID, "reason": "Mistyped", "values": {"fasting": "7.4 mmol/L"}}

    device = serializers.ChoiceField(LabResult.Device.values, required=False)


class ResultQuery(MeasuredQuery):
    test = serializers.ChoiceField(LabTest.values, required=False, help_text="Lists by date, latest first.")


class Results(MeasuredRows):
    model, shown_as, query, joined = LabResult, Result, ResultQuery, ("order",)
    measures, reading_link = _MEASURES, "result_id"

    def alerts_for(self, values: dict[str, Any], limits: danger.Limits) -> list[danger.Alert]:
        return results.result_alerts(values, limits)

    @writes(ResultInput)
    def create(self, data: dict[str, Any]) -> LabResult:
        """Record the result of a confirmatory test.

        A tolerance test needs `ogtt_2h`. A spoiled or non-fasting sample leaves the order open.
        """
        record, facility = load_record(data["patient"]), self.user.facility
        day = facility.date_of(data["taken_at"]) if "taken_at" in data else facility.today()
        if "order" in data:
            data["order"] = _order(record, data["order"])
        else:
            # An order carries the doctor's caveats, without which a normal HbA1c would clear the patient.
            placed = (order for order in record.open_orders if facility.date_of(order.entered_at) <= day)
            data["order"] = next((order for order in placed if order.test == data["test"]), None)
        if not data["order"]:
            require_caveats(data)
        data.setdefault("pregnant", record.may_be_pregnant(day))
        entry = results.ResultEntry(values=without_blanks(data.pop("values", {})), source=Source.API, **data)
        with renaming(_FIELDS):
            return results.record_results(by=self.user, entries=[entry])[0]

    @writes(ResultCorrection)
    def partial_update(self, data: dict[str, Any]) -> LabResult:
        """Correct a result.

        What you leave out stays as it was, and a value of null is removed. The old revision stays in the history.
        """
        result, reason = self.as_seen(data), data.pop("reason")
        values = without_blanks(result.quantities | data.pop("values", {}))
        names = ("patient", "taken_at", "meter", "note", "test", "sample", "device", "pregnant", "caveats")
        kept = {name: getattr(result, name) for name in names}
        entry = results.ResultEntry(values=values, source=Source.API, **kept | data)
        with renaming(_FIELDS):
            return results.correct_result(by=self.user, result=result, entry=entry, reason=reason)


def _order(record: Record, id_: UUID) -> LabOrder:
    if not (order := next((order for order in record.orders if order.uuid == id_), None)):
        raise ValidationError({"order": ValidationError(_("This patient has no such order."), code="not_found")})
    return order
