"""A whole table in memory, as pandas frames indexed by each row's position. For training."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Kind
from patients.clinical.parsing import is_blank
from patients.clinical.text import gettext as _
from patients.tables.layout import Layout
from patients.tables.limits import TableError
from patients.tables.table import Table
from patients.tables.values import batches

# Elsewhere these stand for a blank, but among other answers they are answers too.
_ANSWERS = frozenset({"unknown", "not done", "not known", "not sure", "don't know", "dont know", "refused", "declined"})
_POINT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?)(e[+-]?\d{1,2})?")
_COMMA = re.compile(r"[+-]?(\d+,?\d*|,\d+|[1-9]\d{0,2}([. ]\d{3})+(,\d+)?)(e[+-]?\d{1,2})?")
_MOSTLY = 0.95


@dataclass
class Frames:
    # Every column under its `Table.names` name: floats where it holds numbers, otherwise text. Blank is NaN.
    plain: pd.DataFrame
    # Every recognised measure under its key: floats in its first unit, yes and no as 1 and 0, choices as their codes.
    # Blank and impossible values are NaN.
    measures: pd.DataFrame
    lines: pd.Series[int]
    problems: dict[str, dict[int, str]] = field(default_factory=dict)  # why a measure is NaN: by key, then position
    unread: dict[str, int] = field(default_factory=dict)  # by column: stray words among its numbers, now NaN
    left_out: dict[int, str] = field(default_factory=dict)  # rows that are in neither frame, such as totals


def read_frames(table: Table, layout: Layout, *, today: date | None = None) -> Frames:
    cells: list[list[str]] = [[] for _name in table.names]
    shared: dict[str, str] = {}  # one string for all equal cells, which keeps a large table small
    lines: list[int] = []
    parts = []
    left_out: dict[int, str] = {}
    problems: dict[str, dict[int, str]] = {}
    for batch in batches(table, layout, today=today):
        chunk = batch.chunk
        for so_far, column in zip(cells, chunk.columns, strict=True):
            so_far.extend(map(shared.setdefault, column, column, strict=True))
        lines += chunk.lines
        parts.append(pd.DataFrame({key: batch.numbers(key) for key in batch.coded}, index=range(len(batch))))
        left_out |= {chunk.start + place: fault for place, fault in chunk.faults.items()}
        for place, found in batch.problems.items():
            for key in found.keys() & MEASURES.keys():
                problems.setdefault(key, {})[chunk.start + place] = found[key]
    if len(lines) == len(left_out):
        raise TableError(_("The table has a header but no rows."))
    measures = pd.concat(parts, ignore_index=True).drop(index=list(left_out))
    for key in measures.columns:
        if MEASURES[key].kind == Kind.CHOICE:
            measures[key] = measures[key].map(dict(enumerate(choice.code for choice in MEASURES[key].choices)))
    if "glucose_timing" in measures and measures["glucose_timing"].isna().all():
        del measures["glucose_timing"]
    columns = [pd.Series(column, dtype=object).drop(index=list(left_out)) for column in cells]
    counts = [Counter(column) for column in columns]
    named = [bool(header or any(count)) for header, count in zip(table.headers, counts, strict=True)]
    marks = [_decimal_mark(count) for count in counts]
    frames = Frames(pd.DataFrame(), measures, pd.Series(lines).drop(index=list(left_out)), problems, {}, left_out)
    frames.plain = pd.DataFrame(
        {
            name: _typed(name, column, count, mark or _shared_mark(marks), frames.unread)
            for name, column, count, mark, kept in zip(table.names, columns, counts, marks, named, strict=True)
            if kept
        }
    )
    return frames


def _plain(cell: str) -> str:
    return " ".join(cell.replace("−", "-").casefold().split())


def _decimal_mark(cells: Counter[str]) -> str | None:
    """The mark that some cell proves. 1,234 proves nothing, since it fits both."""
    proofs = Counter(
        "." if point else ","
        for cell in map(_plain, cells)
        if (point := bool(_POINT.fullmatch(cell))) != bool(_COMMA.fullmatch(cell))
    )
    return proofs.most_common(1)[0][0] if proofs else None


def _shared_mark(marks: Sequence[str | None]) -> str | None:
    proven = set(marks) - {None}
    return proven.pop() if len(proven) == 1 else None


def _number(cell: str, mark: str | None) -> float | None:
    for each in (",", ".") if mark == "," else (".", ","):
        if (_COMMA if each == "," else _POINT).fullmatch(cell):
            return float(re.sub(r"[ .]", "", cell).replace(",", ".") if each == "," else re.sub("[ ,]", "", cell))
    return None


def _typed(name: str, column: pd.Series, counts: Counter[str], mark: str | None, unread: dict[str, int]) -> pd.Series:
    filled = [cell for cell in counts if not is_blank(cell)]
    numbers = {cell: number for cell in filled if (number := _number(_plain(cell), mark)) is not None}
    strays = sum(counts[cell] for cell in filled if cell not in numbers)
    # A few distinct numbers beside a word, such as 0, 1, 2 and “3+”, are a list of answers.
    if not strays or (len(numbers) > 10 and strays <= max(1, (1 - _MOSTLY) * sum(counts[cell] for cell in filled))):
        if mark is None and (unclear := next((cell for cell in numbers if "," in cell), None)):
            raise TableError(
                _("In column “%(column)s”, the comma in %(value)s could mark decimals or thousands. Write it without.")
                % {"column": name, "value": unclear}
            )
        if strays:
            unread[name] = strays
        return column.map(numbers).astype(np.float64)
    return column.map({c: " ".join(c.split()) for c in counts if not is_blank(c) or _plain(c) in _ANSWERS})
