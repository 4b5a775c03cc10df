import re
from datetime import date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.apps import apps
from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet
from django.db.models.functions import Abs, Trim
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from clinic.accounts.models import User
from clinic.audit import trail
from clinic.audit.models import Event
from clinic.web.forms import date_field


class SearchForm(forms.Form):
    who = forms.ModelChoiceField(
        User.objects.select_related(None).only("uuid", "username", "full_name"),
        label=_("Who"),
        to_field_name="uuid",
        required=False,
        empty_label=_("Anyone"),
    )
    what = forms.ChoiceField(label=_("What"), required=False)
    patient = forms.CharField(
        label=_("Patient's clinic number"), required=False, widget=forms.TextInput({"autocomplete": "off"})
    )
    since = date_field(_("From"), required=False)
    until = date_field(_("To"), required=False)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["what"].choices = [  # type: ignore[attr-defined]
            ("", _("Anything")),
            *((action, Event(action=action).what) for action in trail.actions()),
        ]

    def clean_patient(self) -> UUID | None:
        if not (typed := re.sub(r"[\s-]", "", self.cleaned_data["patient"])):
            return None
        if re.fullmatch(r"[0-9a-fA-F]{32}", typed):
            return UUID(typed)
        if not (patient := apps.get_model("patients.Patient").objects.filter(number=typed).first()):
            raise ValidationError(_("No patient has this number. Names cannot be searched here."))
        return UUID(str(patient.uuid))

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        for name, day in (("since", since), ("until", until)):
            if day and not 2000 <= day.year < 3000:
                self.add_error(name, _("Check the year."))
        if since and until and since > until:
            self.add_error("until", _("The end is before the start."))

    def query(self) -> dict[str, Any]:
        """The same search for a URL, with a reference in place of the patient's number."""
        return {name: getattr(value, "uuid", value) for name, value in self.cleaned_data.items() if value}

    def events(self) -> QuerySet[Event]:
        data = self.cleaned_data
        events = Event.objects.alias(who=F("actor"), kind=F("action"))
        if data["patient"]:
            # A patient has few events and a person may have millions, so the person's index is put out of reach.
            events = trail.of_patient(data["patient"]).alias(who=Abs("actor_id"), kind=Trim("action"))
        filters = {
            "who": data["who"] and data["who"].pk,
            "kind": data["what"],
            "at__gte": data["since"] and _start_of(data["since"]),
            "at__lt": data["until"] and _start_of(data["until"] + timedelta(days=1)),
        }
        return events.filter(**{name: value for name, value in filters.items() if value})


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())
