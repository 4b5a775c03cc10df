"""A table and its layout -> checked values, a batch of rows at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from functools import partial

import numpy as np

from patients.clinical import checks
from patients.clinical.catalogue import MEASURES
from patients.clinical.parsing import Refused
from patients.tables.batch import BLANK, Batch, Codebook, Codes, as_number
from patients.tables.cells import DITTO_MARKS, Dates, measures_of, read_value, timing_in
from patients.tables.dates import local_today
from patients.tables.headers import SYMPTOMS
from patients.tables.layout import Column, Layout
from patients.tables.table import Table

ROW = "row"  # stands for a measure's key where the problem is with the row as a whole
_MOST_CELLS_KEPT = 200_000
_TIMING_ORDER = {"fasting": 0, "ogtt_2h": 2, "ogtt_1h": 3}  # random or unknown: 1
# Measures of which a row may hold several readings, each of which the rules must see, and what belongs to a reading.
_READINGS = (("glucose", "glucose_timing"), ("systolic", "diastolic"), ("hba1c",))


def batches(
    table: Table, layout: Layout, *, keys: Collection[str] = MEASURES, today: date | None = None, dated: bool = False
) -> Iterator[Batch]:
    """Only the measures in `keys` are read. Age comes from the birth date where a row does not state it.

    The column of visit dates is slow to cut out, so it is read only for ages, or if the caller wants rows `dated`.
    """
    book, dates = Codebook(), Dates(layout, today or local_today())
    columns = sorted(layout.columns, key=lambda c: _TIMING_ORDER.get(c.implied.get("glucose_timing", ""), 1))
    columns.sort(key=lambda column: column.key != SYMPTOMS)  # one that is named outranks a “no” in its own column
    date_above = ""
    for chunk in table.chunks():
        if len(book) > _MOST_CELLS_KEPT:
            book = Codebook()
        batch = Batch(chunk, book)
        if dates.visit_column and (dated or dates.birth_column):
            date_above = _follow_dittos(batch, dates.visit_column, date_above)
        found: dict[str, list[Codes]] = defaultdict(list)
        for column in columns:
            for key in measures_of(column):
                if key in keys:
                    found[key].append(_valid(batch, key, _read_column(batch, column, key)))
        if "glucose" in found:
            stated = _first_filled(found["glucose_timing"] or [np.zeros(len(batch), np.intp)])
            found["glucose_timing"] = [_timing(batch, c, stated) for c in columns if c.key == "glucose"]
        _merge(batch, found)
        if "age" in keys:
            _add_ages(batch, dates)
        _check_rows(batch)
        yield batch


def _follow_dittos(batch: Batch, column: Column, above: str) -> str:
    """Returns the last row's date, for the next batch."""
    cells, places = batch.chunk.grid.distinct(column.index)
    dittos = (*DITTO_MARKS, "") if column.carried_down else DITTO_MARKS
    marks = {at for at, cell in enumerate(cells) if cell.strip().casefold() in dittos}
    if not marks:
        return str(cells[places[-1]])
    for place, at in enumerate(places.tolist()):
        if at not in marks:
            above = cells[at]
        elif above:
            batch.dittoed[place] = above
    return above


def _read_column(batch: Batch, column: Column, key: str) -> Codes:
    if column.unit_column is None:
        cells, places = batch.chunk.grid.distinct(column.index)
        return batch.book.read(column.index, key, partial(read_value, column, key), cells)[places]
    pairs = zip(batch.chunk.columns[column.index], batch.chunk.columns[column.unit_column], strict=True)
    return batch.book.read(column.index, key, lambda pair: read_value(column, key, *pair), pairs)


def _valid(batch: Batch, key: str, codes: Codes) -> Codes:
    for place in np.flatnonzero(codes < 0).tolist():
        batch.problems[place].setdefault(key, batch.book.refusals[-codes[place] - 1])
    return np.maximum(codes, BLANK)


def _timing(batch: Batch, column: Column, stated: Codes) -> Codes:
    """What the cell says outranks a header such as FBS, which outranks the row's timing column."""
    cells, places = batch.chunk.grid.distinct(column.index)
    in_cell = batch.book.read(column.index, "glucose_timing", timing_in, cells)[places]
    implied = np.full(len(batch), batch.book.code("glucose_timing", column.implied.get("glucose_timing")))
    return _first_filled([in_cell, implied, stated])


def _first_filled(columns: list[Codes]) -> Codes:
    merged = columns[0]
    for codes in columns[1:]:
        merged = np.where(merged == BLANK, codes, merged)
    return merged


def _merge(batch: Batch, found: Mapping[str, list[Codes]]) -> None:
    """Of several columns for one measure, each row uses the first that is filled."""
    batch.coded = {key: _first_filled(columns) for key, columns in found.items()}
    for group in _READINGS:
        keys = [key for key in group if key in found]
        if group[0] not in found or len({len(found[key]) for key in keys}) > 1:
            continue
        taken = np.zeros(len(batch), bool)
        batch.coded |= {key: np.zeros(len(batch), np.intp) for key in keys}
        for columns in zip(*(found[key] for key in keys), strict=True):
            reading = dict(zip(keys, columns, strict=True))
            filled = np.any([codes != BLANK for key, codes in reading.items() if key != "glucose_timing"], axis=0)
            for key, codes in reading.items():
                batch.coded[key] = np.where(filled & ~taken, codes, batch.coded[key])
            if (filled & taken).any():
                batch.further.append({key: np.where(filled & taken, codes, BLANK) for key, codes in reading.items()})
            taken |= filled


def _add_ages(batch: Batch, dates: Dates) -> None:
    ages = batch.coded.get("age", np.zeros(len(batch), np.intp))
    unstated = np.flatnonzero(ages == BLANK).tolist()
    if not unstated or not dates.birth_column:
        return
    births = batch.chunk.columns[dates.birth_column.index]
    visits = batch.chunk.columns[dates.visit_column.index] if dates.visit_column else [""] * len(batch)
    for place in unstated:
        try:
            ages[place] = batch.book.code("age", dates.age(births[place], batch.dittoed.get(place, visits[place])))
        except Refused as refusal:
            batch.problems[place].setdefault("age", str(refusal))
    batch.coded["age"] = ages


def _check_rows(batch: Batch) -> None:
    """`checks.impossible` gives every verdict. The arrays only pick out the rows that it needs to see."""
    lowest, highest = MEASURES["bmi"].possible
    bmi = batch.numbers("weight") / (batch.numbers("height") / 100) ** 2
    doubtful = (bmi < lowest + 1) | (bmi > highest - 1) | (batch.numbers("systolic") <= batch.numbers("diastolic"))
    doubtful |= (batch.numbers("sex") == as_number("sex", "male")) & (
        (batch.numbers("pregnant") == 1) | (batch.numbers("past_gestational_diabetes") == 1)
    )
    for coded in (batch.coded, *(reading for reading in batch.further if "systolic" in reading)):
        for place in np.flatnonzero(doubtful if coded is batch.coded else coded["systolic"]).tolist():
            for key, problem in checks.impossible(batch.observations(place, coded)).items():
                batch.problems[place][key] = problem
                for spoilt in {"systolic": ("systolic", "diastolic"), "weight": ("weight", "height")}.get(key, (key,)):
                    coded[spoilt][place] = BLANK
    for place, fault in batch.chunk.faults.items():
        batch.problems[place] = {ROW: fault}
        for coded in (batch.coded, *batch.further):
            for codes in coded.values():
                codes[place] = BLANK
