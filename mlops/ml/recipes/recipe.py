"""What a recipe is, and the steps that it can be made of."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from clinic.serialization import declare_json_format
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop

ESTIMATORS = {
    "additive": gettext_noop("Additive model"),
    "logistic": gettext_noop("Logistic regression"),
    "forest": gettext_noop("Random forest"),
    "combined": gettext_noop("Logistic regression and forest, averaged"),
    "stump": gettext_noop("Decision stump"),
    "entropy-tree": gettext_noop("Pruned entropy tree"),
    "cart": gettext_noop("CART tree"),
    "svm": gettext_noop("Support vector machine"),
    "neighbours": gettext_noop("Nearest neighbours"),
    "bayes": gettext_noop("Naive Bayes"),
    "adaboost": gettext_noop("AdaBoost"),
    "boosting": gettext_noop("Gradient boosting"),
    "xgboost": gettext_noop("XGBoost"),
    "voting": gettext_noop("Average vote of seven tree models"),
    "network": gettext_noop("Neural network"),
    "bayesian-network": gettext_noop("Neural network with a spread of predictions"),
}
STEPS = {
    "outliers": {
        "none": gettext_noop("Keep outliers"),
        "cap": gettext_noop("Cap outliers at 1.5 IQR beyond the quartiles"),
        "drop-iqr": gettext_noop("Drop training rows 1.5 IQR beyond the quartiles"),
        "drop-z": gettext_noop("Drop training rows with a z-score over 3"),
    },
    "imputer": {
        "median": gettext_noop("Fill blanks with the median"),
        "mean": gettext_noop("Fill blanks with the mean"),
    },
    "encoder": {
        "one-hot": gettext_noop("One column for each category"),
        "label": gettext_noop("Number the categories"),
    },
    "scaler": {
        "standard": gettext_noop("Standardise"),
        "min-max": gettext_noop("Scale from 0 to 1"),
        "none": gettext_noop("No scaling"),
    },
    "selection": {
        "none": gettext_noop("Use every column"),
        "ranked": gettext_noop("Keep the best by chi-square and F rank"),
        "forward": gettext_noop("Forward selection"),
        "backward": gettext_noop("Backward selection"),
        "both": gettext_noop("The better of forward and backward selection"),
    },
    "sampler": {
        "none": gettext_noop("No resampling"),
        "smote": gettext_noop("SMOTE"),
        "over": gettext_noop("Random oversampling"),
        "under": gettext_noop("Random undersampling"),
        "mixture": gettext_noop("Add rows drawn from Gaussian mixtures"),
    },
    "estimator": ESTIMATORS,
    "search": {
        "none": gettext_noop("No tuning"),
        "grid": gettext_noop("Grid search"),
        "random": gettext_noop("Random search"),
    },
    "threshold": {
        "sensitivity": gettext_noop("Flag so as to find 80% of cases"),
        "balanced": gettext_noop("Flag where recall plus specificity is highest"),
        "half": gettext_noop("Flag where the uncalibrated estimator says yes"),
    },
}

_TREE_SPACE: dict[str, Sequence[Any]] = {"max_depth": [3, 5, 8], "min_samples_leaf": [5, 20]}
_NETWORK_SPACE: dict[str, Sequence[Any]] = {"alpha": [0.01, 0.1, 1.0]}
SEARCH_SPACES: dict[str, dict[str, Sequence[Any]]] = {
    "logistic": {"C": [0.01, 0.1, 1.0, 10.0]},
    "forest": {"n_estimators": [50, 100], "max_depth": [6, 12]},
    "combined": {"forest__max_depth": [6, 12]},
    "stump": {"criterion": ["gini", "entropy"]},
    "entropy-tree": _TREE_SPACE,
    "cart": _TREE_SPACE,
    "svm": {"estimator__C": [0.3, 1.0, 3.0]},
    "neighbours": {"n_neighbors": [5, 15, 45]},
    "bayes": {"var_smoothing": [1e-9, 1e-4, 1e-1]},
    "adaboost": {"learning_rate": [0.3, 1.0]},
    "boosting": {"learning_rate": [0.1, 1.0], "max_depth": [1, 3]},
    "xgboost": {"max_depth": [2, 6], "learning_rate": [0.05, 0.3]},
    "voting": {"forest__max_depth": [6, 12]},
    "network": _NETWORK_SPACE,
    "bayesian-network": _NETWORK_SPACE,
}


@declare_json_format(
    *("name", "estimator", "title", "outliers", "imputer", "encoder", "scaler", "selection"),
    *("keep", "sampler", "search", "trials", "inner_folds", "threshold", "parameters", "space"),
    version=1,
)
@dataclass(frozen=True)
class Recipe:
    name: str
    estimator: str
    title: str = ""  # where the estimator's name does not tell it from its neighbours
    outliers: str = "none"
    imputer: str = "median"
    encoder: str = "one-hot"
    scaler: str = "standard"
    selection: str = "none"
    keep: int = 6  # columns that selection keeps
    sampler: str = "none"
    search: str = "none"
    trials: int = 4  # of a random search
    inner_folds: int = 3  # of the training rows, for tuning, calibration and the threshold
    threshold: str = "sensitivity"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    space: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # empty for the estimator's usual one

    def __post_init__(self) -> None:
        for step, options in STEPS.items():
            if getattr(self, step) not in options:
                raise ValueError(f"{step} must be one of {', '.join(options)}")

    @property
    def is_additive(self) -> bool:
        """The additive model treats blanks, outliers and calibration itself, so it takes no other step."""
        return self.estimator == "additive"

    @property
    def search_space(self) -> Mapping[str, Sequence[Any]]:
        return {} if self.search == "none" or self.is_additive else self.space or SEARCH_SPACES[self.estimator]

    @property
    def has_preprocessing(self) -> bool:
        return not self.is_additive and replace(self.without_preprocessing(), name=self.name) != self

    def without_preprocessing(self) -> Recipe:
        """Blanks are still filled and categories encoded, since most estimators cannot run otherwise."""
        bare = dict.fromkeys(("outliers", "scaler", "selection", "sampler"), "none")
        return Recipe(**{**asdict(self), **bare, "name": f"{self.name}-plain"})

    def describe(self) -> list[str]:
        steps = ("estimator", "threshold") if self.is_additive else STEPS
        return [
            _(STEPS[step][option]) + (f" ({self.keep})" if step == "selection" else "")
            for step in steps
            if (option := getattr(self, step)) != "none"
        ]
