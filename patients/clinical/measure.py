"""What a measure and a measured value are. The measures themselves are in the catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Literal

from patients.clinical.text import gettext as _

Range = tuple[float, float]
Comparator = Literal["", ">", "<"]


class Kind(StrEnum):
    NUMBER = "number"
    YES_NO = "yes_no"
    CHOICE = "choice"


class Section(StrEnum):
    """Where a measure stands on the vitals page."""

    BODY = "body"
    TESTS = "tests"
    SYMPTOMS = "symptoms"
    DANGER_SIGNS = "danger_signs"
    HISTORY = "history"
    MORE_HISTORY = "more_history"
    OFF_PAGE = "off_page"


@dataclass(frozen=True)
class Unit:
    code: str
    ucum: str
    factor: float = 1  # value * factor + offset is in the measure's first unit
    offset: float = 0
    decimals: int = 0  # shown at least, so that 7.0 mmol/L is not shown as 7
    spellings: tuple[str, ...] = ()
    loinc: tuple[str, ...] = ()
    likely: Range | None = None  # in this unit, where it differs from the measure's range


@dataclass(frozen=True)
class Choice:
    code: str
    label: str
    spellings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    kind: Kind
    section: Section
    headers: tuple[str, ...] = ()  # column spellings besides the key: lower case, words apart, without a unit
    units: tuple[Unit, ...] = ()  # ranges and model inputs are in the first
    possible: Range = (0, 0)  # outside it a value is refused
    likely: Range = (0, 0)  # outside it a value must be confirmed
    off_scale: Range | None = None  # "<" is a result up to the first bound, and ">" from the second
    meter_range: Range | None = None  # what LO and HI stand for
    smaller_in_children: bool = False
    loinc: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()
    implied_by_header: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # "fbs" also says "fasting"

    @property
    def name(self) -> str:
        return _(self.label)

    def unit(self, code: str) -> Unit:
        return self._units_by_code[code]

    @cached_property
    def _units_by_code(self) -> dict[str, Unit]:
        return {unit.code: unit for unit in self.units}

    def to_base(self, quantity: Quantity) -> float:
        unit = self.unit(quantity.unit)
        return float(quantity.value) * unit.factor + unit.offset

    def from_base(self, value: float, unit_code: str) -> Quantity:
        """For display only: results are classified in the unit entered."""
        unit = self.unit(unit_code)
        return Quantity(Decimal(f"{(value - unit.offset) / unit.factor:.{unit.decimals}f}"), unit_code)

    def number(self, quantity: Quantity) -> str:
        """The value as it was typed, without its unit."""
        if quantity.comparator and self.meter_range:
            low, high = (self.from_base(bound, quantity.unit).value for bound in self.meter_range)
            if word := {("<", low): "LO", (">", high): "HI"}.get((quantity.comparator, quantity.value)):
                return word
        return quantity.comparator + _digits(quantity.value, self.unit(quantity.unit).decimals)

    def show(self, value: Value) -> str:
        if isinstance(value, bool):
            return _("Yes") if value else _("No")
        if isinstance(value, str):
            return next(_(choice.label) for choice in self.choices if choice.code == value)
        number = self.number(value)
        return number if number.isalpha() else f"{number} {value.unit}".strip()


@lru_cache(maxsize=8192)
def _digits(value: Decimal, least_decimals: int) -> str:
    typed_decimals = len(f"{value.normalize():f}".partition(".")[2])
    return f"{value + 0:.{max(typed_decimals, least_decimals)}f}"  # adding 0 drops the sign of a negative zero


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number in the unit in which it was entered."""

    value: Decimal
    unit: str
    comparator: Comparator = ""


Value = Quantity | bool | str

# What is known about one person at one visit, by measure key. Unknown is absent: never zero, never "no".
Observations = Mapping[str, Value]


def quantity(observations: Observations, key: str) -> Quantity | None:
    value = observations.get(key)
    return value if isinstance(value, Quantity) else None
