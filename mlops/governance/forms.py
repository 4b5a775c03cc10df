from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from clinic.web.forms import note_field
from clinic.web.tags import percent
from mlops.governance.models import GateReport
from mlops.ml.monitoring.thresholds import choices
from predictions.models import Activation, ModelVersion
from predictions.scoring.model import Cutoffs


class ActivationForm(forms.Form):
    report = forms.ModelChoiceField(GateReport.objects.none(), to_field_name="uuid", widget=forms.HiddenInput)
    reason = note_field(_("Why are you activating it?"), help_text=_("Kept with your name. Name no patient."))
    override = forms.BooleanField(label=_("Override the gate: I accept that this model has not passed"), required=False)

    def __init__(self, data: Any, version: ModelVersion, report: GateReport | None) -> None:
        super().__init__(data, initial={"report": report and report.uuid})
        self.fields["report"].queryset = version.gate_reports.all()  # type: ignore[attr-defined]
        if not (report and report.needs_override):
            del self.fields["override"]


class RollbackForm(forms.Form):
    undoing = forms.ModelChoiceField(Activation.objects.all(), to_field_name="uuid")


class ImportForm(forms.Form):
    file = forms.FileField(label=_("Model file"), widget=forms.FileInput({"accept": ".json,application/json"}))


class ThresholdsForm(forms.Form):
    high = forms.TypedChoiceField(label=_("High from"), coerce=float, help_text=_("Flagged for a confirmatory test."))
    medium = forms.TypedChoiceField(
        label=_("Medium from"), coerce=float, help_text=_("Advice, and a rescreen in a year.")
    )

    def __init__(self, data: Any, current: Cutoffs) -> None:
        super().__init__(data, initial={"medium": repr(current.medium), "high": repr(current.high)})
        for field in self.fields.values():
            field.choices = [(repr(step), percent(step)) for step in choices(current)]  # type: ignore[attr-defined]
