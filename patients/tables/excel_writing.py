"""An Excel workbook of one sheet. Text is stored as text, so no cell is ever a formula."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from patients.clinical.text import gettext as _
from patients.tables.limits import TableError

# Not what is a label though made of digits: no leading zero, and nothing as long as a phone number.
_NUMBER = re.compile(r"0|-?(?:[1-9][0-9]{0,8}|(?:0|[1-9][0-9]{0,5})\.[0-9]{1,8})")


def write_workbook(
    target: IO[bytes], headers: Sequence[str], rows: Iterable[Sequence[str]], scratch: Path | None = None
) -> None:
    """The rows wait in memory or, unencrypted, in the `scratch` folder."""
    options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True} if scratch else {"in_memory": True}
    try:
        with Workbook(target, options) as book:
            _fill(book, headers, rows)
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as a full disk


def _fill(book: Workbook, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    sheet, bold = book.add_worksheet("Data"), book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for place, header in enumerate(headers):
        sheet.set_column(place, place, min(max(len(header) + 2, 14), 40))
        sheet.write_string(0, place, header, bold)
    for number, row in enumerate(rows, start=1):
        for place, cell in enumerate(row):
            if not cell:
                continue
            if _NUMBER.fullmatch(cell):
                does_not_fit = sheet.write_number(number, place, float(cell))
            else:
                does_not_fit = sheet.write_string(number, place, cell)
            if does_not_fit:
                raise TableError(_("The table is too large for Excel. Write it as CSV."))
