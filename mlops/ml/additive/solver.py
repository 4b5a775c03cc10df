"""Penalised logistic regression with bounds and an offset, neither of which scikit-learn's offers."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import expit

from predictions.scoring.model import Floats

MAX_STEPS, MAX_HALVINGS = 100, 30
BLOCK = 2048  # rows at a time, which stay in the cache
CLOSE_ENOUGH = 0.01  # in log-likelihood


def fit_logistic(
    features: Floats, outcome: Floats, offset: Floats, penalty: Floats, bounds: Floats, weights: Floats | float = 1.0
) -> Floats:
    """Newton steps, each one a bounded least-squares problem for SciPy.

    `features` has one row for each coefficient and `bounds` one (lower, upper) pair, which must admit zero.
    `penalty` is the precision matrix of a Gaussian prior centred on zero. `outcome` may hold probabilities.
    """

    def evaluate(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = offset + coefficients @ features
        misfit = np.sum(weights * (np.logaddexp(0, log_odds) - outcome * log_odds))
        return float(misfit + coefficients @ penalty @ coefficients / 2), expit(log_odds)

    coefficients = np.zeros(len(features))
    if not len(features):
        return coefficients
    loss, risk = evaluate(coefficients)
    for _ in range(MAX_STEPS):
        spread = np.sqrt(weights * risk * (1 - risk))
        blocks = (features[:, at : at + BLOCK] * spread[at : at + BLOCK] for at in range(0, len(risk), BLOCK))
        root = cholesky(sum((block @ block.T for block in blocks), penalty))
        downhill = features @ (weights * (outcome - risk)) - penalty @ coefficients
        target = root @ coefficients + solve_triangular(root, downhill, trans="T")
        best = lsq_linear(root, target, tuple(bounds.T), method="bvls", max_iter=10 * len(root)).x
        step = np.clip(best, *bounds.T) - coefficients
        # Judge by what a full step promises: a step that had to be halved may gain little while far from the end.
        if downhill @ step < CLOSE_ENOUGH:
            return np.asarray(np.clip(coefficients + step, *bounds.T))
        for _ in range(MAX_HALVINGS):
            new_loss, risk = evaluate(coefficients + step)
            if loss - new_loss > downhill @ step / 10:
                break
            step /= 2
        coefficients, loss = coefficients + step, new_loss
    raise ValueError("The additive model did not converge on these rows.")
