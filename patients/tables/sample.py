"""The rows from which a proposal is made."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from itertools import islice

from patients.clinical.catalogue import MEASURES
from patients.clinical.parsing import bare_number, is_blank
from patients.tables import headers
from patients.tables.cells import code_of, without_timing
from patients.tables.layout import Column, Layout
from patients.tables.table import Table

Sample = list[Sequence[str]]
_SAMPLE_ROWS = 2000
_ENOUGH_VALUES = 50


def take_sample(table: Table, layout: Layout) -> Sample:
    """The first rows, and later ones that fill a column which matters and was empty so far."""
    sample: Sample = []
    lacking = {c.index: _ENOUGH_VALUES for c in layout.columns if _values_matter(c)}
    for chunk in table.chunks():
        wanted = set(range(min(len(chunk), _SAMPLE_ROWS - chunk.start)))
        for index in list(lacking):
            blanks = {cell for cell in set(chunk.columns[index]) if is_blank(cell)}
            filled = list(islice((at for at, c in enumerate(chunk.columns[index]) if c not in blanks), lacking[index]))
            wanted.update(filled)
            lacking[index] -= len(filled)
            if not lacking[index]:
                del lacking[index]
        sample += [chunk.rows[at] for at in sorted(wanted) if at not in chunk.faults]
        if not lacking and chunk.start + len(chunk) >= _SAMPLE_ROWS:
            break
    return sample


def _values_matter(column: Column) -> bool:
    if column.key in MEASURES:
        return len(MEASURES[column.key].units) > 1 and not column.unit
    return column.key is None and headers.resembles_glucose(column.name)


def filled_cells(column: Column, sample: Sample) -> list[str]:
    cells = [row[column.index].strip() for row in sample]
    blanks = {cell for cell in set(cells) if is_blank(column.codes.get(code_of(cell), cell))}
    return [cell for cell in cells if cell not in blanks]


def bare_numbers(cells: Iterable[str]) -> list[Decimal]:
    """Those written without a unit. Zero is zero in every unit, so it tells nothing."""
    number_in = cache(lambda cell: bare_number(without_timing(cell)))
    return [number for cell in cells if (number := number_in(cell))]
