"""How strongly one column goes with the outcome: chi-square for categories, ANOVA F for numbers."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from clinic.serialization import declare_json_format
from mlops.ml.data import Integers
from mlops.ml.metrics import Floats


@declare_json_format("statistic", "p_value", "strength", version=1)
@dataclass(frozen=True)
class Association:
    statistic: float
    p_value: float
    strength: float  # a z-score, on which both tests can be ranked after their p-values have run out at zero


def association(values: Floats, labels: Integers, *, is_category: bool) -> Association:
    known = ~np.isnan(values)
    values, labels = values[known], np.unique(labels[known], return_inverse=True)[1]
    sizes = np.bincount(labels)
    if len(sizes) < 2 or len(values) <= len(sizes) or np.ptp(values) == 0:
        return Association(0.0, 1.0, -10.0)
    if is_category:
        codes = np.unique(values, return_inverse=True)[1]
        observed = np.bincount(codes * len(sizes) + labels, minlength=(codes.max() + 1) * len(sizes))
        expected = np.outer(np.bincount(codes), sizes).ravel() / len(values)
        statistic = chi_square = ((observed - expected) ** 2 / expected).sum()
        freedom = int(codes.max()) * (len(sizes) - 1)
        p_value = special.chdtrc(freedom, statistic)
    else:
        between = sizes @ (np.bincount(labels, values) / sizes - values.mean()) ** 2
        freedom, rest = len(sizes) - 1, len(values) - len(sizes)
        statistic = between / freedom / max((values.var() * len(values) - between) / rest, 1e-12)
        chi_square, p_value = between / values.var(), special.fdtrc(freedom, rest, statistic)
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's transformation
    strength = (np.cbrt(chi_square / freedom) - 1 + spread) / np.sqrt(spread)
    return Association(float(statistic), float(p_value), float(strength))
