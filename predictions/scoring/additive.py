"""The additive kind of model: look-up tables whose values add up to the log-odds."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from clinic.serialization import deserialize_dataclass, serialize_dataclass
from patients.clinical.text import gettext as _
from predictions.scoring.model import Card, Columns, Cutoffs, Floats, Model, Score, Scores
from predictions.scoring.stored import FORMAT, VERSION, InvalidModel, require_valid


def logistic(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(np.minimum(-log_odds, 700.0)))  # much further, and exp overflows


@dataclass(frozen=True)
class Table:
    """A function of one input: straight between its knots, level beyond them, and `blank` where there is no value."""

    input: str
    knots: tuple[float, ...]
    values: tuple[float, ...]
    blank: float = 0.0

    def column(self, columns: Columns) -> Floats:
        """`np.interp` takes several times as long as comparing with every knot, since its search branches."""
        given, (knots, values, slopes) = columns[self.input], self._pieces
        if len(knots) == 1:
            return np.where(np.isnan(given), self.blank, float(values[0]))
        piece: Any = 0
        if len(knots) > 2:
            piece = (given >= knots[1:-1, None]).view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.intp)
        found: Floats = given.clip(self.knots[0], self.knots[-1])
        found -= knots.take(piece)
        found *= slopes.take(piece)
        found += values.take(piece)
        found[np.isnan(given).nonzero()] = self.blank
        return found

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        knots, values = np.array(self.knots), np.array(self.values)
        return knots, values, np.diff(values) / np.diff(knots)

    def at(self, value: float) -> float:
        """As `column`, without the cost of NumPy calls, which would be most of the time for one row."""
        if value != value:
            return self.blank
        knots, values = self.knots, self.values
        above = bisect_right(knots, value)
        if above == 0 or above == len(knots):
            return values[-1 if above else 0]
        slope = (values[above] - values[above - 1]) / (knots[above] - knots[above - 1])
        return slope * (value - knots[above - 1]) + values[above - 1]

    def scaled(self, factor: float) -> Table:
        return replace(self, values=tuple(value * factor for value in self.values), blank=self.blank * factor)

    def to_json(self) -> dict[str, Any]:
        return {"input": self.input, "knots": list(self.knots), "values": list(self.values), "blank": self.blank}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        knots, values = (tuple(map(float, data[key])) for key in ("knots", "values"))
        return cls(data["input"], knots, values, float(data["blank"]))


@dataclass(frozen=True, slots=True)
class Term:
    """Log-odds credited to the input of `effect`. In a pair, a second input's table multiplies them."""

    effect: Table
    times: Table | None = None

    def column(self, columns: Columns) -> Floats:
        effect = self.effect.column(columns)
        return effect * self.times.column(columns) if self.times else effect

    def to_json(self) -> dict[str, Any]:
        return {"effect": self.effect.to_json()} | ({"times": self.times.to_json()} if self.times else {})

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(Table.from_json(data["effect"]), Table.from_json(data["times"]) if "times" in data else None)


@dataclass(frozen=True)
class SubModel:
    name: str
    requires: tuple[str, ...]  # it scores only rows that have all of these
    intercept: float
    terms: tuple[Term, ...]

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        tables = [term.effect for term in self.terms] + [term.times for term in self.terms if term.times]
        return tuple(dict.fromkeys([*self.requires, *(table.input for table in tables)]))

    @cached_property
    def effects(self) -> list[tuple[Table | None, list[Table]]]:
        """Grouped by the table that multiplies them. Most count only beside some blank, and so are mostly skipped."""
        groups: dict[Table | None, list[Table]] = {}
        for term in self.terms:
            groups.setdefault(term.times, []).append(term.effect)
        return list(groups.items())

    def contributions(self, columns: Columns, count: int) -> defaultdict[str, Floats]:
        """By input; zeros for one that has no term."""
        totals: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(count))
        for times, effects in self.effects:
            if times is None:
                for effect in effects:
                    totals[effect.input] += effect.column(columns)
                continue
            weights = times.column(columns)
            if len(rows := (weights != 0).nonzero()[0]):
                weights = weights[rows]
                for effect in effects:
                    totals[effect.input][rows] += effect.column({effect.input: columns[effect.input][rows]}) * weights
        return totals

    def to_json(self) -> dict[str, Any]:
        terms = [term.to_json() for term in self.terms]
        return {"name": self.name, "requires": list(self.requires), "intercept": self.intercept, "terms": terms}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        terms = tuple(map(Term.from_json, data["terms"]))
        return cls(data["name"], tuple(data["requires"]), float(data["intercept"]), terms)


