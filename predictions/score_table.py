"""A table -> each row's risk, band, reasons and problem, by the same rules and model code as the pages. No Django."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patients.clinical import checks
from patients.clinical.catalogue import GLUCOSE, MEASURES, in_section
from patients.clinical.criteria import VERY_HIGH_GLUCOSE, Criteria
from patients.clinical.danger import DEFAULT_LIMITS, Alert, Limits, alerts, is_severe_pressure
from patients.clinical.flags import CLASSIC_SYMPTOMS, RULE_INPUTS, flags
from patients.clinical.measure import Observations, Quantity, Section, quantity
from patients.clinical.parsing import is_likely, unit_hint
from patients.clinical.text import gettext as _
from patients.tables.batch import BLANK, Batch, Codebook, Coded, Memo
from patients.tables.blocks import combinations, numbers_in
from patients.tables.cells import measures_of
from patients.tables.headers import BIRTH_DATE, SYMPTOMS, VISIT_DATE
from patients.tables.layout import Layout
from patients.tables.limits import TableError
from patients.tables.register_habits import unread_symptoms
from patients.tables.table import Table
from patients.tables.values import batches
from patients.tables.writing import Columns
from predictions.care.plan.actions import ActionKind, Urgency
from predictions.care.plan.rules.pressure import is_very_low_pressure
from predictions.care.plan.unsaved import build_unsaved_entry, build_unsaved_plan
from predictions.care.presenters.clinician import describe_action, summarize_action
from predictions.scoring.assess import NO_BAND, Assessments, NotScored, assess_columns, describe_reason
from predictions.scoring.inputs import sources
from predictions.scoring.model import BANDS, Floats, Model

Rule = Callable[[Observations], tuple[object, ...]]
Texts = NDArray[np.object_]

ADDED = ("risk", "band", "reasons", "problem")
REASONS_SHOWN = 3
# The danger rules fall into two groups that read nothing in common, so each has few distinct combinations.
_ALERT_INPUTS = (
    ("glucose", "ketones", "known_diabetes", *CLASSIC_SYMPTOMS),
    ("systolic", "diastolic", "pregnant", *(sign.key for sign in in_section(Section.DANGER_SIGNS))),
)
_BAND_NAMES = np.array([*(band.value for band in BANDS), ""], object)  # by rank; NO_BAND is the last
_FIRST_PLACES = np.array([f"0.{number:03}" for number in range(1000)], object)
_LAST_PLACES = np.array([f"{number:03}" for number in range(1000)], object)
_ANY_DATE = date(2000, 1, 1)  # the text of a same-day action names no date
_MOST_REMEMBERED = 100_000
_PLAIN_GLUCOSE = (54, 600)  # mg/dL; only outside this can a possible value be a slip of the unit


@dataclass
class Tally:
    rows: int = 0
    bands: Counter[str] = field(default_factory=Counter)
    not_scored: int = 0
    without_glucose: int = 0
    dangers: int = 0


class ScoredTable:
    """`headers` and `blocks()` suit the writers in patients.tables.writing. Raises Unsettled where the layout does."""

    def __init__(
        self,
        table: Table,
        layout: Layout,
        model: Model,
        *,
        criteria: Criteria = Criteria.ADA,
        limits: Limits = DEFAULT_LIMITS,
        today: date | None = None,
    ) -> None:
        self._table, self._layout, self._model = table, layout, model
        self._criteria, self._limits, self._today = criteria, limits, today
        self._book: Codebook | None = None
        self._memos: dict[object, Memo[Any, Any]] = {}
        self.tally = Tally()
        needed = {key for name in model.inputs for key in sources(name)} | {"age", "height", "weight"}
        needed.update(RULE_INPUTS, *_ALERT_INPUTS)
        measured = {key for column in layout.columns for key in measures_of(column)}
        dates = {BIRTH_DATE, VISIT_DATE} if layout.holding(BIRTH_DATE) else set()
        layout.require_settled(needed if "age" in measured else needed | dates)
        if not measured:
            raise TableError(
                _("No column holds a measure such as age, weight or glucose. The columns are: %(names)s.")
                % {"names": ", ".join(table.names)}
            )
        # Every measure is checked, as on the pages, but a doubt about one that changes no result stops nothing.
        self._keys = MEASURES.keys() - {column.key for column in layout.columns if column.question}
        self.used = {column.key for column in layout.columns if column.key and self._keys & {*measures_of(column)}}
        self.used |= dates
        self._glucose_unit_inferred = any(column.unit_from_values for column in layout.holding("glucose"))
        # Scoring a scored file again replaces the old results.
        self._kept = len(table.headers) - (len(ADDED) if table.headers[-len(ADDED) :] == ADDED else 0)
        self.headers = [f"{name} (input)" if name in ADDED else name for name in table.headers[: self._kept]]
        self.headers += ADDED

    def blocks(self) -> Iterator[Columns]:
        self.tally = Tally()
        for batch in batches(self._table, self._layout, keys=self._keys, today=self._today):
            if batch.book is not self._book or sum(map(len, self._memos.values())) > _MOST_REMEMBERED:
                self._book, self._memos = batch.book, {}
            grid = batch.chunk.grid
            kept: Columns = [grid] if self._kept == grid.width else grid.columns[: self._kept]
            yield [*kept, *self._score(batch)]

    def _score(self, batch: Batch) -> list[list[str]]:
        readings = [_timed(batch.book, batch.coded | further) for further in ({}, *batch.further)]
        batch.coded = readings[0]
        found = [self._each(batch, coded, keys, self._alerts) for coded in readings for keys in _ALERT_INPUTS]
        dangers, same_day, prompts = (_joined([each[part] for each in found]) for part in range(3))
        flagged = [self._each(batch, coded, RULE_INPUTS, self._flags) for coded in readings]
        flag_bands = np.max([ranks.astype(np.int8) for ranks, _texts in flagged], axis=0)
        rules = _joined([texts for _ranks, texts in flagged])
        if batch.further:  # each reading repeats the flags that come from the rest of the row
            rules = [". ".join(dict.fromkeys(text.split(". "))) for text in rules]

        results = assess_columns(self._model, {key: batch.values(key) for key in batch.coded}, flag_bands)
        # A child's plan depends on all the values, so it is built row by row, for the few that can have one.
        has_finding = (flag_bands != NO_BAND) | np.array(same_day, object).astype(bool)
        for index in np.flatnonzero(results.not_scored[NotScored.CHILD] & has_finding).tolist():
            observations = checks.with_derived(batch.observations(index))
            same_day[index] = _describe_same_day_actions(observations, alerts(observations, self._limits))
        problems = self._problems(batch, results)
        scored = problems == ""
        provisional = scored & results.provisional
        bands = _BAND_NAMES[np.where(scored, results.band, flag_bands)].tolist()
        parts = [
            dangers,
            same_day,
            rules,
            np.where(provisional, _sentence(_("Provisional: scored without a glucose")), np.array("", object)).tolist(),
            *self._model_reasons(batch, results, scored),
            _doubts(batch, results, scored),
            prompts,
        ]
        self.tally.rows += len(batch)
        self.tally.bands.update(bands)
        self.tally.not_scored += int((~scored).sum())
        self.tally.without_glucose += int(provisional.sum())
        self.tally.dangers += len(batch) - dangers.count("")
        reasons = list(map(str.rstrip, map("".join, zip(*parts, strict=True))))
        return [_decimals(results.risk, scored), bands, reasons, problems.tolist()]

    def _each(self, batch: Batch, coded: Coded, keys: Sequence[str], rule: Rule) -> list[Texts]:
        """Each part of a rule's result for every row, worked out once for each combination of what it reads."""
        keys = tuple(key for key in keys if key in coded)
        book = batch.book
        memo = self._memos.setdefault((rule, keys), Memo(lambda case: rule(book.observations(keys, numbers_in(case)))))
        cases, places = combinations([coded[key] for key in keys], len(batch))
        results = np.fromiter(chain.from_iterable(map(memo.__getitem__, cases)), object).reshape(len(cases), -1)
        return [part[places] for part in results.T]

    def _alerts(self, observations: Observations) -> tuple[str, str, str]:
        found = alerts(observations, self._limits)
        danger = _("DANGER: %(finding)s")
        return (
            "".join(f"{_sentence(danger % {'finding': a.finding})}{a.action} " for a in found if a.danger),
            _describe_same_day_actions(observations, found),
            "".join(f"{_sentence(a.finding)}{a.action} " for a in found if not a.danger),
        )

    def _flags(self, observations: Observations) -> tuple[int, str]:
        found = flags(observations, self._criteria)
        return found[0].band.rank if found else NO_BAND, "".join(_sentence(flag.text) for flag in found)

    def _problems(self, batch: Batch, results: Assessments) -> Texts:
        problems = np.full(len(batch), "", object)
        for cause, applies in results.not_scored.items():
            problems[applies] = f"{cause.why} {cause.what_to_do}"
        # A page asks the nurse to confirm such a glucose. A file cannot, and 15 mg/dL for 15 mmol/L would score low.
        for coded in (batch.coded, *batch.further):
            level = batch.numbers("glucose", coded)
            for place in np.flatnonzero((level < _PLAIN_GLUCOSE[0]) | (level > _PLAIN_GLUCOSE[1])).tolist():
                glucose = quantity(batch.observations(place, coded), "glucose")
                if glucose and (doubt := self._unit_doubt(glucose)):
                    batch.problems[place].setdefault("glucose", doubt)
        for place, problem in unread_symptoms(batch.chunk, self._layout):
            batch.problems[place].setdefault(SYMPTOMS, problem)
        for place, found in batch.problems.items():
            problems[place] = " ".join(dict.fromkeys(found.values()))
        return problems

    def _unit_doubt(self, glucose: Quantity) -> str:
        is_low = GLUCOSE.to_base(glucose) < _PLAIN_GLUCOSE[0]
        if glucose.comparator or (is_likely(GLUCOSE, glucose) and not (self._glucose_unit_inferred and is_low)):
            return ""
        hint = unit_hint(GLUCOSE, glucose)
        return hint and _("Glucose %(value)s may be in the wrong unit.") % {"value": GLUCOSE.show(glucose)} + f" {hint}"

    def _model_reasons(self, batch: Batch, results: Assessments, scored: NDArray[np.bool_]) -> list[list[str]]:
        """The largest reasons of each row, as one column for each rank."""
        names = list(results.reasons)
        largest = _largest(np.abs([results.reasons[name] for name in names]) * scored)
        texts = np.full(largest.shape, "", object)
        for index, name in enumerate(names):
            ranks, rows = np.divmod(np.flatnonzero(largest == index), len(batch))
            keys = tuple(key for key in _shown_with(name) if key in batch.coded)
            if name == "bmi":
                shown = [np.rint(np.rint(results.inputs[name][rows] * 100) / 10).astype(np.intp)]  # in tenths, as shown
            else:
                shown = [batch.coded[key][rows] for key in keys]
            memo = self._memos.setdefault((name, keys), Memo(partial(_describe, batch.book, name, keys)))
            cases, places = combinations([(results.reasons[name][rows] > 0).astype(np.intp), *shown], len(rows))
            texts[ranks, rows] = np.fromiter(map(memo.__getitem__, cases), object, len(cases))[places]
        return [column.tolist() for column in texts]


