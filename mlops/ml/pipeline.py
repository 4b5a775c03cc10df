"""A recipe as one imbalanced-learn pipeline, so that every step is fitted on training rows alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from imblearn import FunctionSampler
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from mlops.ml import steps
from mlops.ml.additive import AdditiveClassifier
from mlops.ml.data import Feature
from mlops.ml.metrics import Floats
from mlops.ml.network import BayesianNetwork
from mlops.ml.recipes.recipe import Recipe

# scikit-learn's network has no dropout, so weight decay (alpha) stands in for it.
_NETWORK = {"hidden_layer_sizes": (8,), "batch_size": 128, "max_iter": 100, "alpha": 0.1, "learning_rate_init": 0.01}
VOTERS = {
    "combined": ("logistic", "forest"),
    "voting": ("stump", "entropy-tree", "cart", "forest", "adaboost", "boosting", "xgboost"),
}


def _xgboost(seed: int) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=100, n_jobs=1, random_state=seed)


_ESTIMATORS: dict[str, Callable[[int], Any]] = {
    "logistic": lambda seed: LogisticRegression(max_iter=1000, random_state=seed),
    "forest": lambda seed: RandomForestClassifier(random_state=seed),
    "stump": lambda seed: DecisionTreeClassifier(max_depth=1, random_state=seed),
    # The nearest that scikit-learn has to J48.
    "entropy-tree": lambda seed: DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=5, ccp_alpha=0.002, random_state=seed
    ),
    "cart": lambda seed: DecisionTreeClassifier(random_state=seed),
    "svm": lambda seed: CalibratedClassifierCV(SVC(gamma="scale", random_state=seed), cv=2, ensemble=False),
    "neighbours": lambda seed: KNeighborsClassifier(10),
    "bayes": lambda seed: GaussianNB(),
    "adaboost": lambda seed: AdaBoostClassifier(random_state=seed),
    "boosting": lambda seed: GradientBoostingClassifier(random_state=seed),
    "xgboost": _xgboost,
    "network": lambda seed: MLPClassifier(**_NETWORK, random_state=seed),
    "bayesian-network": lambda seed: BayesianNetwork(**_NETWORK, random_state=seed),
}


def build_estimator(recipe: Recipe, seed: int) -> Any:
    if voters := VOTERS.get(recipe.estimator):
        estimator = VotingClassifier([(name, _ESTIMATORS[name](seed)) for name in voters], voting="soft")
    else:
        estimator = _ESTIMATORS[recipe.estimator](seed)
    return estimator.set_params(**recipe.parameters)


def build_pipeline(recipe: Recipe, features: Sequence[Feature], seed: int) -> Pipeline:
    if recipe.is_additive:
        naming = FunctionTransformer(_named_columns, kw_args={"features": features})
        return Pipeline([("columns", naming), ("estimator", AdditiveClassifier(seed))])
    chain = {
        "outliers": _outliers(recipe.outliers, features),
        "columns": _columns(recipe, features),
        "scaler": {"standard": StandardScaler(), "min-max": MinMaxScaler()}.get(recipe.scaler),
        "selection": None if recipe.selection == "none" else steps.Select(recipe.selection, recipe.keep),
        "sampler": {
            "smote": FunctionSampler(func=steps.smote, kw_args={"seed": seed}),
            "over": RandomOverSampler(random_state=seed),
            "under": RandomUnderSampler(random_state=seed),
            "mixture": FunctionSampler(func=steps.add_generated_rows, kw_args={"seed": seed}),
        }.get(recipe.sampler),
        "estimator": build_estimator(recipe, seed),
    }
    return Pipeline([(name, step) for name, step in chain.items() if step is not None])


def selected_names(pipeline: Pipeline, features: Sequence[Feature]) -> list[str]:
    """The features that a fitted pipeline's estimator sees any part of."""
    if "selection" not in pipeline.named_steps:
        return [feature.name for feature in features]
    encoded = pipeline["columns"].get_feature_names_out([f"x{position}_" for position in range(len(features))])
    encoded = encoded[pipeline["selection"].get_support()]
    return [features[position].name for position in sorted({int(name[1:].partition("_")[0]) for name in encoded})]


def _outliers(option: str, features: Sequence[Feature]) -> Any:
    # An old patient is not an error, so ages are kept.
    columns = [at for at, feature in enumerate(features) if not feature.categories and feature.measure != "age"]
    if option == "cap":
        return steps.CapOutliers(columns)
    if option == "none":
        return None
    settings = {"columns": columns, "rule": option.removeprefix("drop-")}
    return FunctionSampler(func=steps.drop_outliers, kw_args=settings, validate=False)


def _columns(recipe: Recipe, features: Sequence[Feature]) -> ColumnTransformer:
    numbers = [at for at, feature in enumerate(features) if not feature.categories]
    categories = [at for at, feature in enumerate(features) if feature.categories]
    encoder = SimpleImputer(strategy="most_frequent", keep_empty_features=True)
    if recipe.encoder == "one-hot":
        encoder = make_pipeline(encoder, OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False))
    imputer = SimpleImputer(strategy=recipe.imputer, keep_empty_features=True)
    return ColumnTransformer(
        [("numbers", imputer, numbers), ("categories", encoder, categories)], verbose_feature_names_out=False
    )


def _named_columns(rows: Floats, features: Sequence[Feature]) -> pd.DataFrame:
    """The additive model knows measures by name, and takes a category as one yes/no column for each answer."""
    named = {}
    for values, feature in zip(rows.T, features, strict=True):
        if len(feature.categories) <= 2:
            named[feature.measure or f"[{feature.name}]"] = values
            continue
        for code, category in enumerate(feature.categories):
            named[f"[{feature.name}] {category}"] = np.where(np.isnan(values), np.nan, values == code)
    return pd.DataFrame(named)
