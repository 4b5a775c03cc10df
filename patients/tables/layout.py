"""What each column of a table holds. Plain data, which a page can show, change and store as JSON."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from clinic.serialization import declare_json_format, deserialize_dataclass, serialize_dataclass
from patients.tables.limits import TableError

IGNORE = "ignore"


@declare_json_format("setting", "about", "text", "answers", version=1)
@dataclass
class Question:
    """Something that the file leaves open, and that only a person can settle."""

    setting: Literal["unit", "date_order", "column"]  # which of the Options answers it
    about: str  # the key of the measure or field in doubt
    text: str
    answers: list[str]


@declare_json_format(
    *("index", "name", "key", "unit", "scale", "unit_from_values", "unit_column", "implied"),
    *("date_order", "carried_down", "codes", "may_hide_symptoms", "examples", "note", "question"),
    version=1,
    decoders={"question": partial(deserialize_dataclass, Question)},
)
@dataclass
class Column:
    index: int
    name: str  # the header, made unique
    key: str | None = None  # a catalogue measure or one of headers.FIELDS; None if the column is not used
    unit: str | None = None  # for numbers written without one
    scale: int = 1  # numbers written without a unit are multiplied by this: 1.26 g/L is 126 mg/dL
    unit_from_values: bool = False
    unit_column: int | None = None  # the index of a column that gives each row's unit
    implied: dict[str, str] = field(default_factory=dict)  # an FBS column says {"glucose_timing": "fasting"}
    date_order: str | None = None  # dmy, mdy or ymd
    carried_down: bool = False  # an empty cell stands for the date above it
    codes: dict[str, str] = field(default_factory=dict)  # cells to read as something else: {"1": "male", "0": ""}
    may_hide_symptoms: bool = False  # not taken as symptoms, on the evidence of the first rows alone
    examples: list[str] = field(default_factory=list)
    note: str = ""  # why it is read in this way, or not at all
    question: Question | None = None


@dataclass(frozen=True)
class Options:
    """A person's answers, which outrank the proposal. Columns go by name; units and codes also by measure."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a key, a header such as "fbs", or "ignore"
    units: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    date_order: str | None = None


class Unsettled(TableError):
    def __init__(self, columns: list[Column]) -> None:
        super().__init__(" ".join(column.question.text for column in columns if column.question))
        self.columns = columns


@dataclass
class Layout:
    columns: list[Column]

    def holding(self, *keys: str) -> list[Column]:
        return [column for column in self.columns if column.key in keys]

    def require_settled(self, keys: Collection[str] | None = None) -> None:
        """Stop on any open question, or on those about these keys."""
        asking = [c for c in self.columns if c.question and (keys is None or c.question.about in keys)]
        if asking:
            raise Unsettled(asking)

    def to_json(self) -> list[dict[str, Any]]:
        return [serialize_dataclass(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> Layout:
        return cls([deserialize_dataclass(Column, stored) for stored in columns])