def _describe_same_day_actions(observations: Observations, found: Sequence[Alert]) -> str:
    """Return the care plan's same-day actions. The plan is built only for values that can give one."""
    has_sign = any(map(observations.get, ("age", "known_diabetes", *CLASSIC_SYMPTOMS)))  # only a child's has an age
    is_very_high = (glucose := quantity(observations, "glucose")) and VERY_HIGH_GLUCOSE.reached_by(glucose)
    if not (has_sign or is_very_high or is_very_low_pressure(observations) or is_severe_pressure(observations)):
        return ""
    plan = build_unsaved_plan(build_unsaved_entry(observations, found, _ANY_DATE), None)
    # The flags behind an action follow in the same cell, so only other evidence is quoted.
    texts = (
        describe_action(action, plan) if action.kind == ActionKind.CONFIRM_DIABETES else summarize_action(action, plan)
        for action in plan.actions
        if action.urgency == Urgency.SAME_DAY
    )
    return "".join(_("SAME DAY: %(action)s") % {"action": text} + " " for text in texts)


def _largest(sizes: Floats) -> NDArray[np.intp]:
    """For each rank and person, which input has that rank, or -1 for none. `sizes` has a row for each input."""
    left, people = sizes.T.copy(), np.arange(sizes.shape[1])
    ranked = []
    for _rank in range(REASONS_SHOWN):
        inputs = left.argmax(axis=1)
        ranked.append(np.where(left[people, inputs] > 0, inputs, -1))
        left[people, inputs] = 0
    return np.array(ranked)


