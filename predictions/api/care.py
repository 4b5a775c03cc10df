from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from clinic.accounts.permissions import Permission
from clinic.api.base import ApiView
from clinic.api.schema import Alert
from clinic.audit import services as audit
from patients.clinical.diagnosis import Verdict
from patients.models import Patient
from predictions.api.risk import NextStep
from predictions.care.plan.actions import ActionKind, Role, Urgency
from predictions.care.presenters.clinician import get_next_step, summarize_action
from predictions.care.state import load_care


class Finding(serializers.Serializer[Any]):
    id = serializers.UUIDField(source="row.origin", help_text="Of the visit or the result.")
    is_result = serializers.BooleanField()
    date = serializers.DateField(source="row.date")
    texts = serializers.ListField(child=serializers.CharField())


class Support(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField([verdict.value for verdict in Verdict])
    statement = serializers.CharField()
    needed = serializers.CharField(allow_blank=True)


class Action(serializers.Serializer[Any]):
    kind = serializers.ChoiceField([kind.value for kind in ActionKind])
    urgency = serializers.ChoiceField([urgency.value for urgency in Urgency])
    due_date = serializers.DateField()
    role = serializers.ChoiceField([role.value for role in Role], help_text="Who acts.")
    text = serializers.CharField()


class Care(serializers.Serializer[Any]):
    patient = serializers.UUIDField(help_text="For a merged record, the one that it joined.")
    next_step = NextStep(allow_null=True)
    actions = Action(many=True, help_text="The care plan, most urgent first.")
    open_alerts = Alert(many=True)
    open_findings = Finding(many=True, help_text="Flags and results that wait for a doctor's decision.")
    diagnosis = serializers.UUIDField(allow_null=True, help_text="The one that holds.")
    support = Support(required=False, help_text="What the results support. For doctors.")
    settles = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Send it with a diagnosis."
    )


class PatientCare(ApiView):
    needs = Permission.VIEW_PATIENTS
    shown_as = Care

    def get(self, request: Request, id: UUID) -> Response:
        """A patient's care plan, and what is open."""
        found = get_object_or_404(Patient.objects.visible_to(self.user), uuid=id)
        care = load_care(found.merged_into or found)
        audit.note(self.user, "api.read", care.patient.uuid, what="care")
        shown: dict[str, Any] = {
            "patient": care.patient.uuid,
            "next_step": get_next_step(care.plan),
            "actions": [
                {
                    "kind": action.kind,
                    "urgency": action.urgency,
                    "due_date": action.due_date,
                    "role": action.role,
                    "text": str(summarize_action(action, care.plan)),
                }
                for action in care.plan.actions
            ],
            "open_alerts": [alert for _row, alert in care.record.open_alerts],
            "open_findings": care.open_findings,
            "diagnosis": care.record.diagnosis and care.record.diagnosis.uuid,
        }
        if self.user.can(Permission.DECIDE_CARE):
            shown |= {"support": care.record.support, "settles": care.open_tokens}
        return Response(Care(shown).data)
