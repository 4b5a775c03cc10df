from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility, User
from clinic.web.forms import note_field
from patients.clinical import checks, danger
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Section, Value
from patients.clinical.parsing import split_pressure
from patients.forms.values import Correction, ValuesForm, meter_field, reason_field, time_field
from patients.models import Patient, Visit
from patients.record import Record
from patients.services.consistency import PREGNANCY_MEASURES
from patients.services.measuring import alert_limits
from patients.services.visits import VisitEntry, site_named

_TICKED = (Section.SYMPTOMS, Section.DANGER_SIGNS)
_GLUCOSE_QUALIFIERS = ("glucose_timing", "glucose_device")
_ASKED_AFRESH = ("pregnant", "known_diabetes")  # these switch the score off, so an old answer must not linger


class VitalsForm(ValuesForm):
    taken_at = time_field()
    site = forms.CharField(
        label=_("Outreach site"), max_length=80, required=False, widget=forms.TextInput({"list": "sites"})
    )
    meter = meter_field()
    note = note_field(_("Note"), required=False)

    def __init__(
        self, *args: Any, facility: Facility, known: Mapping[str, Value], sex: str = "", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.facility = facility
        for key, measure in MEASURES.items():
            # A value that came from a file or another system stays on the form, or a correction would drop it.
            if key in known or not (
                measure.section == Section.OFF_PAGE or (sex == "male" and key in PREGNANCY_MEASURES)
            ):
                self.add_measure(
                    key, measure, unit=facility.units.get(key), value=known.get(key), tick=measure.section in _TICKED
                )

    @property
    def sections(self) -> dict[str, list[dict[str, Any]]]:
        return {
            section.value: self.rows(key for key, m in self.measures.items() if m.section == section)
            for section in Section
        }

    @property
    def alerts(self) -> list[danger.Alert]:
        """A dangerous reading is shown even while another value holds the form up."""
        is_swapped = "systolic" in checks.impossible(self.values)
        sound = {
            key: value for key, value in self.values.items() if not (is_swapped and key in ("systolic", "diastolic"))
        }
        return [alert for alert in danger.alerts(sound, alert_limits(self.facility)) if alert.danger]

    @property
    def has_new_values(self) -> bool:
        """Whether a value was typed or changed. Prefilled values and the qualifiers of a glucose do not count."""
        return any(key in self.changed_data and key not in _GLUCOSE_QUALIFIERS for key in self.values)

    def require_new_values(self) -> None:
        if not self.has_new_values:
            raise ValidationError(_("Nothing was entered. Record at least one new value."))

    def clean(self) -> None:
        expand_pressure(self.cleaned_data, self.fields["diastolic"].initial)
        super().clean()

    def entry(self, patient: Patient) -> VisitEntry:
        data = self.cleaned_data
        by_meter = "glucose" in self.values and self.values.get("glucose_device") != "laboratory"
        return VisitEntry(
            patient=patient,
            observations=self.values,
            taken_at=data.get("taken_at"),
            site=site_named(self.facility, data["site"]),
            meter=data["meter"] if by_meter else "",
            note=data["note"],
            confirmed=self.is_confirmed,
        )


class CorrectVitalsForm(Correction, VitalsForm):
    reason = reason_field(required=False, help_text=_("Not needed if you only add a value that was blank."))


def expand_pressure(data: dict[str, Any], previous_diastolic: str | None = None) -> None:
    """Split "140/90" under `systolic` over both keys, unless `diastolic` was typed too.

    `previous_diastolic` is the value that the form was opened with, which does not count as typed.
    """
    if (halves := split_pressure(data.get("systolic", ""))) and data.get("diastolic") in ("", None, previous_diastolic):
        data["systolic"], data["diastolic"] = halves


def usual_meter(user: User) -> str:
    """The last that this user named in the clinic itself."""
    latest = Visit.objects.filter(entered_by=user).order_by("-entered_at").values_list("meter", "site")[:20]
    return next((meter for meter, site in latest if meter and not site), "")


def carried_over(record: Record) -> dict[str, Value]:
    """What the nurse need only check: the history, and an adult's height."""
    known: dict[str, Value] = {}
    for visit in record.visits:
        was_adult = record.patient.age_on(visit.date) >= checks.ADULT_AGE
        for key, value in visit.observations.items():
            is_history = MEASURES[key].section in (Section.HISTORY, Section.MORE_HISTORY)
            if (is_history and key not in _ASKED_AFRESH) or (key == "height" and was_adult):
                known[key] = value
    if record.may_be_pregnant(record.patient.facility.today()):
        known["pregnant"] = True
    if record.patient.sex == "male":  # an older record may hold these, and they would block every new visit
        return {key: value for key, value in known.items() if key not in PREGNANCY_MEASURES}
    return known
