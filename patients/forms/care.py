from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from clinic.web.forms import date_field, note_field
from patients.clinical.catalogue import MEASURES
from patients.clinical.danger import LIMITS
from patients.clinical.measure import Quantity
from patients.forms.values import ValuesForm
from patients.models import AlertAction, CareStep
from patients.services.measuring import alert_limits


class Seen(forms.Form):
    """Carries the tokens of what was on the screen, so that a decision settles that and nothing newer."""

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def clean_seen(self) -> list[str]:
        return str(self.cleaned_data["seen"]).split()


class AlertActionForm(Seen):
    kind = forms.ChoiceField(
        label=_("What was done"),
        choices=AlertAction.Kind.choices,
        widget=forms.RadioSelect,
        help_text=_("If you measured again, enter that reading as new vitals too."),
    )
    recheck_on = date_field(_("See the patient again on"))
    note = note_field(_("Note"), required=False)


class DoctorRequestForm(forms.Form):
    note = note_field(
        _("Why should the doctor see the patient?"), help_text=_("It shows on the chart and the referral letter.")
    )


class StepForm(forms.Form):
    kind = forms.ChoiceField(label=_("What has happened"), widget=forms.RadioSelect)
    on = date_field(_("On"))
    note = note_field(_("Note"), required=False)

    def __init__(self, *args: Any, kinds: list[CareStep.Kind], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["kind"].choices = [(kind.value, kind.label) for kind in kinds]  # type: ignore[attr-defined]


class LimitsForm(ValuesForm):
    def __init__(self, *args: Any, facility: Facility) -> None:
        super().__init__(*args)
        current = alert_limits(facility)
        for name, limit in LIMITS.items():
            measure = MEASURES[limit.measure]
            unit = facility.units.get(measure.key, measure.units[0].code)
            self.add_measure(
                name, measure, value=Quantity(current[name].by_unit[unit], unit), label=gettext(limit.label)
            )
            self.fields[name].help_text = _("Default: %(value)s") % {
                "value": measure.show(Quantity(limit.default.by_unit[unit], unit))
            }

    @property
    def limits(self) -> list[dict[str, Any]]:
        return self.rows(self.measures)
