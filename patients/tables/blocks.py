"""Consecutive lines of a table, in the forms that let work be done on many rows at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

Line = tuple[int, list[str]]  # its number, as an editor or a spreadsheet shows it, and its cells
Block = Iterable[Line]
Places = NDArray[np.intp]
Bytes = NDArray[np.uint8]

CELL_EDGE = 0
_WORD = 8  # bytes
_FIRST_BYTES = np.array([256**length - 1 for length in range(_WORD + 1)], "<u8")
_IN_LETTERS = np.uint64(0x4040404040404040)  # this bit is set in each letter's first byte, and in no digit


class Grid:
    """Rows of equal width."""

    def __init__(self, cells: list[str], width: int) -> None:
        self._cells, self.width = cells, width

    @cached_property
    def columns(self) -> list[list[str]]:
        return [self._cells[place :: self.width] for place in range(self.width)]

    def column(self, index: int) -> list[str]:
        return self.columns[index]

    def distinct(self, index: int) -> tuple[list[str], Places]:
        """A column's distinct cells, and which of them each row holds."""
        return distinct(self.column(index))

    def may_hold_letters(self, index: int) -> bool:
        return True


class TextGrid(Grid):
    """Rows of CSV, held as UTF-8 with no quoting and with CELL_EDGE on both sides of every cell.

    Making a string of every cell would take most of the time of scoring a file. So the cells are found as positions
    in the bytes, and a column of short cells is compared as whole numbers, eight bytes each.
    """

    def __init__(self, numbers: Sequence[int], data: Bytes, width: int) -> None:
        self.numbers, self.data, self.width = numbers, data, width
        self.edges = np.flatnonzero(data == CELL_EDGE)

    def __iter__(self) -> Iterator[Line]:
        return zip(self.numbers, map(list, zip(*self.columns, strict=True)), strict=True)

    @cached_property
    def columns(self) -> list[list[str]]:
        return Grid(split_at_edges(self.data[1:]), self.width).columns

    def cells(self, which: Places | slice) -> list[str]:
        """By their places when the rows are read one after another."""
        starts, lengths = self._spans(which)
        ends = np.cumsum(lengths + 1)
        return split_at_edges(self.data[np.repeat(starts + lengths + 1 - ends, lengths + 1) + np.arange(ends[-1])])

    def column(self, index: int) -> list[str]:
        return self.cells(slice(index, None, self.width))

    def distinct(self, index: int) -> tuple[list[str], Places]:
        starts, lengths = self._spans(slice(index, None, self.width))
        if lengths.max() > _WORD:
            return distinct(self.column(index))
        found, places = np.unique(self._words[starts] & _FIRST_BYTES[lengths], return_inverse=True)
        return list(map(bytes.decode, found.astype("<u8").view(f"S{_WORD}").tolist())), places

    def may_hold_letters(self, index: int) -> bool:
        starts, lengths = self._spans(slice(index, None, self.width))
        for _ in range(0, lengths.max(), _WORD):
            if (self._words[starts] & _FIRST_BYTES[lengths.clip(max=_WORD)] & _IN_LETTERS).any():
                return True
            starts, lengths = starts[lengths > _WORD] + _WORD, lengths[lengths > _WORD] - _WORD
        return False

    def _spans(self, which: Places | slice) -> tuple[Places, Places]:
        starts = self.edges[:-1][which] + 1
        return starts, self.edges[1:][which] - starts

    @cached_property
    def _words(self) -> NDArray[np.uint64]:
        """The eight bytes that start at each position."""
        return np.ndarray(len(self.data), "<u8", self.data.tobytes() + bytes(_WORD), strides=(1,))


def split_at_edges(data: Bytes) -> list[str]:
    """Each piece ends with CELL_EDGE."""
    return data.tobytes().decode().split(chr(CELL_EDGE))[:-1]


def is_any_of(data: Bytes, characters: str) -> NDArray[np.bool_]:
    """For a few ASCII characters, this is many times quicker than `np.isin`."""
    return np.asarray(reduce(np.logical_or, (data == ord(character) for character in characters)))


def distinct[T](items: Sequence[T]) -> tuple[list[T], Places]:
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.intp, len(items))


def combinations(columns: Sequence[Places], rows: int) -> tuple[list[bytes], Places]:
    """The distinct rows of some columns of numbers from 0 up, and which of them each row is.

    Each is given as bytes, which `numbers_in` reads: they are much quicker than tuples to make and to look up.
    """
    packed, span = np.zeros(rows, np.int64), 1
    for column in columns:
        size = int(column.max(initial=0)) + 1
        if span * size >= 2**63:
            packed, span = np.unique(packed, return_inverse=True)[1], rows
        packed, span = packed * size + column, span * size
    found, places = np.unique(packed, return_inverse=True)
    examples = np.empty(len(found), np.intp)
    examples[places] = np.arange(rows)
    if not columns:
        return [b""] * len(found), places
    cases = np.stack([column[examples] for column in columns], axis=1, dtype=np.int32)
    return cases.view(f"V{cases.itemsize * len(columns)}").ravel().tolist(), places


def numbers_in(combination: bytes) -> list[int]:
    return list(map(int, np.frombuffer(combination, np.int32)))
