"""How large a table may be, and the error for a file that cannot be read."""

from dataclasses import dataclass

MEGABYTE = 1024 * 1024
# Below the header of a workbook that is written.
EXCEL_ROWS = 1_048_575
EXCEL_DOWNLOAD_ROWS = 30_000


class TableError(ValueError):
    """The file as a whole cannot be used. The message names the cause and is fit to show."""


class GarbledName(TableError):
    """The file seems to be in a code page other than Windows Western."""


@dataclass(frozen=True)
class Limits:
    text_bytes: int = 2048 * MEGABYTE  # of a CSV file, once decompressed
    rows: int = 10_000_000
    columns: int = 1000
    # A workbook is held in memory whole, so its limits are lower.
    workbook_bytes: int = 400 * MEGABYTE  # once decompressed
    workbook_cells: int = 20_000_000  # of the rectangle that holds a sheet's values


DEFAULT_LIMITS = Limits()
