"""What a blank adds. Adding nothing would understate the risk, since risk is not linear in log-odds."""

from dataclasses import replace

import numpy as np

from mlops.ml.additive.curves import Axis, direction_bounds
from mlops.ml.additive.solver import fit_logistic
from predictions.scoring.additive import Table, Term
from predictions.scoring.model import Columns, Floats

ROWS = 20_000
NEVER_MASKED = ("age", "glucose")  # no visit is scored without an age, and glucose picks the sub-model
MAX_STAND_INS = 12
LIKENESS = 0.04  # how far, in log-odds, an input must track another's effect to stand in for it


def fit_blanks(
    axes: dict[str, Axis], terms: list[Term], intercept: float, columns: Columns, risk: Floats, seed: int
) -> list[Term]:
    """Mask inputs at random, and fit terms that bring the masked rows back to the risk that they had when whole.

    A missing-value indicator carries the average. A stand-in lets a related input say more, as BMI does when there
    is no waist. Both are zero for a row without blanks, so such a row loses nothing to the masking.
    """
    random = np.random.default_rng(seed)
    rows = np.resize(random.permutation(len(risk)), ROWS)
    whole = {name: columns[name][rows] for name in axes}
    rate = random.uniform(size=ROWS)  # some visits lack one input, and some nearly all
    masked = {
        name: values if name in NEVER_MASKED else np.where(random.uniform(size=ROWS) < rate, np.nan, values)
        for name, values in whole.items()
    }
    indicators = {name: Table(name, (0.0,), (0.0,), 1.0) for name in axes if np.isnan(masked[name]).any()}
    related = [(name, other) for name, other in _related(axes, terms, whole) if name in indicators][:MAX_STAND_INS]
    stand_ins = [Term(axes[other].line, indicators[name]) for name, other in related]
    both_blank = sorted({(min(pair), max(pair)) for pair in related if pair[1] in indicators})
    unbounded = [*map(Term, indicators.values()), *(Term(indicators[a], indicators[b]) for a, b in both_blank)]
    added = unbounded + stand_ins
    if not added:
        return []
    bounds = [(-np.inf, np.inf)] * len(unbounded) + [direction_bounds(term.effect.input) for term in stand_ins]
    sizes = fit_logistic(
        np.vstack([term.column(masked) for term in added]),
        risk[rows],
        offset=sum((term.column(masked) for term in terms), np.full(ROWS, intercept)),
        penalty=np.eye(len(added)),
        bounds=np.array(bounds),
    )
    return [replace(term, effect=term.effect.scaled(size)) for term, size in zip(added, sizes.tolist(), strict=True)]


def _related(axes: dict[str, Axis], terms: list[Term], columns: Columns) -> list[tuple[str, str]]:
    """(input, another that could stand in for it), closest first."""
    lines = {name: axis.line.column(columns) for name, axis in axes.items()}
    effects = {name: np.zeros(ROWS) for name in axes}
    for term in terms:
        effects[term.effect.input] += term.column(columns)
    likeness = {
        (name, other): abs(effects[name] @ lines[other]) / ROWS for name in axes for other in axes if other != name
    }
    return sorted((pair for pair in likeness if likeness[pair] > LIKENESS), key=lambda pair: -likeness[pair])
