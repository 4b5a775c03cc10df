from datetime import timedelta
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import Facility
from clinic.web.forms import Confirmable, date_field, note_field
from patients.clinical.catalogue import MEASURES
from patients.clinical.flags import Band
from patients.clinical.measure import Observations, Value
from patients.forms.care import Seen
from patients.forms.results import caveats_field
from patients.forms.values import ValuesForm
from patients.forms.vitals import expand_pressure
from patients.models import Diagnosis, LabTest
from patients.record import Record
from patients.services.diagnoses import would_cancel_orders
from predictions.care.plan.actions import ActionKind
from predictions.care.plan.rules.pressure import RECHECK_PERIOD
from predictions.care.state import Care
from predictions.models import Call

RESCREEN, REFER, NO_CHANGE = "rescreen", "refer", "none"
# The recheck that the form proposes for each kind of action that needs one.
RECHECK_PERIODS = {
    ActionKind.REVIEW_LOW_PRESSURE: timedelta(days=1),
    ActionKind.REVIEW_DIABETES: timedelta(days=3),
    ActionKind.REVIEW_BLOOD_PRESSURE: RECHECK_PERIOD,
}
_TRIED = ("glucose", "glucose_timing", "weight", "waist", "height", "systolic", "diastolic", "pulse")
_TRIED_ANSWERS = ("family_diabetes", "hypertension", "physically_active")


class ReviewForm(Seen):
    revision = forms.UUIDField(widget=forms.HiddenInput, required=False)
    fingerprint = forms.CharField(widget=forms.HiddenInput)
    override = forms.ChoiceField(
        label=_("Diabetes risk band"),
        choices=[
            ("", _("I agree")),
            (Band.LOW, _("Override: low")),
            (Band.MEDIUM, _("Override: medium")),
            (Band.HIGH, _("Override: high")),
        ],
        required=False,
    )
    reason = forms.CharField(label=_("Reason for the override"), max_length=500, required=False)
    plan = forms.ChoiceField(label=_("Plan"), widget=forms.RadioSelect)
    caveats = caveats_field()
    due = date_field(_("Test due on"), required=False)
    rescreen_on = date_field(_("Rescreen on"), required=False)
    recheck_on = date_field(_("Recheck on"), required=False)
    note = note_field(_("Note"), required=False)

    def __init__(self, *args: Any, care: Care, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        is_known = care.patient_record.has_known_diabetes
        choices: list[tuple[str, Any]] = [*LabTest.choices]
        if care.reported_diabetes:
            choices.append((RESCREEN, _("The report is wrong: not diabetes. Screen as usual")))
        elif not is_known or self.is_bound:  # a stale form must reach the check that names the cause
            choices.append((RESCREEN, _("No test now: close the flags and rescreen")))
        choices.append((NO_CHANGE, _("No new test") if is_known else _("No change to the diabetes screening")))
        choices.append((REFER, _("Refer to hospital now")))
        self.fields["plan"].choices = choices  # type: ignore[attr-defined]
        if is_known or not care.visits:
            del self.fields["override"], self.fields["reason"]
        unseen = care.plan.find_action(ActionKind.REFER, ActionKind.FOLLOW_UP_REFUSAL)
        if unseen and unseen.since.date() < care.plan.today and not unseen.is_refused:
            self.fields["note"].help_text = _("A note closes the open referral or refusal: say what became of it.")
        if care.record.open_orders:
            self.fields["rescreen_on"].help_text = _("This cancels the booked test.")
        if care.plan.find_action(*RECHECK_PERIODS):
            self.fields["recheck_on"].help_text = _("Without a date, the reading stays on your list.")


class DiagnosisForm(Seen, Confirmable):
    standing = forms.UUIDField(widget=forms.HiddenInput, required=False)
    kind = forms.ChoiceField(label=_("Diagnosis"), choices=Diagnosis.Kind.choices, widget=forms.RadioSelect)
    birth_expected = date_field(_("Birth expected on"), required=False)
    known_before = forms.BooleanField(label=_("Known before: not found by this screening"), required=False)
    on = date_field(_("Date of diagnosis"))
    note = note_field(_("Note"), required=False)
    told = forms.BooleanField(label=_("I have told the patient"), required=False)
    keep_orders = forms.BooleanField(
        label=_("Keep the booked test"), required=False, help_text=_("Otherwise the diagnosis cancels it.")
    )

    def __init__(self, *args: Any, record: Record, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not would_cancel_orders(record):
            del self.fields["keep_orders"]


class CallForm(forms.Form):
    outcome = forms.ChoiceField(label=_("Outcome"), choices=Call.Outcome.choices, widget=forms.RadioSelect)
    on = date_field(
        _("Date"), required=False, help_text=_("When they will come, when to call again, or when they died.")
    )
    note = note_field(_("Note"), required=False)


class TryForm(ValuesForm):
    def __init__(self, *args: Any, facility: Facility, observations: Observations) -> None:
        super().__init__(*args)
        self.original = observations
        for key in (*_TRIED, *_TRIED_ANSWERS):
            self.add_measure(key, MEASURES[key], unit=facility.units.get(key), value=observations.get(key))

    def clean(self) -> None:
        expand_pressure(self.cleaned_data, self.fields["diastolic"].initial)
        super().clean()

    @property
    def tried(self) -> list[dict[str, Any]]:
        return self.rows(self.measures)

    @property
    def observations(self) -> dict[str, Value]:
        return {key: value for key, value in self.original.items() if key not in self.measures} | self.values
