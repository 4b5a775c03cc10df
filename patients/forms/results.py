from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from clinic.web.forms import date_field, note_field
from patients.clinical import danger
from patients.clinical.catalogue import MEASURES
from patients.clinical.diagnosis import HBA1C_CAVEATS
from patients.clinical.measure import Quantity
from patients.forms.values import Correction, ValuesForm, meter_field, reason_field, time_field
from patients.models import LabOrder, LabResult, LabTest, Patient
from patients.services.measuring import alert_limits
from patients.services.results import PARTS, ResultEntry, measure_of, result_alerts

_PART_LABELS = {
    "fasting": _("Fasting glucose"),
    "ogtt_1h": _("After 1 hour"),
    "ogtt_2h": _("After 2 hours"),
    "hba1c": _("HbA1c"),
}
NO_CAVEATS = "none"


def caveats_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=_("For HbA1c: does any of this apply? It makes the test unreliable."),
        choices=lambda: [
            (NO_CAVEATS, gettext("None of these")),
            *((key, gettext(text)) for key, text in HBA1C_CAVEATS.items()),
        ],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )


def answered_caveats(form: forms.BaseForm, test: str) -> list[str]:
    if test != LabTest.HBA1C or "caveats" not in form.fields:
        return []
    if not form.cleaned_data["caveats"]:
        raise ValidationError({"caveats": _("Tick what applies, or “None of these”.")})
    return [key for key in form.cleaned_data["caveats"] if key != NO_CAVEATS]


class OrderForm(forms.Form):
    test = forms.ChoiceField(
        label=_("Test"), choices=LabTest.choices, widget=forms.RadioSelect, initial=LabTest.FASTING
    )
    caveats = caveats_field()
    due = date_field(_("Due on"))
    diagnosis = forms.UUIDField(widget=forms.HiddenInput, required=False)  # the one that held when the form was opened


class CloseOrderForm(forms.Form):
    closure = forms.ChoiceField(label=_("What happened"), choices=LabOrder.Closure.choices, widget=forms.RadioSelect)
    reason = reason_field()


class ResultForm(ValuesForm):
    sample = forms.ChoiceField(
        label=_("Sample"), choices=LabResult.Sample.choices, widget=forms.RadioSelect, initial="valid"
    )
    # No first answer: whether a result may diagnose turns on it.
    device = forms.ChoiceField(label=_("Measured by"), choices=LabResult.Device.choices, widget=forms.RadioSelect)
    meter = meter_field()
    taken_at = time_field()
    pregnant = forms.BooleanField(label=_("Pregnant at the time"), required=False)
    caveats = caveats_field()
    note = note_field(_("Note"), required=False)

    def __init__(
        self,
        *args: Any,
        patient: Patient,
        facility: Facility,
        test: str,
        order: LabOrder | None = None,
        known: dict[str, Quantity] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.patient, self.facility, self.test, self.order = patient, facility, test, order
        for part in PARTS[test]:
            key = measure_of(part)
            self.add_measure(
                part,
                MEASURES[key],
                unit=facility.units[key],
                value=(known or {}).get(part),
                label=str(_PART_LABELS[part]),
            )
        self.focus(PARTS[test][0])
        if patient.sex == "male":
            del self.fields["pregnant"]
        if test != LabTest.HBA1C or order:  # an order has asked already
            del self.fields["caveats"]

    @property
    def parts(self) -> list[dict[str, Any]]:
        return self.rows(self.measures)

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {part: value for part, value in self.values.items() if isinstance(value, Quantity)}

    @property
    def alerts(self) -> list[danger.Alert]:
        return [alert for alert in result_alerts(self.quantities, alert_limits(self.facility)) if alert.danger]

    def entry(self) -> ResultEntry:
        data = self.cleaned_data
        return ResultEntry(
            patient=self.patient,
            order=self.order,
            test=self.test,
            values=self.quantities,
            pregnant=data.get("pregnant", False),
            caveats=answered_caveats(self, self.test),
            confirmed=self.is_confirmed,
            **{name: data[name] for name in ("sample", "device", "meter", "taken_at", "note")},
        )


class CorrectResultForm(Correction, ResultForm):
    pass
