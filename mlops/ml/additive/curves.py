"""Main effects: one smooth curve for each input, and for glucose one for each timing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logit

from mlops.ml.additive.solver import fit_logistic
from predictions.scoring.additive import Table, Term
from predictions.scoring.model import Columns, Floats

# What is known before any data, by input name. Chance or thin data cannot turn these effects the other way.
RISING = frozenset(
    {
        *("glucose", "age", "bmi", "waist", "waist_to_height", "weight", "pulse"),
        *("systolic", "diastolic", "hypertension", "pressure_medication", "family_hypertension"),
        *("family_diabetes", "family_diabetes_distant", "past_gestational_diabetes", "past_high_glucose"),
        *("cardiovascular_disease", "stroke", "thirst", "polyuria", "weight_loss", "triglycerides", "hba1c"),
    }
)
FALLING = frozenset({"physically_active", "daily_fruit_or_vegetables", "hdl"})

TAIL = 0.003  # a curve is level over this share of people at each end
MOST_QUANTILES, FEWEST_QUANTILES = 13, 3
QUANTILE_BUDGET = 300  # shared by all curves, so that a wide table stays quick to fit
# Prior spreads in log-odds: of a straight line (for each standard deviation), of a bend, and of local steps.
LINE, BEND, STEPS = 0.25, 0.5, 0.2
BEND_WIDTH = 1.0  # standard deviations
GLUCOSE_SPREAD = 3  # glucose is expected to matter this many times more than any other input
TIMING_LIKENESS = 0.9  # prior correlation between the fasting and the fed curve
TIMING_GAP, BLANK_GAP, INTERCEPT = 1.0, 0.3, 10.0


def direction_bounds(name: str) -> tuple[float, float]:
    return (0 if name in RISING else -np.inf, 0 if name in FALLING else np.inf)


@dataclass
class Axis:
    """The knots of one input. Its curve is a sum of ramps, one from each knot to the next."""

    name: str
    given: Floats  # the values that are not blank; at least two differ
    quantiles: int

    @cached_property
    def knots(self) -> Floats:
        distinct = np.unique(self.given)
        if len(distinct) <= self.quantiles:
            return distinct
        by_share = np.quantile(self.given, np.linspace(TAIL, 1 - TAIL, self.quantiles), method="nearest")
        low, high = (by_share[0], by_share[-1]) if by_share[0] < by_share[-1] else (distinct[0], distinct[-1])
        # Quantiles alone would leave a long tail, such as that of glucose, as one straight line.
        even = np.linspace(low, high, max(2, self.quantiles - 2))
        apart = np.abs(even[:, None] - by_share).min(axis=1) > (high - low) / len(even) / 3
        return np.unique([*by_share, *even[apart]])

    def ramps(self, values: Floats) -> Floats:
        """One row for each ramp, averaging zero, and zero for a blank."""
        ramps = self._climbed(values)
        ramps -= self._typical[:, None]
        ramps[:, np.isnan(values)] = 0
        return ramps

    def table(self, rises: Floats) -> Table:
        values = np.concatenate([[0], np.cumsum(rises)]) - rises @ self._typical
        return Table(self.name, tuple(self.knots.tolist()), tuple(values.tolist()))

    @cached_property
    def line(self) -> Table:
        """The input in standard deviations from its mean."""
        ends = self.knots[[0, -1]]
        kept = self.given.clip(*ends)
        return Table(self.name, tuple(ends.tolist()), tuple(((ends - kept.mean()) / kept.std()).tolist()))

    def prior(self) -> Floats:
        """The covariance of the ramps' heights."""
        place = np.interp(self.knots, self.line.knots, self.line.values)
        if len(place) == 2:
            return np.array([[(2 * LINE) ** 2]])
        bend = np.exp(-(((place[:, None] - place) / BEND_WIDTH) ** 2) / 2)
        at_knots = LINE**2 * np.outer(place, place) + BEND**2 * bend
        people = np.histogram(self.given, self.knots)[0] / len(self.given)
        covariance = np.diff(np.diff(at_knots, axis=0), axis=1) + np.diag(STEPS**2 * (people + 0.01))
        return np.asarray(covariance * (GLUCOSE_SPREAD**2 if self.name == "glucose" else 1))

    @cached_property
    def _typical(self) -> Floats:
        distinct, counts = np.unique(self.given, return_counts=True)
        return np.asarray(np.average(self._climbed(distinct), axis=1, weights=counts))

    def _climbed(self, values: Floats) -> Floats:
        climbed = values - self.knots[:-1, None]
        climbed /= np.diff(self.knots)[:, None]
        return climbed.clip(0, 1, out=climbed)


