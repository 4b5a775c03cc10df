import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import User
from clinic.web.forms import Confirmable, date_field
from patients.forms.values import YES_NO
from patients.models import Patient, Sex
from patients.search.duplicates import likely_duplicates
from patients.services.registration import check_patient, estimated_birth_date, register_patients

_ABOUT_AGE = re.compile(r"(?:about|approx\.?|~)?\s*(\d{1,3})\s*(?:y|yrs?|years?)?", re.IGNORECASE)


def _identity_field(name: str, **attributes: str) -> forms.CharField:
    field: Any = Patient._meta.get_field(name)
    widget = forms.TextInput({"autocomplete": "off", "dir": "auto", **attributes})
    return forms.CharField(
        label=field.verbose_name, max_length=field.max_length, required=not field.blank, widget=widget
    )


class PatientForm(Confirmable):
    name = _identity_field("name", autofocus="")
    sex = forms.ChoiceField(label=_("Sex"), choices=Sex.choices, widget=forms.RadioSelect)
    age = forms.CharField(
        label=_("Age in years"), required=False, widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "off"})
    )
    birth_date = date_field(_("Or date of birth"), required=False)
    phone = _identity_field("phone", inputmode="tel")
    consent_to_call = forms.ChoiceField(
        label=_("Agrees to be called"), choices=YES_NO, widget=forms.RadioSelect, required=False, initial=""
    )
    village = _identity_field("village")
    second_contact = _identity_field("second_contact")
    folder_number = _identity_field("folder_number")

    duplicates: list[Patient] = []

    def clean_age(self) -> int | None:
        if not self.cleaned_data["age"]:
            return None
        if not (match := _ABOUT_AGE.fullmatch(self.cleaned_data["age"])) or int(match[1]) > 120:
            raise ValidationError(_("Enter the age in whole years, from 0 to 120."))
        return int(match[1])

    def details(self) -> dict[str, Any]:
        data, today = self.cleaned_data, timezone.localdate()
        born, age = data["birth_date"], data["age"]
        if born is None and age is None:
            raise ValidationError({"age": _("Enter an age or a date of birth. An estimate will do.")})
        if (
            born
            and age is not None
            and "age" in self.changed_data
            and abs(Patient(birth_date=born).age_on(today) - age) > 1
        ):
            raise ValidationError({"age": _("The age and the date of birth disagree. Clear the wrong one.")})
        return {name: " ".join(data[name].split()) for name in Patient.IDENTITY} | {
            "sex": data["sex"],
            "birth_date": born or estimated_birth_date(age, today),
            "birth_date_estimated": born is None,
            "consent_to_call": {"yes": True, "no": False}.get(data["consent_to_call"]),
        }

    def register(self, by: User) -> Patient:
        patient = Patient(facility=by.facility, **self.details())
        check_patient(patient, by.facility.today())
        self.duplicates = likely_duplicates([patient])[0]
        if self.duplicates and not self.is_confirmed:
            doubt = gettext("This may be someone who is already registered. Go on only if it is a different person.")
            raise ValidationError(doubt, code="confirm")
        return register_patients(by=by, patients=[patient])[0]


class EditPatientForm(PatientForm):
    died_on = date_field(_("Date of death"), required=False)
    reason = forms.CharField(label=_("Reason for the change"), max_length=500, required=False)
    version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: Any, *, patient: Patient) -> None:
        initial = {name: getattr(patient, name) for name in (*Patient.EDITABLE, "version")}
        initial["consent_to_call"] = {True: "yes", False: "no", None: ""}[patient.consent_to_call]
        if patient.birth_date_estimated:
            initial |= {"birth_date": None, "age": str(patient.age)}
        super().__init__(data, initial=initial)

    def details(self) -> dict[str, Any]:
        details = super().details() | {"died_on": self.cleaned_data["died_on"]}
        if details["birth_date_estimated"] and "age" not in self.changed_data:
            del details["birth_date"]  # an untouched estimate goes on ageing from when it was made
        return details