@dataclass
class AdditiveModel(Model):
    """A row is scored by the first sub-model whose required inputs it has. The last requires none."""

    submodels: tuple[SubModel, ...]
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    card: Card = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.inputs = tuple(dict.fromkeys(name for submodel in self.submodels for name in submodel.inputs))

    def score_columns(self, columns: Columns) -> Scores:
        count = len(next(iter(columns.values())))
        waiting, shares = np.ones(count, bool), []
        for submodel in self.submodels:
            served = np.logical_and.reduce([waiting, *(~np.isnan(columns[name]) for name in submodel.requires)])
            waiting &= ~served
            shares.append((submodel, np.flatnonzero(served)))
        # The sub-model with the most rows scores them all, which costs less than picking its own out.
        (commonest, _rows), *others = sorted(shares, key=lambda share: -len(share[1]))
        baseline, totals = np.full(count, commonest.intercept, float), commonest.contributions(columns, count)
        contributions = {name: totals[name] for name in self.inputs}
        for submodel, rows in others:
            totals = submodel.contributions({name: columns[name][rows] for name in submodel.inputs}, len(rows))
            for name in self.inputs:
                contributions[name][rows] = totals[name]
            baseline[rows] = submodel.intercept
        log_odds = baseline.copy()
        for sizes in contributions.values():
            log_odds += sizes
        return Scores(logistic(log_odds), baseline, contributions)

    def score_rows(self, rows: Sequence[Mapping[str, float]]) -> list[Score]:
        return [self.score_row(row) for row in rows]

    def score_row(self, row: Mapping[str, float]) -> Score:
        given = {name: row.get(name, math.nan) for name in self.inputs}
        submodel = next(sub for sub in self.submodels if not any(math.isnan(given[name]) for name in sub.requires))
        contributions = dict.fromkeys(self.inputs, 0.0)
        for times, effects in submodel.effects:
            if weight := times.at(given[times.input]) if times else 1.0:
                for effect in effects:
                    contributions[effect.input] += effect.at(given[effect.input]) * weight
        risk = float(logistic(submodel.intercept + sum(contributions.values())))
        return Score(risk, submodel.intercept, contributions)

    def recalibrated(self, intercept: float, slope: float = 1.0) -> Self:
        """A copy whose log-odds are `intercept + slope * log-odds`. Its card still describes the original."""
        if not (math.isfinite(intercept) and 0 < slope < math.inf):
            raise InvalidModel(_("A recalibration needs a finite intercept and a slope above 0."))
        submodels = tuple(
            replace(
                submodel,
                intercept=float(intercept + slope * submodel.intercept),
                terms=tuple(replace(term, effect=term.effect.scaled(float(slope))) for term in submodel.terms),
            )
            for submodel in self.submodels
        )
        return replace(self, submodels=submodels)

    def with_cutoffs(self, cutoffs: Cutoffs) -> Self:
        return replace(self, cutoffs=cutoffs)

    def with_card(self, card: Card) -> Self:
        return replace(self, card=card)

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "card": self.card,
            "cutoffs": serialize_dataclass(self.cutoffs),
            "submodels": [submodel.to_json() for submodel in self.submodels],
        }

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Raises InvalidModel unless `data` is a whole, well-formed model."""
        require_valid(data)
        return cls(
            tuple(map(SubModel.from_json, data["submodels"])),
            deserialize_dataclass(Cutoffs, data["cutoffs"]),
            data["card"],
        )
