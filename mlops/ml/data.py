"""A table as training sees it: columns of numbers, and each row's class."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from clinic.serialization import declare_json_format
from mlops.ml.metrics import Floats

Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]


class CannotTrain(ValueError):
    """The table or the choices cannot give a model. The message names the cause and is fit to show."""


@declare_json_format("name", "measure", "categories", "timing", version=1, decoders={"categories": tuple})
@dataclass(frozen=True)
class Feature:
    name: str  # the column's header
    measure: str = ""  # its catalogue key or model input; a number is then in the measure's first unit
    categories: tuple[str, ...] = ()  # the values are positions in this; empty for a number
    timing: str = ""  # of a glucose, where every row has the same


@dataclass(frozen=True)
class Column:
    feature: Feature
    values: Floats  # NaN where unknown
    impossible: int = 0  # each of these three counts values that were made unknown
    zeros: int = 0
    unreadable: int = 0
    resembles: str = ""  # the measure that it is named for, where it cannot be read as that

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def about(self) -> str:
        return self.feature.measure or self.resembles

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.values)


class Cause(StrEnum):
    IDENTIFIER = "identifier"
    DATE = "date"
    DEFINES_OUTCOME = "defines_outcome"
    TELLTALE_EMPTINESS = "telltale_emptiness"
    CONSTANT = "constant"
    EXCLUDED = "excluded"
    REPEATED_ROWS = "repeated_rows"
    REPEATED_PATIENTS = "repeated_patients"
    UNLABELLED_ROWS = "unlabelled_rows"
    CLEANED_VALUES = "cleaned_values"
    FEW_CASES = "few_cases"
    TOO_GOOD = "too_good"


class Action(StrEnum):
    LEFT_OUT = "left_out"
    PUT_BACK = "put_back"
    GROUPED = "grouped"
    NOTED = "noted"


@declare_json_format("cause", "action", "message", "column", version=1)
@dataclass(frozen=True)
class Finding:
    cause: Cause
    action: Action
    message: str
    column: str = ""


@dataclass(frozen=True)
class Dataset:
    """The labelled rows of a table. The last class is the one whose risk is reported."""

    label: str
    classes: tuple[str, ...]
    labels: Integers
    columns: tuple[Column, ...]
    rows: Integers  # each row's position among the file's data rows
    findings: tuple[Finding, ...] = field(default=())

    @property
    def cases(self) -> Flags:
        return np.asarray(self.labels == len(self.classes) - 1)

    def measure(self, key: str) -> Column | None:
        return next((column for column in self.columns if column.feature.measure == key), None)


def matrix(columns: tuple[Column, ...]) -> Floats:
    return np.column_stack([column.values for column in columns])
