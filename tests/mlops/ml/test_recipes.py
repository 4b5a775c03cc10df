"""What every recipe must do."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from mlops.ml import metrics, steps
from mlops.ml.cost import fits_needed, require_affordable
from mlops.ml.data import CannotTrain, Feature, matrix
from mlops.ml.evaluation import cross_validate
from mlops.ml.fitting import fit, mean_auroc
from mlops.ml.folds import assign_folds
from mlops.ml.pipeline import build_estimator
from mlops.ml.recipes.recipe import ESTIMATORS, SEARCH_SPACES, STEPS, Recipe
from mlops.ml.recipes.studies import RECIPES, find_recipe
from mlops.ml.served import as_model
from mlops.ml.training import prepare
from tests.mlops.tables import as_dataset, screened

COMPOSED = (
    Recipe("under", "logistic", sampler="under", scaler="min-max", selection="forward", keep=3),
    Recipe("backward", "bayes", selection="backward", keep=3, search="random", trials=2),
    RECIPES["reliable-logistic"].without_preprocessing(),
)
every_recipe = pytest.mark.parametrize("recipe", [*RECIPES.values(), *COMPOSED], ids=lambda recipe: recipe.name)


def quick(recipe):
    """Every step stays; only the trees and the trials are fewer."""
    if recipe.is_additive:
        return recipe
    counts = {name: 15 for name in build_estimator(recipe, 0).get_params() if name.endswith("n_estimators")}
    space = {name: options for name, options in recipe.search_space.items() if name not in counts}
    return replace(recipe, parameters={**recipe.parameters, **counts}, space=space, trials=2, inner_folds=2)


def arrays(frame):
    dataset = as_dataset(frame)
    checked = prepare(dataset)
    return [column.feature for column in checked.columns], matrix(checked.columns), dataset.labels, checked.groups


@pytest.fixture(scope="module")
def people():
    frame = screened(2500)
    frame.loc[::9, "bmi"] = None
    return arrays(frame)


def test_every_estimator_and_step_is_under_contract():
    for step, options in STEPS.items():
        assert {getattr(recipe, step) for recipe in (*RECIPES.values(), *COMPOSED)} == set(options)


@every_recipe
def test_contract(recipe, people):
    features, rows, labels, groups = people
    recipe, fits = quick(recipe), []
    fitted = fit(recipe, features, rows[:500], labels[:500], groups[:500], 0, lambda: fits.append(1))
    risks = fitted.predict(rows[500:])
    assert len(fits) == fits_needed(recipe, 500)
    assert risks.sum(axis=1) == pytest.approx(1)
    assert metrics.auroc(labels[500:], risks[:, 1]) > 0.65
    assert 0.8 < metrics.expected_over_observed(labels[500:], risks[:, 1]) < 1.25
    again = fit(recipe, features, rows[:500], labels[:500], groups[:500], 0)
    assert (pickle.loads(pickle.dumps(again)).predict(rows[500:]) == risks).all()

    model = as_model(fitted, rows[:500], {})
    person = {"age": 55, "sex": 1, "bmi": 30, "family_diabetes": 1}
    high, low, blank = (model.score_row({**person, "glucose": value}) for value in (160, 85, np.nan))
    assert low.risk < blank.risk < high.risk
    assert high.contributions["glucose"] > low.contributions["glucose"]
    assert high.baseline + sum(high.contributions.values()) == pytest.approx(metrics.logit(high.risk))


@every_recipe
def test_shuffled_labels_give_chance(recipe):
    """Each person appears twice, so a leak by repeats, resampling or selection would show."""
    frame = screened(400)
    frame["diabetes"] = np.random.default_rng(3).permutation(frame["diabetes"])
    features, rows, labels, groups = arrays(frame.loc[frame.index.repeat(2)])
    held_out = cross_validate(quick(recipe), features, rows, labels, groups, assign_folds(labels, groups, 2, 0), 0)
    assert 0.39 < mean_auroc(labels, held_out.risks) < 0.61


@pytest.mark.parametrize("name", ["additive", "okoro-logistic", "thanuja-entropy-tree", "pm-genai-four"])
def test_a_folds_own_rows_do_not_shape_its_model(name, people):
    features, rows, labels, groups = people[0], *(part[:400] for part in people[1:])
    folds = assign_folds(labels, groups, 2, 0)
    watched, spoilt = np.array_split(np.flatnonzero(folds == 0), 2)
    other_rows, other_labels = rows.copy(), np.where(folds == 0, 1 - labels, labels)
    other_rows[spoilt, 2] *= 3
    first = cross_validate(quick(RECIPES[name]), features, rows, labels, groups, folds, 0)
    second = cross_validate(quick(RECIPES[name]), features, other_rows, other_labels, groups, folds, 0)
    assert first.risks[watched] == pytest.approx(second.risks[watched])
    assert (first.calls[watched] == second.calls[watched]).all()


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_three_classes_with_tuning(estimator):
    random = np.random.default_rng(0)
    labels = np.arange(600) % 3
    rows = np.column_stack([labels + random.normal(0, 0.5, 600), random.integers(0, 3, 600)])
    features = [Feature("level", "glucose"), Feature("area", categories=("a", "b", "c"))]
    recipe = quick(Recipe("three", estimator, search="random", sampler="smote"))
    fitted = fit(recipe, features, rows[:300], labels[:300], np.arange(300), 0)
    assert mean_auroc(labels[300:], fitted.predict(rows[300:])) > 0.7
    assert fitted.tuned.keys() <= SEARCH_SPACES.get(estimator, {}).keys()


@pytest.mark.parametrize("method", ["ranked", "forward", "backward", "both"])
def test_selection_finds_the_columns_that_matter(method):
    rows = np.random.default_rng(0).normal(size=(500, 8))
    labels = (rows[:, 2] - rows[:, 5] > 0).astype(int)
    assert list(steps.Select(method, 2).fit(rows, labels).get_support(indices=True)) == [2, 5]


def test_outliers_are_capped_or_dropped_in_the_chosen_columns_only():
    rows = np.tile(np.r_[np.arange(20.0), 500][:, None], 2)
    assert list(steps.CapOutliers([0]).fit_transform(rows)[-1]) == [30, 500]
    for rule in ("iqr", "z"):
        assert len(steps.drop_outliers(rows, np.arange(21) % 2, columns=[0], rule=rule)[0]) == 20


def test_the_spread_narrows_with_more_rows(people):
    features, rows, labels, groups = people
    widths = []
    for size in (150, 2000):
        fitted = fit(quick(find_recipe("pm-genai")), features, rows[:size], labels[:size], groups[:size], 0)
        (low, high), risks = fitted.spread(rows[2000:]).T, fitted.predict(rows[2000:])[:, 1]
        assert ((low <= risks + 1e-9) & (risks <= high + 1e-9)).all()
        widths.append(np.mean(high - low))
    assert 0 < widths[1] < widths[0] / 1.5


def test_an_estimator_too_slow_for_the_table_is_refused():
    require_affordable(RECIPES["reliable-svm"], [500, 268], 8)
    require_affordable(RECIPES["additive"], [450_000, 50_000], 40)
    with pytest.raises(CannotTrain, match="Support vector machine is too slow for 100,000 rows"):
        require_affordable(RECIPES["reliable-svm"], [91_500, 8_500], 8)
