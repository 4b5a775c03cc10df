"""Some rows' checked values, as arrays.

Each distinct cell is parsed once and given a number, its code. A column is then an array of codes.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Quantity, Value
from patients.clinical.parsing import Refused, is_likely
from patients.tables.table import Chunk

Codes = NDArray[np.intp]
Coded = dict[str, Codes]  # by measure key

BLANK = 0


class Memo[K: Hashable, V](dict[K, V]):
    """Works a value out on first use. A hit costs a plain dictionary look-up, with no Python call."""

    def __init__(self, work_out: Callable[[K], V]) -> None:
        self._work_out = work_out

    def __missing__(self, key: K) -> V:
        self[key] = value = self._work_out(key)
        return value


class Codebook:
    """What each code stands for. Codes below zero are refusals."""

    def __init__(self) -> None:
        self.values: list[Value | None] = [None]
        self.numbers = array("d", [np.nan])
        self.unusual = bytearray(1)
        self.refusals: list[str] = []
        self._codes: dict[tuple[str, Value], int] = {}
        self._cells: dict[Hashable, Memo[Any, int]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._cells.values()))

    def code(self, key: str, value: Value | None) -> int:
        if value is None:
            return BLANK
        if (key, value) not in self._codes:
            self._codes[key, value] = len(self.values)
            self.values.append(value)
            self.numbers.append(as_number(key, value))
            self.unusual.append(isinstance(value, Quantity) and not is_likely(MEASURES[key], value))
        return self._codes[key, value]

    def read[K: Hashable](
        self, source: Hashable, key: str, read: Callable[[K], Value | None], cells: Iterable[K]
    ) -> Codes:
        def code_of(cell: K) -> int:
            try:
                return self.code(key, read(cell))
            except Refused as refusal:
                self.refusals.append(str(refusal))
                return -len(self.refusals)

        return np.fromiter(map(self._cells.setdefault((source, key), Memo(code_of)).__getitem__, cells), np.intp)

    def observations(self, keys: Iterable[str], codes: Iterable[int]) -> dict[str, Value]:
        return {key: value for key, code in zip(keys, codes, strict=True) if (value := self.values[code]) is not None}


@dataclass
class Batch:
    chunk: Chunk
    book: Codebook
    coded: Coded = field(default_factory=dict)  # valid values only: whatever was refused is BLANK here
    further: list[Coded] = field(
        default_factory=list
    )  # readings besides those in `coded`, such as an RBS beside an FBS
    problems: dict[int, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))  # by place, then by key
    dittoed: dict[int, str] = field(default_factory=dict)  # by place: the date that a ditto mark or a gap stands for

    def __len__(self) -> int:
        return len(self.chunk)

    def observations(self, place: int, coded: Coded | None = None) -> dict[str, Value]:
        coded = self.coded if coded is None else coded
        return self.book.observations(coded, (codes[place] for codes in coded.values()))

    def numbers(self, key: str, coded: Coded | None = None) -> NDArray[np.float64]:
        """In the measure's first unit; yes and no are 1 and 0, a choice is its place in the list, unknown is NaN."""
        coded = self.coded if coded is None else coded
        return np.frombuffer(self.book.numbers)[coded[key]] if key in coded else np.full(len(self), np.nan)

    def values(self, key: str) -> NDArray[Any]:
        """As `numbers`, but a choice is its code, and "" where unknown."""
        if choices := MEASURES[key].choices:
            places = np.nan_to_num(self.numbers(key), nan=-1).astype(np.intp)
            labels: NDArray[np.str_] = np.array([*(choice.code for choice in choices), ""])[places]
            return labels
        return self.numbers(key)

    def unusual(self) -> NDArray[np.bool_]:
        """Rows with a number that is possible but unlikely."""
        by_measure = np.frombuffer(self.book.unusual, np.bool_)[np.array([*self.coded.values()])]
        return np.asarray(by_measure.any(axis=0))


def as_number(key: str, value: Value) -> float:
    if isinstance(value, Quantity):
        return MEASURES[key].to_base(value)
    if isinstance(value, str):
        return [choice.code for choice in MEASURES[key].choices].index(value)
    return float(value)
