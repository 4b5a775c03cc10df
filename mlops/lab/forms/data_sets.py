from collections import Counter
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from mlops.lab.forms import offer
from mlops.lab.services.data_sets import refusals_as_errors
from mlops.ml.limits import LARGEST_FILE, LIMITS
from patients.clinical.parsing import is_blank
from patients.imports.column_lists import ColumnLists
from patients.tables import headers
from patients.tables.layout import Layout, Options
from patients.tables.limits import MEGABYTE
from patients.tables.proposal import propose
from patients.tables.table import Table

_OUTCOME_WORDS = ("outcome", "class", "label", "target", "diagnosis", "diabetes", "diabetic", "dm")


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("Table"),
        allow_empty_file=True,
        help_text=_("CSV, gzip or Excel, with one row for each person or visit. Up to %(size)d MB and %(rows)s rows.")
        % {"size": LARGEST_FILE // MEGABYTE, "rows": f"{LIMITS.rows:,}"},
    )
    name = forms.CharField(
        label=_("Name"),
        max_length=80,
        required=False,
        help_text=_("The file's name, if left empty."),
    )
    sheet = forms.CharField(
        label=_("Sheet"), max_length=80, required=False, help_text=_("Only for a workbook with several tables.")
    )


class OutcomeForm(forms.Form):
    label = forms.ChoiceField(label=_("Outcome"), help_text=_("The column that the model should predict."))
    positive = forms.ChoiceField(
        label=_("Value that means diabetes"),
        required=False,
        help_text=_("Automatic takes Yes or 1. Of three or more values, it makes a class of each."),
    )

    def __init__(self, data: Any, table: Table, **options: Any) -> None:
        super().__init__(data, **options)
        self.table = table
        likely = [name for name in table.names for word in _OUTCOME_WORDS if name.casefold().startswith(word)]
        exact = [name for name in likely if name.casefold() in _OUTCOME_WORDS]
        if not self.initial.get("label"):
            self.initial["label"] = next(
                iter(exact or [name for name in likely if name.casefold().startswith("diab")]), ""
            )
        offer(self.fields["label"], [("", gettext("Choose a column")), *((name, name) for name in table.names)])
        label = self["label"].value()
        self.cells = self._cells(label) if label in table.names else []
        values = [
            (cell, f"{cell[:40]} ({count:,})")
            for cell, count in Counter(self.cells).most_common(12)
            if not is_blank(cell)
        ]
        offer(self.fields["positive"], [("", gettext("Automatic")), *values])

    def _cells(self, label: str) -> list[str]:
        at = self.table.names.index(label)
        return [cell.strip() for chunk in self.table.chunks() for cell in chunk.columns[at]]


class ColumnsForm(OutcomeForm, ColumnLists):
    def __init__(self, data: Any, table: Table, earlier: Layout | None, **options: Any) -> None:
        super().__init__(data, table, **options)
        fields = (headers.PRESSURE, headers.AGE_AND_SEX, headers.BIRTH_DATE)
        self.add_columns(propose(table), earlier, fields, gettext("Something else"))

    def clean(self) -> None:
        import pandas as pd

        from mlops.ml.outcome import read_outcome

        answers = self.cleaned_data
        columns, units = self.column_answers(skip=answers.get("label", ""))
        if self.errors:
            return
        with refusals_as_errors():
            read_outcome(answers["label"], pd.Series(self.cells), answers["positive"])
            self.layout = propose(self.table, Options(columns, units))
