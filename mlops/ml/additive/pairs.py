"""A few pairs of inputs whose effects do not simply add."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from mlops.ml.additive.curves import FALLING, RISING
from mlops.ml.additive.solver import fit_logistic
from predictions.scoring.additive import Table, Term
from predictions.scoring.model import Columns, Floats

MAX_PAIRS, STRONGEST_INPUTS = 12, 12
EVIDENCE = 3.0  # the score statistic that a pair must reach, in standard errors
REACH = 1.5  # a pair sees each effect only up to this many log-odds
SPREAD = 0.3


def fit_pairs(
    curves: list[Term], columns: Columns, outcome: Floats, weights: Floats, log_odds: Floats
) -> tuple[float, list[Term]]:
    """Each pair is a multiple of the product of two curves. Returns a shift of the intercept too."""
    tables = [_within_reach(term.effect) for term in curves if not term.times]
    tables = sorted(tables, key=lambda table: -table.column(columns).std())[:STRONGEST_INPUTS]
    effects = {table: table.column(columns) for table in tables}
    risk = expit(log_odds)
    residual, variance = weights * (outcome - risk), weights * risk * (1 - risk)
    evidence = {}
    for pair in combinations(tables, 2):
        first, second = (effects[table] - variance @ effects[table] / variance.sum() for table in pair)
        product = first * second
        product -= variance @ product / variance.sum()
        evidence[pair] = abs(residual @ product) / np.sqrt(variance @ product**2 + 1e-9)
    chosen = sorted((pair for pair in evidence if evidence[pair] > EVIDENCE), key=lambda pair: -evidence[pair])
    pairs = [Term(*pair) for pair in chosen[:MAX_PAIRS]]
    if not pairs:
        return 0.0, []
    # The curves were fitted without the pairs, so those in a pair may grow or shrink a little.
    terms = pairs + [Term(table) for table in tables if any(table in (pair.effect, pair.times) for pair in pairs)]
    features = np.vstack([np.ones(len(outcome)), *(term.column(columns) for term in terms)])

    def fit(bounds: list[tuple[float, float]]) -> Floats:
        penalty = np.diag([1e-2] + [SPREAD**-2] * len(terms))
        return fit_logistic(features, outcome, log_odds, penalty, np.array([(-np.inf, np.inf), *bounds]), weights)

    fitted = fit([(-np.inf, np.inf)] * len(terms))
    if (excess := _reversal(terms, fitted[1:])) > 1:
        fitted = fit([(min(size, 0) - 1e-12, max(size, 0)) for size in fitted[1:] / excess / 1.001])
    scaled = [
        replace(term, effect=term.effect.scaled(size)) for term, size in zip(terms, fitted[1:].tolist(), strict=True)
    ]
    return float(fitted[0]), scaled


def _reversal(terms: list[Term], sizes: Floats) -> float:
    """The greatest share of a one-way curve's slope that these terms can take away. Above 1 they could reverse it."""
    lost = dict.fromkeys(RISING | FALLING, 0.0)
    for term, size in zip(terms, sizes, strict=True):
        for own, other in ((term.effect, term.times), (term.times, term.effect)):
            if own and own.input in lost:
                lost[own.input] -= min(0, *(size * value for value in (other.values if other else (1,))))
    return max(lost.values())


def _within_reach(table: Table) -> Table:
    return replace(table, values=tuple(np.clip(table.values, -REACH, REACH).tolist()))