def _timed(book: Codebook, coded: Coded) -> Coded:
    """With the timing that the hours since food give to a glucose that has none."""
    if "hours_since_food" not in coded or "glucose_timing" not in coded:
        return coded
    hours, places = np.unique(coded["hours_since_food"], return_inverse=True)
    derived = (checks.with_derived(book.observations(["hours_since_food"], [code])) for code in hours.tolist())
    timings = np.array([book.code("glucose_timing", each.get("glucose_timing")) for each in derived])
    stated = coded["glucose_timing"]
    return coded | {"glucose_timing": np.where(stated == BLANK, timings[places], stated)}


def _shown_with(name: str) -> tuple[str, ...]:
    """The values that a reason quotes. One made of two measures is only named: its values stand in the same row."""
    if name == "glucose":
        return name, "glucose_timing"
    return sources(name) if len(sources(name)) == 1 else ()


def _describe(book: Codebook, name: str, keys: tuple[str, ...], case: bytes) -> str:
    raises, *shown = numbers_in(case)
    if name == "bmi":
        observations: Observations = {name: Quantity(Decimal(shown[0]) / 10, MEASURES[name].units[0].code)}
    else:
        observations = book.observations(keys, shown)
    return _sentence(describe_reason(name, 1 if raises else -1, observations))


