"""CSV, plain or gzipped -> numbered lines of cells."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, cast

import chardet

from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from patients.tables.blocks import Block, Line
from patients.tables.cutting import cut
from patients.tables.limits import MEGABYTE, Limits, TableError
from patients.tables.writing import unguard

_SEPARATORS = "\t;|,"  # the comma last: it loses a tie, since it also stands in numbers and names
_PREAMBLE = re.compile(r'"?sep=.|```')
# No library can tell the other code pages apart by a few names, and each one added gets “Peña” misread.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SAMPLE_BYTES = 64 * 1024
_BLOCK_CHARACTERS = MEGABYTE
_LINES_IN_A_CELL = 50  # more are read correctly, but slowly
_NOT_A_TABLE = gettext_noop("The file is not a table. Save it as “CSV UTF-8” or as an Excel workbook.")


class TextFile:
    def __init__(self, open_bytes: Callable[[], IO[bytes]], encoding: str | None, limits: Limits) -> None:
        self._open_bytes = open_bytes
        sample = self._survey(limits)
        found = encoding or chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        if not found:
            raise TableError(_(_NOT_A_TABLE))
        self.encoding = "utf_8" if found in ("ascii", "utf-8") else found
        self.is_guessed = not encoding and found == "cp1252"
        with self._text() as text:
            head = list(islice(text, 200))
        self.separator = max(_SEPARATORS, key=lambda separator: _regularity(head, separator))

    def blocks(self) -> Iterator[Block]:
        with self._text() as text:
            number = 1
            while piece := _whole_rows(text, _SAMPLE_BYTES if number == 1 else _BLOCK_CHARACTERS):
                # The first block holds whatever precedes the table.
                block, taken = (number > 1 and cut(piece, self.separator, number)) or self._parse(piece, text, number)
                yield block
                number += taken

    def _parse(self, piece: str, rest: IO[str], first: int) -> tuple[list[Line], int]:
        """Also returns how many lines it took: a quoted cell may run on into the rest."""
        lines = io.StringIO(piece, newline="").readlines()
        reader = csv.reader(chain(lines, rest), delimiter=self.separator, skipinitialspace=True)
        parsed, taken = [], 0
        try:
            while taken < len(lines):
                cells = next(reader)
                if reader.line_num > taken + 1:
                    self._require_closed_quotes(cells, first + taken)
                if "'" in lines[taken] or reader.line_num > taken + 1:
                    cells = [unguard(cell) for cell in cells]
                if len(cells) > 2 or (cells and not _PREAMBLE.match(self.separator.join(cells))):
                    parsed.append((first + taken, cells))
                taken = reader.line_num
        except csv.Error:
            raise TableError(
                _("Line %(line)d has a cell that is too long. Look for a quotation mark that is never closed.")
                % {"line": first + taken}
            ) from None
        return parsed, taken

    def _require_closed_quotes(self, cells: list[str], number: int) -> None:
        """A stray quotation mark would swallow the rows below it without a trace."""
        for cell in cells:
            swallowed = max((line.count(self.separator) for line in cell.splitlines()[1:]), default=0)
            if swallowed and cell.count(self.separator) >= len(cells) and swallowed >= len(cells) - 1:
                raise TableError(_("Line %(line)d opens a quotation mark that it never closes.") % {"line": number})

    def _survey(self, limits: Limits) -> bytes:
        """Check the size, and return the first stretch that is more than ASCII, or else the start."""
        size, unbroken, sample = 0, 0, b""
        with self._bytes() as stream:
            while block := stream.read(_SAMPLE_BYTES):
                size += len(block)
                if size > limits.text_bytes:
                    raise TableError(
                        _("The file holds more than %(limit)d MB of text. Split it into smaller files.")
                        % {"limit": limits.text_bytes // MEGABYTE}
                    )
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                if unbroken > MEGABYTE:
                    raise TableError(_(_NOT_A_TABLE))
                if not sample or (sample.isascii() and not block.isascii()):
                    sample = block
                elif len(sample) == _SAMPLE_BYTES and not sample.isascii():  # it may end within its one foreign letter
                    sample += block
        return sample

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        with self._open_bytes() as stream:
            compressed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if compressed else stream
            except EOFError, gzip.BadGzipFile, zlib.error:
                raise TableError(_("The compressed file is damaged or incomplete.")) from None

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with self._bytes() as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline="")
            except LookupError:
                raise TableError(_("“%(encoding)s” is not an encoding.") % {"encoding": self.encoding}) from None
            try:
                with text:
                    yield text
            except UnicodeError:
                raise TableError(
                    _("The file is not all %(encoding)s text. Save it again as “CSV UTF-8”.")
                    % {"encoding": self.encoding}
                ) from None


def _whole_rows(text: IO[str], size: int) -> str:
    """About `size` characters, up to the end of a line that seems not to be within quotes."""
    lines = [text.read(size) + text.readline()]
    quotes = lines[0].count('"')
    while quotes % 2 and len(lines) < _LINES_IN_A_CELL:
        lines.append(text.readline())
        quotes += lines[-1].count('"')
    return "".join(lines)


def _regularity(head: list[str], separator: str) -> tuple[int, int]:
    """Highest for the separator that cuts most lines, and cuts them alike."""
    try:
        widths = Counter(len(cells) for cells in csv.reader(head, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return 0, 0
    divided = sum(count for width, count in widths.items() if width > 1)
    usual = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))
    return divided + usual[0], usual[1]
