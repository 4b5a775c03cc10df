"""A file -> its header and its rows of text, each with its position and line number."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_low
from typing import IO, NamedTuple

from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from patients.tables import workbooks
from patients.tables.blocks import Block, Grid, Line, TextGrid
from patients.tables.headers import recognise
from patients.tables.heading import DATA, filled, has_data, header_place, reach, recognised, two_rows, with_row_below
from patients.tables.limits import DEFAULT_LIMITS, Limits, TableError
from patients.tables.text_files import TextFile

TOTALS_ROW = gettext_noop("This is a row of totals.")
_HEADER_WITHIN = 40  # lines that are not empty
_LEAST_IN_A_HEADER = 3  # known columns, for a line among the data to count as one
_TOTALS = frozenset(
    case(word) + end
    for word in ("total", "totals", "grand total", "subtotal")
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
)


class Row(NamedTuple):
    position: int  # among the data rows, from 0; empty rows and repeats of the header are not counted
    line: int  # as an editor or a spreadsheet numbers it
    cells: Sequence[str]  # one for each header
    fault: str  # why the row as a whole cannot be trusted, or ""


@dataclass(frozen=True)
class Chunk:
    """Consecutive data rows."""

    start: int
    lines: Sequence[int]
    grid: Grid
    faults: dict[int, str]  # by place in this chunk

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def columns(self) -> list[list[str]]:
        return self.grid.columns

    @cached_property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))


class Table:
    """Can be read any number of times. CSV is read from the file each time, so memory does not grow with it."""

    def __init__(self, source: TextFile | workbooks.Sheet, limits: Limits) -> None:
        self._source, self.limits = source, limits
        self.sheet = source.name if isinstance(source, workbooks.Sheet) else None
        self.encoding = source.encoding if isinstance(source, TextFile) else None
        self.encoding_is_guessed = isinstance(source, TextFile) and source.is_guessed
        head = list(islice(_filled_lines(source), _HEADER_WITHIN))
        if not head:
            raise TableError(_("The file is empty."))
        width = max(reach(cells) for _number, cells in head)
        if width > limits.columns:
            raise TableError(_("The table has more than %(limit)d columns.") % {"limit": limits.columns})
        rows = [cells[:width] for _number, cells in head]
        at = header_place(rows)
        self._header_cells = head[at][1]
        self.header_line = head[at][0]
        headers = rows[at]
        if at and head[at - 1][0] == self.header_line - 1:
            headers = two_rows(rows[at - 1], headers, base=headers)
        if at + 1 < len(rows) and (below := with_row_below(headers, rows[at + 1])):
            headers, self.header_line = below, head[at + 1][0]
        self._heading = [cells for number, cells in head if number <= self.header_line]
        self._needs_a_look = _TOTALS | {"", *(cells[0].strip() for cells in self._heading)}  # as a row's first cell
        # A column with no name is kept, if the header's line has a place for it.
        places = len(self._header_cells) if len(self._header_cells) <= limits.columns else width
        self.headers = tuple(cell.strip() for cell in (headers + [""] * places)[: max(places, reach(headers))])
        lengths = [len(cells) for number, cells in head if number > self.header_line]
        self._longest = max(len(self.headers), median_low(lengths or [0]))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The headers, made unique and never empty."""
        names: list[str] = []
        for place, header in enumerate(self.headers, start=1):
            name = " ".join(header.split()) or f"column {place}"
            while name in names:
                name = f"{name} ({place})"
            names.append(name)
        return tuple(names)

    def rows(self) -> Iterator[Row]:
        for chunk in self.chunks():
            for place, cells in enumerate(chunk.rows):
                yield Row(chunk.start + place, chunk.lines[place], cells, chunk.faults.get(place, ""))

    def chunks(self) -> Iterator[Chunk]:
        start = 0
        for block in self._source.blocks():
            if isinstance(block, TextGrid) and self._is_all_data(block):
                chunk = Chunk(start, block.numbers, block, {})
            else:
                chunk = self._sifted(block, start)
            start += len(chunk)
            if start > self.limits.rows:
                raise TableError(_("The table has more than %(limit)d rows.") % {"limit": self.limits.rows})
            if len(chunk):
                yield chunk

    def _is_all_data(self, grid: TextGrid) -> bool:
        return (
            grid.numbers[0] > self.header_line
            and grid.width == len(self.headers)
            and self._needs_a_look.isdisjoint(map(str.strip, grid.column(0)))
        )

    def _sifted(self, block: Block, start: int) -> Chunk:
        width = len(self.headers)
        lines: list[int] = []
        kept: list[str] = []
        faults = {}
        for number, cells in block:
            if number <= self.header_line:
                continue
            if len(cells) != width or cells[0].strip() in self._needs_a_look:
                if not any(map(str.strip, cells)) or cells in self._heading or self._repeats_header(number, cells):
                    continue
                if fault := _fault(cells, width, self._longest):
                    faults[len(lines)] = fault
                cells = cells[:width] + [""] * (width - len(cells))
            lines.append(number)
            kept += cells
        return Chunk(start, lines, Grid(kept, width), faults)

    def _repeats_header(self, number: int, cells: list[str]) -> bool:
        """Under a header with other columns or units, every row would be misread."""
        if has_data(cells) or recognised(cells) < _LEAST_IN_A_HEADER:
            return False
        for new, *old in zip_longest(cells, self.headers, self._header_cells, fillvalue=""):
            if (meaning := recognise(new)).key and meaning not in map(recognise, old):
                raise TableError(
                    _("Line %(line)d is a second header, with “%(new)s” in a new place. Save each table by itself.")
                    % {"line": number, "new": new.strip()}
                )
        return True


