"""Form fields that come from the catalogue of measures."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from clinic.web.forms import Confirmable, DateTimeInput
from patients.clinical.measure import Kind, Measure, Quantity, Value
from patients.clinical.parsing import Refused, parse
from patients.models import Measured
from patients.services.changes import changed_meanwhile
from patients.services.results import ResultEntry
from patients.services.visits import VisitEntry

YES_NO = [("yes", gettext_lazy("Yes")), ("no", gettext_lazy("No")), ("", gettext_lazy("Unknown"))]


class ValuesForm(Confirmable):
    """Each value is typed as text and read by the one parser. After cleaning, `values` holds the readable ones."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.measures: dict[str, Measure] = {}
        self.values: dict[str, Value] = {}

    def add_measure(
        self,
        name: str,
        measure: Measure,
        *,
        unit: str | None = None,
        value: Value | None = None,
        label: str = "",
        tick: bool = False,
    ) -> None:
        self.measures[name] = measure
        options: dict[str, Any] = {"label": label or measure.name, "required": False}
        if measure.kind == Kind.NUMBER:
            # A glucose may be HI or LO, which a number pad cannot type.
            attributes = {"autocomplete": "off", "inputmode": "text" if measure.meter_range else "decimal"}
            known = value if isinstance(value, Quantity) else None
            self.fields[name] = forms.CharField(
                widget=forms.TextInput(attributes), initial=known and measure.number(known), **options
            )
            self._add_unit(name, measure, known.unit if known else unit or measure.units[0].code)
        elif measure.kind == Kind.CHOICE:
            choices = [("", "–"), *((choice.code, measure.show(choice.code)) for choice in measure.choices)]
            self.fields[name] = forms.ChoiceField(choices=choices, initial=value, **options)
        elif tick and value is not False:  # a tick box cannot keep a recorded "no"
            self.fields[name] = forms.BooleanField(initial=value, **options)
        else:
            initial = "" if value is None else "yes" if value else "no"
            self.fields[name] = forms.ChoiceField(choices=YES_NO, widget=forms.RadioSelect, initial=initial, **options)

    def _add_unit(self, name: str, measure: Measure, unit: str) -> None:
        # Out of the tab order: the unit seldom changes, and it can be typed after the number.
        attributes = {"tabindex": "-1", "aria-label": _("Unit for %(measure)s") % {"measure": self.fields[name].label}}
        choices = [(known.code, known.code) for known in measure.units]
        self.fields[f"{name}_unit"] = forms.ChoiceField(
            choices=choices, initial=unit, required=False, widget=forms.Select(attributes)
        )

    def focus(self, name: str | None) -> None:
        for other, field in self.fields.items():
            field.widget.attrs["autofocus"] = other == name

    def rows(self, names: Iterable[str]) -> list[dict[str, Any]]:
        """For `patients/parts/value.html`."""
        return [
            {"field": self[name], "unit": self[f"{name}_unit"] if f"{name}_unit" in self.fields else None}
            for name in names
            if name in self.measures
        ]

    def clean(self) -> None:
        for name, measure in self.measures.items():
            typed = self.cleaned_data.get(name) or ""
            unit_field = self.fields.get(f"{name}_unit")
            unit = (self.cleaned_data.get(f"{name}_unit") or unit_field.initial) if unit_field else None
            try:
                value = True if typed is True else parse(measure, typed, unit)
            except Refused as refusal:
                self.add_error(name, ValidationError(str(refusal)))
            else:
                if value is not None:
                    self.values[name] = value


def time_field() -> forms.DateTimeField:
    return forms.DateTimeField(label=gettext_lazy("Time taken, if not now"), required=False, widget=DateTimeInput())


def meter_field() -> forms.CharField:
    return forms.CharField(label=gettext_lazy("Meter name"), max_length=40, required=False)


def reason_field(**options: Any) -> forms.CharField:
    return forms.CharField(label=gettext_lazy("Reason"), max_length=500, **options)


class ReasonForm(forms.Form):
    reason = reason_field()


class Correction(ReasonForm):
    revision = forms.UUIDField(widget=forms.HiddenInput)

    def replacing[Entry: (VisitEntry, ResultEntry)](self, latest: Measured, entry: Entry) -> Entry:
        """The entry, unless the row has been corrected since this form was shown."""
        if self.cleaned_data["revision"] != latest.uuid:
            raise changed_meanwhile()
        # The form shows minutes only, so an untouched time keeps its seconds.
        if entry.taken_at in (None, latest.taken_at.replace(second=0, microsecond=0)):
            entry.taken_at = latest.taken_at
        return entry
