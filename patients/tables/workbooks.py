"""Excel and OpenDocument workbooks -> numbered lines of cells, as text."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from patients.clinical.text import gettext as _
from patients.tables.blocks import Block, Line
from patients.tables.limits import MEGABYTE, Limits, TableError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_LINES = 4000
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*>')


class Sheet:
    def __init__(self, workbook: CalamineWorkbook, name: str) -> None:
        self.name = name
        try:
            self._cells = workbook.get_sheet_by_name(name, load_merged_cells=True)
            merged = self._cells.merged_cell_ranges
        except MergedCellsNotSupported:  # OpenDocument
            self._cells, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
        self._merged_down: dict[int, list[tuple[int, int]]] = defaultdict(list)  # top line -> (column, last line)
        for (top, left), (bottom, _right) in merged:
            if bottom > top and self._cells.start:
                self._merged_down[top + 1].append((left - self._cells.start[1], bottom + 1))

    def blocks(self) -> Iterator[Block]:
        lines = self._lines()
        while block := list(islice(lines, _BLOCK_LINES)):
            yield block

    def _lines(self) -> Iterator[Line]:
        """A cell merged down over several rows, as a clinic day's date often is, belongs to each of them."""
        carried: list[tuple[int, int, str]] = []
        for number, row in enumerate(self._cells.iter_rows() if self._cells.start else (), start=1):
            cells = [cell if isinstance(cell, str) else _as_text(cell) for cell in row]
            carried = [entry for entry in carried if entry[1] >= number]
            if carried and any(cells):
                for place, _last, text in carried:
                    cells[place] = text
            for place, last in self._merged_down.get(number, ()):
                if 0 <= place < len(cells):
                    carried.append((place, last, cells[place]))
            yield number, cells


def sheets(stream: IO[bytes], wanted: str | None, limits: Limits) -> Iterator[Sheet]:
    """The sheet of that name, or else every visible one."""
    try:
        _require_within(stream, limits)
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (
                sheet.name.strip().casefold() == wanted.strip().casefold()
                if wanted
                else sheet.visible == SheetVisibleEnum.Visible
            )
        ]
        if wanted and not names:
            raise TableError(
                _("There is no sheet “%(sheet)s”. The sheets are: %(sheets)s.")
                % {"sheet": wanted, "sheets": ", ".join(workbook.sheet_names)}
            )
        for name in names:
            yield Sheet(workbook, name)
    except CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise TableError(
            _("The file cannot be opened as a workbook. It may be damaged, locked by a password, or of another kind.")
        ) from None


def _require_within(stream: IO[bytes], limits: Limits) -> None:
    too_large = TableError(
        _("The workbook holds more than %(limit)d MB. Save the sheet as CSV, which may be larger.")
        % {"limit": limits.workbook_bytes // MEGABYTE}
    )
    if stream.seek(0, 2) > limits.workbook_bytes:
        raise too_large
    if not zipfile.is_zipfile(stream):
        return
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.workbook_bytes:
            raise too_large
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with archive.open(member) as sheet:
                    _require_compact(sheet, limits)


def _require_compact(sheet: IO[bytes], limits: Limits) -> None:
    """Memory is taken for the whole rectangle, so one stray value in a far corner would exhaust it."""
    rows = columns = 0
    while block := sheet.read(4 * MEGABYTE):
        if found := _FILLED_CELL.findall(block):
            rows = max(rows, int(found[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _row in found}))
        if rows * columns > limits.workbook_cells:
            raise TableError(
                _(
                    "A sheet reaches row %(rows)d and column %(columns)d, which is more than %(limit)d cells. "
                    "Delete stray cells, or save the sheet as CSV."
                )
                % {"rows": rows, "columns": columns, "limit": limits.workbook_cells}
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        shown = f"{cell:.15g}"  # as many digits as a spreadsheet shows
        return f"{Decimal(shown):f}" if "e" in shown else shown
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return str(cell)