def _doubts(batch: Batch, results: Assessments, scored: NDArray[np.bool_]) -> list[str]:
    """What a page would have asked the nurse to confirm."""
    low, high = MEASURES["bmi"].likely
    bmi = results.inputs.get("bmi", batch.numbers("bmi"))
    doubts = [""] * len(batch)
    for place in np.flatnonzero(scored & (batch.unusual() | (bmi < low) | (bmi > high))).tolist():
        doubts[place] = "".join(f"{doubt} " for doubt in checks.unlikely(batch.observations(place)).values())
    return doubts


def _joined(columns: list[Texts]) -> list[str]:
    """Row by row, without saying the same thing twice."""
    joined = columns[0].copy()
    for column in columns[1:]:
        rows = np.flatnonzero(column.astype(bool))
        joined[rows] = [old if new in old else old + new for old, new in zip(joined[rows], column[rows], strict=True)]
    return list(joined.tolist())


def _decimals(risks: NDArray[np.float64], scored: NDArray[np.bool_]) -> list[str]:
    """Six places, and never quite 0 or 1. Two look-ups are quicker than formatting each number."""
    upper, lower = np.divmod(np.rint(np.where(scored, risks, 0) * 1e6).clip(1, 999_999).astype(np.intp), 1000)
    return list(np.where(scored, _FIRST_PLACES[upper] + _LAST_PLACES[lower], np.array("", object)).tolist())


def _sentence(text: str) -> str:
    return f"{text}. "
