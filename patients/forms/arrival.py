import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.formats import date_format
from django.utils.text import get_text_list
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import User
from clinic.web.forms import date_field
from patients.forms.patient import PatientForm
from patients.forms.vitals import VitalsForm, carried_over
from patients.models import Patient
from patients.record import load_record
from patients.search.comparison import list_mismatched_details
from patients.search.query import by_number
from patients.search.terms import contains_phones, phones
from patients.services.changes import can_edit_details
from patients.services.measuring import LIVE_FOR
from patients.services.registration import edit_patient
from patients.services.visits import VisitEntry, check_visit
from patients.templatetags.clinical import age_and_sex

type FieldErrors = dict[str, list[ValidationError]]


@contextmanager
def _collect_errors(errors: FieldErrors) -> Iterator[None]:
    """Add a `ValidationError` from the block to `errors`, and continue after the block."""
    try:
        yield
    except ValidationError as error:
        error.update_error_dict(errors)


class ArrivalForm(VitalsForm, PatientForm):
    """A person and their readings on one page. A clinic number takes the place of the details.

    One tick confirms every question, so all are raised together. The methods that take `by` write before they
    raise, and need a transaction.
    """

    number = forms.CharField(
        label=_("Or clinic number"), required=False, widget=forms.TextInput({"autocomplete": "off"})
    )

    asks_about_pregnancy = True
    number_owner: Patient | None = None
    contact_note = ""  # the typed contact details, if the user may not edit those of `number_owner`

    def __init__(self, data: QueryDict | None, **kwargs: Any) -> None:
        if data and "use" in data:  # the button beside a likely duplicate
            data = data.copy()
            data["number"] = str(data["use"])
        super().__init__(data, known={"glucose_device": "meter"}, **kwargs)
        self.fields["name"].required = self.fields["sex"].required = not self.data.get("number", "").strip()

    @property
    def has_visit(self) -> bool:
        return bool(self.values.keys() - {"glucose_device"} or self.cleaned_data["note"])

    def save_patient(self, by: User) -> Patient:
        """Register or update the patient, for a form with no readings."""
        errors: FieldErrors = {}
        patient = self._resolve_patient(by, errors)
        if errors:
            raise ValidationError(errors)
        if self.contact_note:
            message = _("Only %(facility)s can change this patient's contact details. Clear them, or add a reading.")
            raise ValidationError(message % {"facility": patient.facility.name})
        return patient

    def build_visit_entry(self, by: User) -> VisitEntry:
        """Register or update the patient, and return their validated visit."""
        errors: FieldErrors = {}
        entry = self.entry(self._resolve_patient(by, errors))
        if self.number_owner and self.has_new_values:
            known = carried_over(load_record(entry.patient))
            if self.asks_about_pregnancy and known.get("pregnant") and "pregnant" not in self.values:
                errors["pregnant"] = [ValidationError(_("Her record says that she may be pregnant. Answer yes or no."))]
            entry.observations = known | self.values
        entry.note = "\n".join(filter(None, (entry.note, self.contact_note)))
        with _collect_errors(errors):
            self.check_date()
        with _collect_errors(errors):
            check_visit(entry, self.facility)
        if errors:
            raise ValidationError(errors)
        return entry

    def check_date(self) -> None:
        """Raise `ValidationError` for a date that needs confirmation. For subclasses that have a date field."""

    def _resolve_patient(self, by: User, errors: FieldErrors) -> Patient:
        """Return the new patient or the owner of the clinic number, and add any question about them to `errors`."""
        if not self.cleaned_data["number"]:
            try:
                return self.register(by)
            except ValidationError as error:
                if not self.duplicates:
                    raise
                error.update_error_dict(errors)
                return Patient(**self.details())
        if not (patient := by_number(by, self.cleaned_data["number"])):
            raise ValidationError(
                {"number": _("No patient has this number. Check it, or clear it and enter their details.")}
            )
        self.number_owner, changes = patient, self._contact_changes(patient)
        with _collect_errors(errors):
            self._check_identity(patient)
        if can_edit_details(by, patient):
            with _collect_errors(errors):
                patient = edit_patient(by=by, patient=patient, version=patient.version, changes=changes)
        else:
            self.contact_note = "; ".join(self._describe_change(name, value) for name, value in changes.items())
        return patient

    def _check_identity(self, patient: Patient) -> None:
        if self.is_confirmed or "use" in self.data:  # "This is them" is pressed beside the record's details
            return
        typed = {name: self.cleaned_data[name] for name in ("name", "sex", "age", "birth_date")}
        if mismatches := list_mismatched_details(patient, **typed):
            message = _(
                "This clinic number belongs to %(name)s (%(age_and_sex)s), but you typed a different %(details)s. "
                "If it is someone else, correct or clear the number. Go on only if this is %(name)s."
            ) % {
                "name": patient.name,
                "age_and_sex": age_and_sex(patient),
                "details": get_text_list(list(mismatches), _("and")),
            }
            raise ValidationError(message, code="confirm")

    def _contact_changes(self, patient: Patient) -> dict[str, Any]:
        """How to reach them is as they say today. The record's name, sex and age stand."""
        typed = {name: " ".join(self.cleaned_data[name].split()) for name in ("phone", "village", "second_contact")}
        if phones(typed["phone"]) and contains_phones(patient.phone, typed["phone"]):
            del typed["phone"]
        if not patient.folder_number:
            typed["folder_number"] = " ".join(self.cleaned_data["folder_number"].split())
        changes: dict[str, Any] = {name: text for name, text in typed.items() if text}
        if answer := self.cleaned_data["consent_to_call"]:
            changes["consent_to_call"] = answer == "yes"
        return {name: value for name, value in changes.items() if value != getattr(patient, name)}

    def _describe_change(self, name: str, value: str | bool) -> str:
        text = value if isinstance(value, str) else _("Yes") if value else _("No")
        return f"{self.fields[name].label}: {text}"


class OutreachForm(ArrivalForm):
    """One line of the register, which gives a date and no time."""

    date = date_field(_("Date"))
    asks_about_pregnancy = False  # she is not there to ask
    taken_at = None  # type: ignore[assignment]

    def __init__(self, data: QueryDict | None, *, accepted_date: datetime.date | None, **kwargs: Any) -> None:
        """`accepted_date` is that of the register's previous line, and needs no second confirmation."""
        super().__init__(data, **kwargs)
        self.accepted_date = accepted_date

    def check_date(self) -> None:
        day = self.cleaned_data["date"]
        elapsed = self.facility.today() - day
        if elapsed > LIVE_FOR and day != self.accepted_date and not self.is_confirmed:
            message = _("%(day)s is %(count)d days ago, so this entry will not appear on Today. Check the year.")
            values = {"day": date_format(day, "j M Y"), "count": elapsed.days}
            raise ValidationError({"date": ValidationError(message % values, code="confirm")})

    def entry(self, patient: Patient) -> VisitEntry:
        entry, day = super().entry(patient), self.cleaned_data["date"]
        if day != self.facility.today():
            entry.taken_at = datetime.datetime.combine(day, datetime.time(12), self.facility.zone)
        return entry
