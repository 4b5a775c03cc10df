from itertools import groupby
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility, User
from clinic.audit import services as audit
from clinic.web.forms import note_field
from patients.sharing.services import emergency, erasure, grants


class GrantForm(forms.Form):
    colleague = forms.ChoiceField(label=_("Colleague"))
    days = forms.TypedChoiceField(
        label=_("For how long"),
        coerce=int,
        initial=7,
        choices=[(1, _("A day")), (7, _("A week")), (30, _("30 days")), (90, _("90 days"))],
    )
    reason = forms.CharField(label=_("Why (optional)"), max_length=200, required=False)

    def __init__(self, *args: Any, by: User) -> None:
        super().__init__(*args)
        self.colleagues = {str(user.uuid): user for user in grants.colleagues_elsewhere(by)}
        by_facility = groupby(self.colleagues.values(), lambda user: user.facility.name)
        self.fields["colleague"].choices = [  # type: ignore[attr-defined]
            ("", ""),
            *((facility, [(str(user.uuid), str(user)) for user in users]) for facility, users in by_facility),
        ]

    def clean_colleague(self) -> User:
        return self.colleagues[self.cleaned_data["colleague"]]


class TransferForm(forms.Form):
    facility = forms.ModelChoiceField(Facility.objects.none(), label=_("To"), to_field_name="uuid", empty_label="")
    is_sure = forms.BooleanField(label=_("I understand that we will no longer see this record"))

    def __init__(self, *args: Any, by: User) -> None:
        super().__init__(*args)
        self.fields["facility"].queryset = Facility.objects.exclude(pk=by.facility_id)  # type: ignore[attr-defined]


class NumberForm(forms.Form):
    """Finds a patient of any facility. A miss is audited, since many of them are a sign of fishing."""

    number = forms.CharField(
        label=_("Clinic number"),
        max_length=20,
        help_text=_("Nine digits, on the patient's card or slip."),
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "off"}),
    )

    def __init__(self, *args: Any, by: User) -> None:
        super().__init__(*args)
        self.by = by

    def clean_number(self) -> str:
        if not (patient := emergency.in_any_facility(self.cleaned_data["number"])):
            audit.note(self.by, "access.number_not_found")
            raise ValidationError(_("No patient has this number."))
        self.patient = patient
        return str(self.cleaned_data["number"])


class EmergencyForm(NumberForm):
    reason = note_field(_("What is the emergency?"), help_text=_("An admin will read this: do not name the patient."))


class ErasureForm(NumberForm):
    name = forms.CharField(
        label=_("The patient's name"),
        max_length=150,
        help_text=_("As on their request. It must match the record, so that the wrong person is not erased."),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    is_sure = forms.BooleanField(label=_("The patient asked for this, and I know that it cannot be undone"))

    def clean(self) -> None:
        if not self.errors and not erasure.is_named(self.patient, self.cleaned_data["name"]):
            audit.note(self.by, "patient.erasure_refused", self.patient.uuid)
            self.add_error("name", _("The record with this number has another name. Ask a nurse to check both."))