def make_axes(columns: Columns) -> dict[str, Axis]:
    """An input that never varies has none."""
    given = {name: values[~np.isnan(values)] for name, values in columns.items()}
    levels = {name: len(np.unique(values)) for name, values in given.items()}
    curved = sum(count > 2 for count in levels.values())
    quantiles = int(np.clip(QUANTILE_BUDGET // max(curved, 1), FEWEST_QUANTILES, MOST_QUANTILES))
    return {
        name: Axis(name, values, MOST_QUANTILES if name == "glucose" else quantiles)
        for name, values in given.items()
        if levels[name] > 1
    }


@dataclass(frozen=True)
class Curves:
    intercept: float
    terms: list[Term]
    blanks: Floats  # for each row, what its own blanks added; served blanks are fitted later


def fit_curves(axes: dict[str, Axis], columns: Columns, outcome: Floats, row_weights: Floats) -> Curves:
    timings = _timings(axes)
    blocks = [(axis, timings if name == "glucose" else [None]) for name, axis in axes.items()]
    if timings[0]:
        blocks = [block for block in blocks if block[0].name != "fasting"]
    features, priors, bounds = [], [], []
    for axis, weights in blocks:
        ramps = axis.ramps(columns[axis.name])
        features += [ramps * weight.column(columns) if weight else ramps for weight in weights]
        likeness = TIMING_LIKENESS + (1 - TIMING_LIKENESS) * np.eye(len(weights))
        priors.append(np.kron(likeness, axis.prior()))
        bounds += [direction_bounds(axis.name)] * len(priors[-1])
    gaps = [axes["fasting"].ramps(columns["fasting"])[0]] if timings[0] else []
    blanks = [blank for name in axes if (blank := np.isnan(columns[name])).any()]
    spreads = np.array([INTERCEPT] + [TIMING_GAP] * len(gaps) + [BLANK_GAP] * len(blanks))
    design = np.vstack([*features, np.ones(len(outcome)), *gaps, *blanks])
    start = logit((row_weights @ outcome + 0.5) / (row_weights.sum() + 1))
    fitted = fit_logistic(
        design,
        outcome,
        offset=np.full(len(outcome), start),
        penalty=block_diag(*map(np.linalg.inv, priors), np.diag(spreads**-2)),
        bounds=np.array(bounds + [(-np.inf, np.inf)] * len(spreads)),
        weights=row_weights,
    )
    *heights, rest = np.split(fitted, np.cumsum([len(ramps) for ramps in features], dtype=int))
    curves = [(axis, weight) for axis, weights in blocks for weight in weights]
    terms = []
    for (axis, weight), rises in zip(curves, heights, strict=True):
        table = axis.table(rises)
        if weight:  # the gap between timings is part of what a glucose says, not a reason of its own
            gap = rest[1] * np.dot(weight.values, axes["fasting"].table(np.ones(1)).values)
            table = Table(table.input, table.knots, tuple((table.values + gap).tolist()))
        terms.append(Term(table, weight))
    first_blank = len(fitted) - len(blanks)
    return Curves(float(start + rest[0]), terms, fitted[first_blank:] @ design[first_blank:])


def _timings(axes: dict[str, Axis]) -> list[Table | None]:
    """The weights of the fasting and the fed curve. Unknown timing mixes them as the training rows do."""
    if "glucose" not in axes or "fasting" not in axes or axes["fasting"].knots.tolist() != [0, 1]:
        return [None]
    share = float(axes["fasting"].given.mean())
    return [Table("fasting", (0.0, 1.0), (0.0, 1.0), share), Table("fasting", (0.0, 1.0), (1.0, 0.0), 1 - share)]
