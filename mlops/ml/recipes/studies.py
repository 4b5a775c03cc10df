"""The named recipes: DiaScreen's default, and each estimator of five published studies."""

from dataclasses import dataclass, replace
from typing import Any

from mlops.ml.recipes.recipe import Recipe
from patients.clinical.text import gettext_noop

DEFAULT = Recipe("additive", "additive")


@dataclass(frozen=True)
class Study:
    key: str  # also names the first of its recipes
    title: str
    summary: str
    recipes: tuple[Recipe, ...]


def _each(key: str, shared: dict[str, Any], estimators: dict[str, dict[str, Any]]) -> tuple[Recipe, ...]:
    return tuple(Recipe(f"{key}-{name}", name, **{**shared, **own}) for name, own in estimators.items())


_NETWORK = Recipe(
    "pm-genai-network", "network", outliers="drop-iqr", imputer="mean", encoder="label", threshold="half", keep=4
)
_GENAI = replace(
    _NETWORK,
    name="pm-genai-full",
    title=gettext_noop("PM GenAI, all columns"),
    estimator="bayesian-network",
    sampler="mixture",
)
_XGBOOST_SEARCH = {
    "max_depth": [3, 10, 26],
    "learning_rate": [0.05, 0.3],
    "n_estimators": [100, 300, 1000],
    "subsample": [0.4, 0.8],
}

STUDIES = (
    Study(
        "okoro",
        "Okoro et al.",
        gettext_noop("The six best-ranked columns, scaling and SMOTE."),
        _each(
            "okoro",
            {"encoder": "label", "selection": "ranked", "keep": 6, "sampler": "smote", "threshold": "half"},
            {"logistic": {"threshold": "balanced"}, "forest": {"search": "grid"}, "combined": {}},
        ),
    ),
    Study(
        "reliable",
        "Toward reliable diabetes prediction",
        gettext_noop("Capped outliers, mean imputation, standardising and random oversampling."),
        _each(
            "reliable",
            {"outliers": "cap", "imputer": "mean", "encoder": "label", "sampler": "over", "threshold": "half"},
            {
                "forest": {},
                "cart": {},
                "logistic": {},
                "svm": {},
                "neighbours": {"parameters": {"n_neighbors": 10}},
                "bayes": {},
                "adaboost": {"parameters": {"n_estimators": 100}},
                "boosting": {"parameters": {"n_estimators": 100, "learning_rate": 1.0, "max_depth": 1}},
                "xgboost": {"parameters": {"n_estimators": 100, "learning_rate": 1.0, "max_depth": 30}},
            },
        ),
    ),
    Study(
        "thanuja",
        "Thanuja Sri and Uday Kumar",
        gettext_noop("Four classifiers, each tuned by grid search."),
        _each(
            "thanuja",
            {"search": "grid", "threshold": "half"},
            {"logistic": {}, "neighbours": {}, "entropy-tree": {}, "forest": {}},
        ),
    ),
    Study(
        "pm-genai",
        "PM GenAI",
        gettext_noop("A small neural network, with outliers dropped and generated rows added."),
        (
            _GENAI,
            replace(
                _GENAI,
                name="pm-genai-four",
                title=gettext_noop("PM GenAI, best four columns"),
                outliers="drop-z",
                selection="ranked",
            ),
            _NETWORK,
        ),
    ),
    Study(
        "olorunfemi",
        "Olorunfemi et al.",
        gettext_noop("Four columns by forward and backward selection, then tree models and their vote."),
        _each(
            "olorunfemi",
            {"imputer": "mean", "encoder": "label", "selection": "both", "keep": 4, "threshold": "half"},
            {
                "xgboost": {"search": "random", "space": _XGBOOST_SEARCH, "inner_folds": 5},
                **{name: {} for name in ("stump", "entropy-tree", "cart", "forest", "adaboost", "boosting", "voting")},
            },
        ),
    ),
)

RECIPES = {recipe.name: recipe for recipe in (DEFAULT, *(recipe for study in STUDIES for recipe in study.recipes))}
ALIASES = {"default": DEFAULT, **{study.key: study.recipes[0] for study in STUDIES}}


def find_recipe(name: str) -> Recipe | None:
    """A name that ends in "-plain" is that recipe without its preprocessing."""
    recipe = {**RECIPES, **ALIASES}.get(name.removesuffix("-plain"))
    return recipe.without_preprocessing() if recipe and recipe.has_preprocessing and name.endswith("-plain") else recipe
