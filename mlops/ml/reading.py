"""A file's table and its confirmed layout -> a data set."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from unicodedata import normalize

import numpy as np
import pandas as pd

from mlops.ml.data import Action, CannotTrain, Cause, Column, Dataset, Feature, Finding
from mlops.ml.identifiers import FEW_VALUES
from mlops.ml.limits import LIMITS
from mlops.ml.metrics import Floats
from mlops.ml.outcome import read_outcome
from patients.clinical.catalogue import MEASURES
from patients.clinical.measure import Kind
from patients.clinical.parsing import NO, YES
from patients.clinical.text import gettext as _
from patients.tables.cells import measures_of
from patients.tables.frames import Frames, read_frames
from patients.tables.headers import BIRTH_DATE, resembles_glucose
from patients.tables.layout import Column as TableColumn
from patients.tables.layout import Layout
from patients.tables.table import Table
from predictions.scoring import inputs

MOST_IMPOSSIBLE = 0.2  # beyond this share, a column is on another scale, as standardised values are
_JUDGED_WITH = {"height": "weight", "diastolic": "systolic"}  # an impossible pair is blamed on the latter
_TWO_WAY = {"sex": ("Female", "Male"), "fasting": ("Not fasting", "Fasting")}


def find_column(table: Table, name: str) -> str:
    wanted = " ".join(name.split()).casefold()
    if found := [own for own in table.names if own == name] or [own for own in table.names if own.casefold() == wanted]:
        return found[0]
    message = _("There is no column “%(name)s”. The columns are: %(names)s.")
    raise CannotTrain(message % {"name": name, "names": ", ".join(table.names)})


def predictor_names(dataset: Dataset, table: Table, typed: Iterable[str]) -> list[str]:
    """The predictors that come from the columns with these headers. One may give two, as “140/90” does."""
    names = [column.name for column in dataset.columns]
    headers = [name if name in names else find_column(table, name) for name in typed]
    return [
        name
        for name in names
        if any(
            name == header or header in name.split(" / ") or (header not in names and name.startswith(f"{header} ("))
            for header in headers
        )
    ]


def require_within_limits(table: Table) -> None:
    if len(table.names) > LIMITS.columns:
        message = _("The table has %(count)d columns, and training takes at most %(most)d.")
        raise CannotTrain(message % {"count": len(table.names), "most": LIMITS.columns})
    if any(chunk.start + len(chunk) > LIMITS.rows for chunk in table.chunks()):
        message = _("The table has more than %(most)s rows, the most that training takes. Use a sample of it.")
        raise CannotTrain(message % {"most": f"{LIMITS.rows:,}"})


def read_dataset(table: Table, layout: Layout, label: str, positive: str = "", today: date | None = None) -> Dataset:
    """`today` is the day on which an age is taken from a birth date, where a row has no date of its own."""
    label = find_column(table, label)
    require_within_limits(table)
    settled = _settled(layout, label)
    frames = read_frames(table, settled, today=today)
    outcome = read_outcome(label, frames.plain.get(label, pd.Series(dtype=object)), positive)
    labelled = outcome.labels >= 0
    frames.plain, frames.measures = frames.plain[labelled], frames.measures[labelled]
    columns = {column.name: column for column in _columns(frames, settled, label)}
    findings = [*outcome.findings]
    if frames.left_out:
        message = _("%(count)d rows could not be read and are left out. The first: %(why)s")
        shown = {"count": len(frames.left_out), "why": next(iter(frames.left_out.values()))}
        findings.append(Finding(Cause.UNLABELLED_ROWS, Action.NOTED, message % shown))
    for name, (about, why) in _doubts(layout, columns).items():
        columns[name] = replace(_plain(name, frames.plain[name], frames.unread.get(name, 0)), resembles=about)
        message = f"{why} {_('Its values are used as they stand, and not as that measure.')}"
        findings.append(Finding(Cause.CLEANED_VALUES, Action.NOTED, message, name))
    findings += _cleaning(list(columns.values()))
    positions = frames.plain.index.to_numpy(np.intp)
    return Dataset(
        label, outcome.classes, outcome.labels[labelled], tuple(columns.values()), positions, tuple(findings)
    )


def _doubts(layout: Layout, columns: dict[str, Column]) -> dict[str, tuple[str, str]]:
    """By column: the measure that it is named for but cannot be read as, and why."""
    doubts = {}
    for named in (named for named in layout.columns if named.name in columns):
        column = columns[named.name]
        if named.question and named.question.setting == "unit":
            doubts[named.name] = named.question.about, named.question.text
        elif column.impossible > MOST_IMPOSSIBLE * (column.impossible + column.known.sum()):
            message = _("Many values of “%(column)s” are not possible for: %(measure)s.")
            doubts[named.name] = column.about, message % {"column": named.name, "measure": inputs.label(column.about)}
    return doubts


def _settled(layout: Layout, label: str) -> Layout:
    """The outcome, a column in doubt and a second column for one measure are all read as they stand."""
    columns = []
    seen: set[str | None] = set()
    for column in layout.columns:
        timing = column.implied.get("glucose_timing")
        slots = (
            {"fasting", "random"}
            if column.key == "glucose" and timing not in ("fasting", "random")
            else {timing or column.key}
        )
        is_plain = column.name == label or column.question or slots & seen
        columns.append(TableColumn(column.index, column.name) if is_plain else column)
        seen |= set() if is_plain else slots
    return Layout(columns)


def _columns(frames: Frames, layout: Layout, label: str) -> Iterator[Column]:
    units = {column.unit_column for column in layout.columns}
    timings = layout.holding("glucose_timing", "hours_since_food")
    for column in layout.columns:
        keys = [key for key in measures_of(column) if key in inputs.INPUTS]
        if column.name == label or column.index in units or (column in timings and layout.holding("glucose")):
            continue
        if column.name not in frames.plain:  # it has no header and no values
            continue
        if column.key == BIRTH_DATE and not layout.holding("age"):
            yield _measured(frames, "age", MEASURES["age"].name, [])
        if column.key == "glucose":  # a register's fasting and random columns are one measure and its timing
            sources = [each.name for each in layout.holding("glucose")]
            glucose = _measured(frames, "glucose", " / ".join(sources), sources)
            yield replace(glucose, feature=replace(glucose.feature, timing=_only_timing(frames)))
            fasting = _measured(frames, "fasting", timings[0].name if timings else inputs.label("fasting"), [])
            if timings or np.unique(fasting.values[fasting.known]).size > 1:
                yield fasting
        elif keys:
            for key in keys:
                yield _measured(frames, key, column.name if len(keys) == 1 else f"{column.name} ({key})", [column.name])
        else:
            yield _plain(column.name, frames.plain[column.name], frames.unread.get(column.name, 0))


def _only_timing(frames: Frames) -> str:
    timings = frames.measures["glucose_timing"].dropna().unique() if "glucose_timing" in frames.measures else []
    return str(timings[0]) if len(timings) == 1 else ""


def _measured(frames: Frames, key: str, name: str, sources: list[str]) -> Column:
    if key in _TWO_WAY:
        given = {str(measure): values.to_numpy() for measure, values in frames.measures.items()}
        values, categories = inputs.column_inputs(given, [key], len(frames.measures))[key], _TWO_WAY[key]
    else:
        values = frames.measures[key].to_numpy(float)
        categories = ("No", "Yes") if MEASURES[key].kind == Kind.YES_NO else ()  # type: ignore[assignment]
    was_zero = np.isnan(values) & (frames.plain[sources] == 0).any(axis=1).to_numpy()
    faulted = [*frames.problems.get(key, {}), *frames.problems.get(_JUDGED_WITH.get(key, ""), {})]
    was_filled = frames.plain[sources].notna().any(axis=1).to_numpy()
    refused = frames.measures.index.isin(faulted) & np.isnan(values) & was_filled & ~was_zero
    return Column(Feature(name, key, categories), values, impossible=int(refused.sum()), zeros=int(was_zero.sum()))


def _plain(name: str, cells: pd.Series[str] | pd.Series[float], unreadable: int) -> Column:
    if cells.dtype == float:
        values = np.asarray(cells, np.float64)
        values = np.where(np.abs(values) < 1e30, values, np.nan)  # trees work in single precision
        zeros = (values == 0) & _zero_means_missing(values)
        column = Column(Feature(name), np.where(zeros, np.nan, values), zeros=int(zeros.sum()), unreadable=unreadable)
        if resembles_glucose(name) and len(np.unique(values)) > FEW_VALUES:
            return replace(column, resembles="hba1c" if "a1c" in name.casefold() else "glucose")
        return column
    spellings = {cell: normalize("NFKC", str(cell)).casefold() for cell in cells.value_counts().index}
    if set(spellings.values()) <= YES | NO and set(spellings.values()) & YES:
        yes = cells.map({cell: float(plain in YES) for cell, plain in spellings.items()})
        return Column(Feature(name, categories=("No", "Yes")), yes.to_numpy(float))
    shown = {plain: str(cell) for cell, plain in reversed(spellings.items())}
    codes = {plain: code for code, plain in enumerate(sorted(shown))}
    coded = cells.map({cell: codes[plain] for cell, plain in spellings.items()})
    return Column(Feature(name, categories=tuple(shown[plain] for plain in codes)), coded.to_numpy(float))


def _zero_means_missing(values: Floats) -> bool:
    """A true zero has neighbours, as no pregnancies has one. A blood pressure of 0 lies far from all the rest."""
    rest = values[values > 0]
    levels = np.unique(rest)
    if len(levels) <= FEW_VALUES or (values < 0).any():
        return False
    lowest, first, third = np.percentile(rest, [2, 25, 75])
    return bool(lowest > max(0.75 * (third - first), 5 * np.median(np.diff(levels))))


def _cleaning(columns: list[Column]) -> Iterator[Finding]:
    for count, message in (
        ("zeros", _("A zero that cannot be a real value is read as missing, in: %(columns)s.")),
        ("impossible", _("Impossible values are read as missing, in: %(columns)s.")),
        ("unreadable", _("Words among numbers are read as missing, in: %(columns)s.")),
    ):
        if listed := [f"{column.name} ({getattr(column, count):,})" for column in columns if getattr(column, count)]:
            yield Finding(Cause.CLEANED_VALUES, Action.NOTED, message % {"columns": ", ".join(listed)})
