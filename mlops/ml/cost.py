"""How long a run would take, so that one that cannot finish is refused before it starts."""

from collections.abc import Mapping, Sequence
from math import log2, prod, sqrt
from typing import Any

from mlops.ml.data import CannotTrain, Feature
from mlops.ml.folds import FOLDS
from mlops.ml.recipes.recipe import ESTIMATORS, Recipe
from patients.clinical.text import gettext as _

LONGEST_RUN = 20 * 60  # seconds, by the estimate
MOST_ENCODED_COLUMNS = 400
ROWS_FOR_ONE_ROUND = 20_000


def inner_rounds(recipe: Recipe, rows: int) -> int:
    """With many rows, one held-back part is enough to tune and calibrate on."""
    return 1 if rows >= ROWS_FOR_ONE_ROUND else recipe.inner_folds


def fits_needed(recipe: Recipe, rows: int) -> int:
    """For one fit of the recipe, with its tuning and calibration."""
    if recipe.is_additive:
        return 1
    candidates = prod(len(options) for options in recipe.search_space.values())
    return 1 + inner_rounds(recipe, rows) * (
        min(candidates, recipe.trials) if recipe.search == "random" else candidates
    )


def encoded_width(recipe: Recipe, features: Sequence[Feature]) -> int:
    is_one_hot = recipe.encoder == "one-hot" or recipe.is_additive
    return sum(len(each.categories) if is_one_hot and len(each.categories) > 2 else 1 for each in features)


def estimate_seconds(recipe: Recipe, class_sizes: list[int], columns: int) -> float:
    """Of a whole run on one core of an ordinary PC; good to a factor of about three."""
    total, classes = sum(class_sizes), len(class_sizes)
    rows = {
        "none": total,
        "under": min(class_sizes) * classes,
        "mixture": total + max(class_sizes) * classes,
    }.get(recipe.sampler, max(class_sizes) * classes)
    selecting = 1e-10 * columns**5 + 2e-5 * columns**2 if recipe.selection in ("backward", "both") else 0
    columns = columns if recipe.selection == "none" else min(columns, recipe.keep)
    settings = {**recipe.parameters, **{name: max(options) for name, options in recipe.search_space.items()}}
    inner = (fits_needed(recipe, int(total * 0.8)) - 1) * _fit_seconds(recipe.estimator, rows * 0.55, columns, settings)
    one = (inner + _fit_seconds(recipe.estimator, rows * 0.83, columns, settings)) * (1 if classes == 2 else 2)
    return (FOLDS + 1) * (one + (0.02 + selecting) * fits_needed(recipe, total))


def require_affordable(recipe: Recipe, class_sizes: list[int], columns: int) -> None:
    if columns > MOST_ENCODED_COLUMNS:
        raise CannotTrain(
            _("With one column for each category there are %(count)d columns; the most is %(most)d. Leave some out.")
            % {"count": columns, "most": MOST_ENCODED_COLUMNS}
        )
    if (seconds := estimate_seconds(recipe, class_sizes, columns)) > LONGEST_RUN:
        raise CannotTrain(
            _(
                "%(estimator)s is too slow for %(rows)s rows and %(columns)d columns: this run would take about "
                "%(minutes)s minutes, and the limit is %(limit)d. Choose a quicker estimator, no tuning, "
                "undersampling, or a smaller table."
            )
            % {
                "estimator": _(ESTIMATORS[recipe.estimator]),
                "rows": f"{sum(class_sizes):,}",
                "columns": columns,
                "minutes": f"{float(f'{seconds / 60:.2g}'):,.0f}",
                "limit": LONGEST_RUN // 60,
            }
        )


def _fit_seconds(estimator: str, rows: float, columns: int, settings: Mapping[str, Any]) -> float:
    tree = 2.5e-8 * rows * log2(rows + 2) * columns
    trees = settings.get("n_estimators", 100)
    own = {
        "additive": 0.3 + 2e-8 * rows * columns * (columns + 20) + 3e-4 * columns**2,
        "logistic": 1e-7 * rows * columns,
        "bayes": 5e-8 * rows * columns,
        "stump": tree / 4,
        "entropy-tree": 2 * tree,
        "cart": tree,
        "forest": trees * (1e-3 + 0.8 * tree / sqrt(columns)),
        "adaboost": trees * (1e-3 + tree / 6),
        "boosting": trees * (6e-4 + tree / 8 * settings.get("max_depth", 3)),
        "xgboost": trees * (2e-4 + 2e-9 * rows * columns * min(settings.get("max_depth", 6), 16)),
        "svm": 5e-10 * rows * (rows + 5000) * (30 + 2 * columns),
        "neighbours": 2e-11 * rows * (rows + 30_000) * (20 + columns),
        "network": 1e-4 * rows,
        "bayesian-network": 1e-4 * rows,
    }
    own["combined"] = own["logistic"] + own["forest"]
    own["voting"] = sum(own[name] for name in ("entropy-tree", "cart", "forest", "adaboost", "boosting", "xgboost"))
    return float(own[estimator])
