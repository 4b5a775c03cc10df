import re
from dataclasses import replace
from datetime import date
from typing import Any

from django import forms
from django.utils.text import format_lazy
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from clinic.web.forms import date_field
from patients.imports.column_lists import ColumnLists
from patients.imports.exporting import Contents
from patients.imports.source import LARGEST_UPLOAD, LIMITS, Choices, read_source
from patients.tables import headers
from patients.tables.headers import recognise
from patients.tables.limits import MEGABYTE, TableError
from patients.tables.table import Table

_CODE = re.compile(r"([^\s,;=]+)\s*=([^,;]*)")


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("Register"),
        allow_empty_file=True,
        help_text=format_lazy(
            _("CSV or Excel, as you keep it. Up to {size} MB and {rows:,} rows."),
            size=LARGEST_UPLOAD // MEGABYTE,
            rows=LIMITS.rows,
        ),
        error_messages={"required": _("Choose a file.")},
    )


class SheetForm(forms.Form):
    sheet = forms.ChoiceField(label=_("Sheet"), widget=forms.RadioSelect)

    def __init__(self, data: Any, sheets: list[str]) -> None:
        super().__init__(data)
        self.fields["sheet"].choices = [(name, name) for name in sheets]  # type: ignore[attr-defined]


class ColumnsForm(ColumnLists):
    date_order = forms.ChoiceField(
        label=_("The date 03/04/2025 means"),
        choices=[("dmy", _("3 April: day first")), ("mdy", _("4 March: month first"))],
        widget=forms.RadioSelect,
        required=False,
    )
    undated = date_field(_("Date for rows that have none"), required=False)
    results = forms.BooleanField(
        label=_("Fasting glucose, tolerance tests and HbA1c here are confirmatory results"),
        help_text=_("They can then support a diagnosis. Leave this off for screening readings."),
        required=False,
    )

    def __init__(self, data: Any, table: Table, earlier: Choices, today: date) -> None:
        self.table, self.today, self.choices = table, today, Choices(sheet=earlier.sheet)
        proposed = read_source(table, self.choices, today)
        is_fresh = replace(earlier, unusual_confirmed=False) == self.choices
        shown = proposed if is_fresh else read_source(table, earlier, today)
        initial = {"date_order": earlier.date_order, "undated": earlier.date, "results": shown.holds_results}
        super().__init__(data, initial=initial)
        self.add_columns(proposed.layout, shown.layout, headers.FIELDS, gettext("Leave out"))
        self._coded = [column for column in proposed.layout.columns if column.note and recognise(column.name).key]
        for column in self._coded:
            self.fields[f"codes_{column.index}"] = forms.CharField(
                label=gettext("What the codes in “%(column)s” mean") % {"column": column.name},
                help_text=gettext("Such as 1=male, 2=female or 1=yes, 2=no."),
                initial=", ".join(map("=".join, earlier.codes.get(column.name, {}).items())),
                required=False,
            )
        self.fields["date_order"].help_text = gettext("Needed only where the dates themselves do not show it.")
        self.fields["undated"].help_text = (
            gettext("If this is empty, such rows are refused.")
            if shown.layout.holding(headers.VISIT_DATE)
            else gettext("No column holds a date. If this is empty, the visits are dated today.")
        )
        if any(column.carried_down for column in proposed.layout.columns):
            self.fields["undated"].help_text = gettext("If this is empty, such rows take the date above them.")
        self.date_question = next(
            (c.question.text for c in shown.layout.columns if c.question and c.question.setting == "date_order"), ""
        )

    @property
    def code_fields(self) -> list[forms.BoundField]:
        return [self[f"codes_{column.index}"] for column in self._coded]

    def clean(self) -> None:
        columns, units = self.column_answers()
        codes = {}
        for column, field in zip(self._coded, self.code_fields, strict=True):
            if typed := self.cleaned_data.get(field.name):
                codes[column.name] = {code: meaning.strip() for code, meaning in _CODE.findall(typed)}
                if not codes[column.name]:
                    self.add_error(field.name, gettext("Write each code, then =, then its meaning."))
        if self.errors:
            return
        answers = self.cleaned_data
        self.choices = replace(
            self.choices,
            columns=columns,
            units=units,
            codes=codes,
            date_order=answers["date_order"] or None,
            date=answers["undated"] and answers["undated"].isoformat(),
            results=answers["results"],
        )
        try:
            source = read_source(self.table, self.choices, self.today)
            for column in source.layout.columns:
                if question := column.question:
                    about_dates = question.setting == "date_order"
                    self.add_error("date_order" if about_dates else f"column_{column.index}", question.text)
            if not self.errors:
                source.require_usable()
        except TableError as error:
            raise forms.ValidationError(str(error)) from None


class ExportForm(forms.Form):
    contents = forms.ChoiceField(
        label=_("Contents"), choices=Contents.choices, initial=Contents.EVERYTHING, widget=forms.RadioSelect
    )
    format = forms.ChoiceField(
        label=_("Format"), choices=[("xlsx", "Excel"), ("csv", "CSV")], initial="xlsx", widget=forms.RadioSelect
    )
