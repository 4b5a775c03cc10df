"""Ask what a table's columns hold, for import and for training."""

from collections.abc import Iterable, Iterator

from django import forms
from django.utils.translation import gettext as _

from patients.clinical.catalogue import MEASURES
from patients.tables import headers
from patients.tables.layout import IGNORE, Column, Layout

_TIMED_GLUCOSE = {"fasting": "fbs", "random": "rbs", "ogtt_1h": "1hpg", "ogtt_2h": "ogtt"}


class ColumnLists(forms.Form):
    """One list for each column of a table, holding every measure in each of its units. See `imports/_columns.html`."""

    def add_columns(self, proposal: Layout, earlier: Layout | None, fields: Iterable[str], unused: str) -> None:
        """`fields` are the keys of `headers.FIELDS` to offer, and `unused` is the label for none of them."""
        self.proposal, self._offered = proposal, list(fields)
        named = [*_measure_choices(), *(choice for key in self._offered for choice in _field_choices(key))]
        choices = [(IGNORE, unused), *sorted(named, key=lambda choice: choice[1])]
        for column, shown in zip(proposal.columns, (earlier or proposal).columns, strict=True):
            offered = [*self._readings(column), *choices]
            self.fields[f"column_{column.index}"] = forms.ChoiceField(
                label=column.name,
                choices=[("", _("Choose")), *offered] if _asks(column) else offered,
                initial=self._choice(shown),
                required=False,
            )

    @property
    def rows(self) -> list[tuple[Column, forms.BoundField]]:
        return [(column, self[f"column_{column.index}"]) for column in self.proposal.columns]

    def column_answers(self, skip: str = "") -> tuple[dict[str, str], dict[str, str]]:
        """`Options.columns` and `Options.units` for what was changed. An open question is an error on its list."""
        changed = {}
        for column, field in self.rows:
            answer = self.cleaned_data.get(field.name, "")
            if column.question and _asks(column) and not answer and column.name != skip:
                self.add_error(field.name, column.question.text)
            elif answer != self._choice(column):
                changed[column.name] = (answer or IGNORE).partition(" in ")[::2]
        units = {name: unit for name, (_key, unit) in changed.items() if unit}
        return {name: key for name, (key, _unit) in changed.items()}, units

    def _readings(self, column: Column) -> list[tuple[str, str]]:
        is_open = column.key in self._offered or _asks(column)
        return [(name, _(label)) for name, (key, label) in headers.READINGS.items() if key == column.key and is_open]

    def _choice(self, column: Column) -> str:
        if _asks(column):
            return ""
        if column.carried_down and column.key in self._offered:
            return headers.DATE_ONCE
        if column.key not in MEASURES:
            key = column.key if column.key in self._offered else IGNORE
            return f"{key} in {column.unit}" if column.unit and key == headers.TEST_VALUE else str(key)
        key, units = column.key, MEASURES[column.key].units
        spelling = _TIMED_GLUCOSE.get(column.implied.get("glucose_timing", ""), key)
        unit = "g/L" if column.scale != 1 and key != "hba1c" else column.unit
        return f"{spelling} in {unit or units[0].code}" if len(units) > 1 else spelling


def _asks(column: Column) -> bool:
    return bool(column.question and column.question.setting != "date_order")


def _measure_choices() -> Iterator[tuple[str, str]]:
    named = [(key, key, measure.name) for key, measure in MEASURES.items()]
    for timing, spelling in _TIMED_GLUCOSE.items():
        named.append(
            (spelling, "glucose", f"{MEASURES['glucose'].name} ({MEASURES['glucose_timing'].show(timing).lower()})")
        )
    for spelling, key, name in named:
        if len(MEASURES[key].units) > 1:
            yield from ((f"{spelling} in {unit}", f"{name}, {unit}") for unit in headers.unit_choices(key))
        else:
            yield spelling, name


def _field_choices(key: str) -> Iterator[tuple[str, str]]:
    yield key, headers.label(key)
    if key == headers.TEST_VALUE:
        for unit in MEASURES["glucose"].units:
            yield (
                f"{key} in {unit.code}",
                _("%(what)s, glucose in %(unit)s") % {"what": headers.label(key), "unit": unit.code},
            )
