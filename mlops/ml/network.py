"""PM GenAI's network, with a spread of predictions from a Laplace approximation over its last layer."""

from typing import Self

import numpy as np
from sklearn.neural_network import MLPClassifier

from mlops.ml.data import Integers
from mlops.ml.metrics import Floats

DRAWS = 200


class BayesianNetwork(MLPClassifier):  # type: ignore[misc]
    def fit(self, rows: Floats, labels: Integers) -> Self:
        super().fit(rows, labels)
        hidden, risks = self._hidden(rows), self.predict_proba(rows)[:, -1]
        precision = (hidden.T * (risks * (1 - risks))) @ hidden + np.eye(hidden.shape[1])  # with a unit normal prior
        random = np.random.default_rng(self.random_state)
        self.weight_draws_ = random.multivariate_normal(np.zeros(len(precision)), np.linalg.inv(precision), DRAWS)
        return self

    def log_odds_spread(self, rows: Floats) -> Floats:
        """For each row, how far the 5th and 95th percentiles of the last class's sampled log odds lie from its own."""
        return np.asarray(np.percentile(self._hidden(rows) @ self.weight_draws_.T, [5, 95], axis=1).T)

    def _hidden(self, rows: Floats) -> Floats:
        for weights, bias in zip(self.coefs_[:-1], self.intercepts_[:-1], strict=True):
            rows = np.maximum(rows @ weights + bias, 0)
        return np.column_stack([rows, np.ones(len(rows))])
