"""A table -> what each column seems to hold, from its header and its values. Where they leave it open, a question."""

from collections.abc import Mapping
from datetime import date
from itertools import islice

from patients.clinical.catalogue import MEASURES
from patients.clinical.text import gettext as _
from patients.tables import headers
from patients.tables.cells import code_of
from patients.tables.dates import ORDERS, local_today, order_evidence, swapped_date
from patients.tables.headers import (
    BIRTH_DATE,
    DATE_ONCE,
    DIED_ON,
    M_IS_FEMALE,
    READINGS,
    VISIT_DATE,
    recognise,
)
from patients.tables.layout import IGNORE, Column, Layout, Options, Question
from patients.tables.limits import TableError
from patients.tables.look_alikes import (
    ask_if_glucose,
    ask_if_rule_input,
    drop_look_alike,
    find_zeros_for_blanks,
    require_readable_names,
    tell_by_values,
)
from patients.tables.register_habits import find_symptoms, is_dated_once_a_day, settle_m, sex_codes
from patients.tables.sample import Sample, filled_cells, take_sample
from patients.tables.table import Table
from patients.tables.units import attach_unit_columns, find_unit, set_unit


def propose(table: Table, options: Options | None = None, *, today: date | None = None) -> Layout:
    """Never stops on an open question: it is left on its column, and `Layout.require_settled` raises it."""
    options, today = options or Options(), today or local_today()
    chosen = _by_column(table, options.columns)
    layout = Layout([_from_header(index, name, chosen.get(index)) for index, name in enumerate(table.names)])
    require_readable_names(table, layout)
    sample = take_sample(table, layout)
    for column in layout.columns:
        if column.index not in chosen:
            tell_by_values(column, layout, sample)
    attach_unit_columns(layout, sample)
    for index, codes in _by_column(table, options.codes, layout).items():
        layout.columns[index].codes = {code_of(cell): meaning for cell, meaning in codes.items()}
    for column in layout.holding("sex"):
        settle_m(column, layout, sample)
    find_zeros_for_blanks(layout, sample)
    given_units = _by_column(table, options.units, layout)
    for column in layout.columns:
        column.examples = [cell[:60] for cell in islice(dict.fromkeys(filled_cells(column, sample)), 3)]
    # Age and height come first, since they help to tell the units of the rest.
    for column in sorted(layout.columns, key=lambda column: (column.key != "age", column.key == "weight")):
        if column.index in given_units:
            set_unit(column, given_units[column.index])
        elif column.key in MEASURES and MEASURES[column.key].units:
            find_unit(column, layout, sample)
        if column.index not in chosen and not column.question:
            drop_look_alike(column, layout, sample)
    for column in layout.columns:
        if column.key is None and column.index not in chosen and not column.question:
            ask_if_glucose(column, layout, sample)
            ask_if_rule_input(column, sample)
    find_symptoms(table, [column for column in layout.columns if column.index not in chosen], sample)
    _find_date_order(table, layout, sample, options.date_order, today)
    for column in layout.holding(VISIT_DATE):
        column.carried_down |= column.index not in chosen and is_dated_once_a_day(column, sample, today)
    for column in layout.holding(BIRTH_DATE, VISIT_DATE):
        if column.index not in chosen and (cell := swapped_date(set(filled_cells(column, sample)), today)):
            text = _(
                "In column “%(column)s”, a spreadsheet seems to have swapped the day and month of dates such as "
                "%(value)s. Mend them or, if they are right, confirm the column."
            ) % {"column": column.name, "value": cell}
            column.question = Question("column", str(column.key), text, [str(column.key)])
    return layout


def _by_column[T](table: Table, given: Mapping[str, T], layout: Layout | None = None) -> dict[int, T]:
    by_index: dict[int, T] = {}
    for name, answer in given.items():
        wanted = " ".join(name.split()).casefold()
        found = [index for index, own in enumerate(table.names) if own == name]
        found = found or [index for index, own in enumerate(table.names) if own.casefold() == wanted]
        found = found or [column.index for column in (layout.holding(wanted) if layout else ())]
        if not found:
            raise TableError(
                _("There is no column “%(name)s”. The columns are: %(names)s.")
                % {"name": name, "names": ", ".join(table.names)}
            )
        by_index |= dict.fromkeys(found, answer)
    return by_index


def _from_header(index: int, name: str, chosen: str | None) -> Column:
    if chosen == IGNORE:
        return Column(index, name)
    meaning = own = recognise(name)
    if chosen is not None:
        meaning = recognise(READINGS[chosen][0] if chosen in READINGS else chosen)
        if meaning.key is None:
            raise TableError(
                _("“%(key)s” is not something that a column can hold. Use one of: %(keys)s.")
                % {"key": chosen, "keys": ", ".join([IGNORE, "fbs", "rbs", *MEASURES, *headers.FIELDS, *READINGS])}
            )
    implied = meaning.implied or (own.implied if own.key == meaning.key else {})
    unit = meaning.unit or (own.unit if own.key == meaning.key else headers.unit_in(name, meaning.key))
    column = Column(index, name, meaning.key, implied=dict(implied), date_order=own.date_order, codes=dict(own.codes))
    column.unit = unit if meaning.key in MEASURES else None
    column.carried_down = chosen == DATE_ONCE
    if chosen in READINGS and column.key == "sex":
        column.codes |= sex_codes("female" if chosen == M_IS_FEMALE else "male")
    return column


def _find_date_order(table: Table, layout: Layout, sample: Sample, given: str | None, today: date) -> None:
    if given and given not in ORDERS:
        raise TableError(_("The order of dates must be one of: %(orders)s.") % {"orders": ", ".join(ORDERS)})
    columns = layout.holding(BIRTH_DATE, VISIT_DATE, DIED_ON)
    for column in columns:
        column.date_order = given or column.date_order
    columns = [column for column in columns if not column.date_order]
    evidence = [order_evidence(dict.fromkeys(filled_cells(column, sample)), today) for column in columns]
    if any(found["either"] and not found["dmy"] and not found["mdy"] for found in evidence):
        distinct: list[dict[str, None]] = [{} for _column in columns]
        for chunk in table.chunks():  # a register sorted by date may show its order late
            for cells, column in zip(distinct, columns, strict=True):
                cells.update(dict.fromkeys(chunk.columns[column.index] if len(cells) < 50_000 else ()))
        evidence = [order_evidence(cells, today) for cells in distinct]
    for column, own in zip(columns, evidence, strict=True):
        witnesses = [own] if own["dmy"] or own["mdy"] else evidence
        day_first, month_first = (sum(len(found[order]) for found in witnesses) for order in ("dmy", "mdy"))
        if max(day_first, month_first) > 20 * min(day_first, month_first):  # a rare slip is one bad row
            column.date_order = "dmy" if day_first > month_first else "mdy"
        elif own["either"]:
            text = _("In column “%(column)s”, %(value)s could have the day or the month first.")
            text %= {"column": column.name, "value": own["either"][0]}
            column.question = Question("date_order", str(column.key), text, ["dmy", "mdy"])
