"""Find a table's header among its first rows, and complete it from the rows beside it."""

import re
from collections.abc import Sequence

from patients.clinical.text import gettext as _
from patients.tables.headers import is_unit, recognise
from patients.tables.limits import TableError

DATA = re.compile(r"[+-]?[\d\s.,/:-]*\d[\d\s.,/:-]*")


def header_place(rows: list[list[str]]) -> int:
    """The row that names most known columns; in a table of unknown ones, the fullest row above the data."""
    widest = max(map(filled, rows))
    data_from = next((at for at, row in enumerate(rows) if filled(row) > widest / 2 and has_data(row)), len(rows))
    known = [0 if at > data_from and has_data(row) else recognised(row) for at, row in enumerate(rows)]
    if max(known) > 1:
        return known.index(max(known))
    at = max(range(max(data_from, 1)), key=lambda at: filled(rows[at]))
    if not known[at] and sum(bool(DATA.fullmatch(cell)) for cell in rows[at]) > filled(rows[at]) / 2:
        raise TableError(_("The table has no header. Put the columns' names in a row above the values."))
    return at


def two_rows(upper: list[str], lower: list[str], *, base: list[str]) -> list[str]:
    """Complete a header from its other row: “Glucose” over “Fasting”, or a name merged down over both rows."""
    joined, group = [], ""
    is_title = filled(upper) < 2 and reach(upper) < 2
    for place in range(max(len(upper), len(lower))):
        above, below, own = ("".join(row[place : place + 1]).strip() for row in (upper, lower, base))
        group = above or (group if below else "")
        both = f"{group} {below}".strip()
        joined.append(both if not is_title and (recognise(both).key or not own) else own)
    return joined


def with_row_below(headers: list[str], below: list[str]) -> list[str] | None:
    """The header together with the next row, if that holds units or the names under merged cells."""
    if has_data(below):
        return None
    below = ["" if cell in headers else cell.strip(" -–—=") for cell in below] + [""] * len(headers)
    units = sum(
        is_unit(cell)
        for header, cell in zip(headers, below, strict=False)
        if cell.casefold() != "m" or recognise(header).key != "sex"
    )
    if units > filled(below) / 2 or not filled(below):
        return [
            f"{header.strip()} ({unit.strip('()[]')})" if unit and not recognise(header).unit else header
            for header, unit in zip(headers, below, strict=False)
        ]
    joined = two_rows(headers, below[: max(len(headers), reach(below))], base=headers)
    added = sum(
        bool(cell and recognise(name).key and recognise(name) != recognise(header))
        for name, header, cell in zip(joined, headers, below, strict=False)
    )
    return joined if added >= max(2, filled(below) / 3) else None


def recognised(cells: Sequence[str]) -> int:
    return len({recognise(cell).key for cell in cells} - {None})


def has_data(cells: Sequence[str]) -> bool:
    return any(map(DATA.fullmatch, cells))


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def reach(cells: Sequence[str]) -> int:
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)
