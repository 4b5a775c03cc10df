"""Rows of text -> CSV or Excel. No cell ever runs as a formula, and the reader gets back what was written."""

import gzip
import io
import os
import re
import tempfile
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import IO, cast

import numpy as np

from patients.clinical.text import gettext as _
from patients.tables.blocks import CELL_EDGE, Grid, TextGrid, distinct, is_any_of
from patients.tables.limits import TableError

Columns = Sequence[Sequence[str] | Grid]  # some rows of a table, column by column; a Grid stands for all of its own

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)?|[+-]+")
_QUOTED_MARKS = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_QUOTED_MARKS}]|^ ")
_FIRST_CHARACTER = itemgetter(slice(1))
_NEEDS_A_LOOK = re.compile(r"['\s=+\-@]")  # as a cell's first character
_SPACES = "\x85\xa0\u1680\u2000\u3000"  # one for each first byte that a space outside ASCII can have
_BYTE_NEEDS_A_LOOK = np.array([bool(_NEEDS_A_LOOK.match(chr(byte))) for byte in range(128)] + [False] * 128)
_BYTE_NEEDS_A_LOOK[[space.encode()[0] for space in _SPACES]] = True


def guard(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would work out. Signed numbers stay as they are."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def in_blocks(rows: Iterable[Sequence[str]], size: int = 2000) -> Iterator[Columns]:
    """Rows, regrouped as the writers take them."""
    remaining = iter(rows)
    while block := list(islice(remaining, size)):
        yield list(zip(*block, strict=True))


def csv_bytes(headers: Sequence[str], blocks: Iterable[Columns], *, bom: bool = True) -> Iterator[bytes]:
    """UTF-8 CSV in pieces, for a file or a streamed response. Without the byte-order mark, Excel garbles accents."""
    yield (BOM_UTF8 if bom else b"") + _csv_block([[header] for header in headers])
    yield from map(_csv_block, blocks)


def excel_bytes(headers: Sequence[str], blocks: Iterable[Columns]) -> Iterator[bytes]:
    """For a download. It is made in memory, so that no name lies on the server's disk: keep to EXCEL_DOWNLOAD_ROWS."""
    _write_excel(made := io.BytesIO(), headers, blocks)
    yield made.getvalue()


def write_file(path: Path, headers: Sequence[str], blocks: Iterable[Columns], *, bom: bool = True) -> None:
    """Excel for .xlsx, gzipped CSV for .gz, otherwise CSV. The file appears whole or not at all."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsm", ".xlsb", ".ods"):
        raise TableError(_("“%(suffix)s” files cannot be written. Use .xlsx or .csv.") % {"suffix": suffix})
    with _replacing(path) as target:
        if suffix == ".xlsx":
            # Beside the file, which will hold the same rows unencrypted, and never in the system's temporary folder.
            with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".", suffix=".part") as scratch:
                _write_excel(target, headers, blocks, Path(scratch))
        elif suffix == ".gz":
            with gzip.GzipFile(path.name, "wb", compresslevel=3, fileobj=target) as compressed:
                compressed.writelines(csv_bytes(headers, blocks, bom=bom))
        else:
            target.writelines(csv_bytes(headers, blocks, bom=bom))


def _write_excel(
    target: IO[bytes], headers: Sequence[str], blocks: Iterable[Columns], scratch: Path | None = None
) -> None:
    from patients.tables.excel_writing import write_workbook  # slow to import, and most tables are CSV

    write_workbook(target, headers, (row for columns in blocks for row in zip(*_spread(columns), strict=True)), scratch)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, is written and not replaced
        with path.open("wb") as target:
            yield target
        return
    path = path.resolve()
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as target:
            yield target
            target.flush()
            os.fsync(target.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _csv_block(columns: Columns) -> bytes:
    # Most columns need neither quotes nor guards. Finding that out a column at a time is what makes this quick.
    parts: list[Iterable[bytes]] = []
    for is_copied, run in groupby(columns, lambda column: isinstance(column, TextGrid)):
        if is_copied:
            parts += map(_csv_lines, cast(Iterable[TextGrid], run))
        else:
            parts.append(map(str.encode, map(",".join, zip(*map(_csv_cells, _spread(list(run))), strict=True))))
    return b"\r\n".join([*map(b",".join, zip(*parts, strict=True)), b""])


def _csv_lines(grid: TextGrid) -> list[bytes]:
    """Each row as `_csv_cell` would write its cells, by adding quotes and guards to the bytes that were read."""
    data, starts, ends = grid.data.copy(), grid.edges[:-1] + 1, grid.edges[1:]
    marks = np.flatnonzero(is_any_of(data, _QUOTED_MARKS))
    quoted = np.zeros(len(starts), bool)
    quoted[ends.searchsorted(marks)] = True
    guarded = np.flatnonzero(_BYTE_NEEDS_A_LOOK.take(data.take(starts)))
    if len(guarded):
        cells, places = distinct(grid.cells(guarded))
        guarded = guarded[np.array([guard(cell) != cell for cell in cells])[places]]
    quotes = np.concatenate([starts[quoted], marks[data[marks] == ord('"')], ends[quoted]])
    data[ends] = ord(",")
    data[ends[grid.width - 1 :: grid.width]] = CELL_EDGE
    if len(quotes) or len(guarded):
        added = np.repeat(list(b"\"'"), [len(quotes), len(guarded)])
        data = np.insert(data, np.concatenate([quotes, starts[guarded]]), added)
    return data[1:-1].tobytes().split(bytes([CELL_EDGE]))


def _spread(columns: Columns) -> list[Sequence[str]]:
    return [each for column in columns for each in (column.columns if isinstance(column, Grid) else [column])]


def _csv_cells(column: Sequence[str]) -> Sequence[str]:
    text = "".join(column)
    if any(mark in text for mark in '";\t\r\n') or (
        any(sign in text for sign in "=+-@ ") and _NEEDS_A_LOOK.search("".join(map(_FIRST_CHARACTER, column)))
    ):
        return list(map(_csv_cell, column))
    return [f'"{cell}"' if "," in cell else cell for cell in column] if "," in text else column


@lru_cache(maxsize=20_000)
def _csv_cell(cell: str) -> str:
    cell = guard(cell)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
