from typing import Any

from rest_framework import serializers

from clinic.api.errors import renaming
from clinic.api.inputs import AN_ID, text
from clinic.api.resources import writes
from patients import models
from patients.api.measured import MeasuredInput, MeasuredRow, MeasuredRows, RevisionInput
from patients.api.rows import PatientField
from patients.api.values import unsaved_alerts, values_field, without_blanks
from patients.clinical import danger
from patients.clinical.catalogue import MEASURES
from patients.services import visits
from patients.services.changes import require_can_retire
from patients.services.correction_reasons import resolve_correction_reason

_MEASURES = {key: measure for key, measure in MEASURES.items() if key not in ("age", "sex")}  # those are the patient's
_FIELDS = {key: f"values.{key}" for key in _MEASURES} | {"age": "taken_at"}
_SentValues = values_field(_MEASURES, "VisitValuesInput", sent=True)


class Visit(MeasuredRow):
    site = serializers.CharField(source="site.name", allow_null=True, help_text="Null at the clinic itself.")
    values = values_field(_MEASURES, "VisitValues", sent=False)(source="observations")


class VisitInput(MeasuredInput):
    example = {"patient": AN_ID, "values": {"weight": "84 kg", "glucose": "6.4 mmol/L", "glucose_timing": "fasting"}}

    patient = PatientField()
    site = text(80, allow_null=True, help_text="The place of an outreach.")
    values = _SentValues()


class VisitCorrection(RevisionInput, MeasuredInput):
    example = {"revision": AN_ID, "reason": "Mistyped", "values": {"weight": "48 kg"}}

    reason = text(2000, help_text="Required, unless the correction only adds values that were blank.")
    site = text(80, allow_null=True)
    values = _SentValues(required=False)


class Visits(MeasuredRows):
    model, shown_as, joined = models.Visit, Visit, ("site",)
    measures, reading_link = _MEASURES, "visit_id"

    def alerts_for(self, values: dict[str, Any], limits: danger.Limits) -> list[danger.Alert]:
        return unsaved_alerts(values, limits)

    @writes(VisitInput)
    def create(self, data: dict[str, Any]) -> models.Visit:
        """Record a visit.

        Danger alerts come in this answer. The score follows in `screenings/`.
        """
        data["site"] = visits.site_named(self.user.facility, data.get("site") or "")
        entry = visits.VisitEntry(observations=without_blanks(data.pop("values")), source=models.Source.API, **data)
        with renaming(_FIELDS):
            return visits.record_visits(by=self.user, entries=[entry])[0]

    @writes(VisitCorrection)
    def partial_update(self, data: dict[str, Any]) -> models.Visit:
        """Correct a visit.

        What you leave out stays as it was, and a value of null is removed. The old revision stays in the history.
        """
        visit, reason = self.as_seen(data), data.pop("reason", "")
        require_can_retire(self.user, visit)
        if "site" in data:
            data["site"] = visits.site_named(visit.facility, data["site"] or "")
        observations = without_blanks(visit.observations | data.pop("values", {}))
        kept = {name: getattr(visit, name) for name in ("patient", "taken_at", "meter", "note", "site")}
        entry = visits.VisitEntry(observations=observations, source=models.Source.API, **kept | data)
        reason = resolve_correction_reason(visit, entry, reason)
        with renaming(_FIELDS):
            return visits.correct_visit(by=self.user, visit=visit, entry=entry, reason=reason)