def open_table(
    file: Path | bytes, *, sheet: str | None = None, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS
) -> Table:
    """The kind of file is told from its content, not its name. Bytes never touch the disk."""

    def open_bytes() -> IO[bytes]:
        return io.BytesIO(file) if isinstance(file, bytes) else file.open("rb")

    try:
        with open_bytes() as stream:
            if stream.read(4) in workbooks.SIGNATURES:
                return _only_table(workbooks.sheets(stream, sheet, limits), limits)
        return Table(TextFile(open_bytes, encoding, limits), limits)
    except OSError as error:
        raise TableError(
            _("%(file)s cannot be read: %(cause)s.") % {"file": error.filename or "", "cause": error.strerror or error}
        ) from None


class SeveralSheets(TableError):
    def __init__(self, sheets: list[str]) -> None:
        super().__init__(_("Several sheets hold a table: %(sheets)s. Choose one.") % {"sheets": ", ".join(sheets)})
        self.sheets = sheets


def _only_table(sheets: Iterator[workbooks.Sheet], limits: Limits) -> Table:
    """Notes and covers are passed over, but a second register never is."""
    tables = [Table(sheet, limits) for sheet in sheets if any(_filled_lines(sheet))]
    if not tables:
        raise TableError(_("The file is empty."))
    if len(tables) > 1:
        tables = [table for table in tables if len(table.headers) > 1 and next(table.rows(), None)] or tables
        tables = [table for table in tables if recognised(table.headers) > 1] or tables
    if len(tables) > 1:
        raise SeveralSheets([str(table.sheet) for table in tables])
    return tables[0]


def _filled_lines(source: TextFile | workbooks.Sheet) -> Iterator[Line]:
    return (line for block in source.blocks() for line in block if filled(line[1]))


def _fault(cells: list[str], width: int, longest: int) -> str:
    if reach(cells) > width or len(cells) > longest:
        fault = _("The row has more cells than the header, so its values may be in the wrong columns.")
        left_over = " | ".join(cells[width : reach(cells)])
        return f"{fault} {_('Left over:')} {left_over}" if left_over else fault
    first, *rest = filter(None, map(str.strip, cells))
    return _(TOTALS_ROW) if first in _TOTALS and all(map(DATA.fullmatch, rest)) else ""
