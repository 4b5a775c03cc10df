import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from mlops.ml import metrics
from mlops.ml.additive import AdditiveClassifier, blanks, estimator
from mlops.ml.additive.solver import fit_logistic
from predictions.scoring.additive import AdditiveModel


def clinic(count, seed=0):
    """Made-up people, their outcomes and their true risks."""
    random = np.random.default_rng(seed)
    build = random.normal(size=count)
    people = pd.DataFrame(
        {
            "age": random.uniform(20, 80, count),
            "bmi": 27 + 5 * build,
            "waist_to_height": 0.55 + 0.08 * (0.9 * build + 0.4 * random.normal(size=count)),
            "glucose": 70 + random.lognormal(3.2, 0.6, count),
            "fasting": random.integers(2, size=count).astype(float),
        }
    )
    glucose = (people.glucose - 100) * (0.03 + 0.03 * people.fasting)
    risk = expit(-3 + (people.age - 50) / 30 + 12 * (people.waist_to_height - 0.55) + glucose).to_numpy()
    return people, (random.random(count) < risk).astype(int), risk


@pytest.fixture(scope="module")
def fitted():
    return AdditiveClassifier().fit(*clinic(8000)[:2])


def risks(fitted, people):
    return fitted.predict_proba(people)[:, 1]


def test_scikit_learn_contract(monkeypatch):
    monkeypatch.setattr(blanks, "ROWS", 300)
    inexact = {"check_sample_weight_equivalence_on_dense_data": "knots and masks come from a sample of the rows"}
    check_estimator(AdditiveClassifier(), expected_failed_checks=inexact, on_skip=None)


def test_it_comes_close_to_the_true_risk_on_new_people(fitted):
    people, labels, truth = clinic(8000, seed=1)
    assert metrics.auroc(labels, risks(fitted, people)) > metrics.auroc(labels, truth) - 0.01
    assert np.abs(risks(fitted, people) - truth).mean() < 0.015


def test_predictions_are_those_of_the_stored_model(fitted):
    people = clinic(200, seed=2)[0].mask(np.random.default_rng(0).random((200, 5)) < 0.3)
    stored = AdditiveModel.from_json(json.loads(json.dumps(fitted.to_model().to_json())))
    assert [submodel.name for submodel in stored.submodels] == ["with_glucose", "without_glucose"]
    assert [stored.score_row(row).risk for row in people.to_dict("records")] == pytest.approx(risks(fitted, people))


@pytest.mark.parametrize("blank", [["waist_to_height"], ["bmi", "waist_to_height"], ["fasting"], ["glucose", "bmi"]])
def test_a_blank_never_seen_in_training_does_not_bias_the_risk(fitted, blank):
    people, _, truth = clinic(8000)
    assert risks(fitted, people.assign(**dict.fromkeys(blank, np.nan))).mean() == pytest.approx(truth.mean(), rel=0.1)


def test_bmi_stands_in_for_a_missing_waist(fitted):
    people, labels, _ = clinic(8000, seed=1)
    no_waist = people.assign(waist_to_height=np.nan)
    neither = no_waist.assign(bmi=np.nan)
    assert metrics.auroc(labels, risks(fitted, no_waist)) > metrics.auroc(labels, risks(fitted, neither)) + 0.04


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_risk_never_falls_with_glucose_even_where_the_data_say_so(seed, timed):
    people = clinic(3000, seed)[0].drop(columns=[] if timed else "fasting")
    perverse = expit((people.glucose - 95).clip(-30, 30) / 15 * np.sign(people.age - 35) - 4 * (people.glucose > 150))
    fitted = AdditiveClassifier().fit(people, np.random.default_rng(seed).random(3000) < perverse)
    some = people[:200].mask(np.random.default_rng(seed).random(people[:200].shape) < 0.3)
    sweep = [risks(fitted, some.assign(glucose=float(glucose))) for glucose in range(40, 400, 8)]
    assert np.diff(sweep, axis=0).min() > -1e-5


def test_a_pair_is_learnt_under_any_column_names():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(2, size=(8000, 2)), columns=["Q 1", "Q 2"])
    truth = expit(-2 + 0.5 * table.sum(axis=1) + 2 * table.prod(axis=1))
    fitted = AdditiveClassifier().fit(table, random.random(8000) < truth)
    assert np.abs(risks(fitted, table) - truth).max() < 0.03


def test_shuffled_labels_give_chance():
    people, labels, _ = clinic(6000)
    shuffled = np.random.default_rng(0).permutation(labels)
    fitted = AdditiveClassifier().fit(people[:3000], shuffled[:3000])
    assert metrics.auroc(shuffled[3000:], risks(fitted, people[3000:])) == pytest.approx(0.5, abs=0.05)


def test_empty_and_constant_columns_are_left_out():
    people, labels, _ = clinic(500)
    model = AdditiveClassifier().fit(people.assign(glucose=np.nan, pulse=70.0), labels).to_model()
    assert not {"glucose", "fasting", "pulse"} & set(model.inputs)
    nothing = pd.DataFrame({"age": np.full(500, 40.0)})
    assert risks(AdditiveClassifier().fit(nothing, labels), nothing) == pytest.approx(labels.mean(), rel=0.01)


def test_a_sampled_table_keeps_its_rate(monkeypatch):
    monkeypatch.setattr(estimator, "MOST_ROWS", 2000)
    people, labels, _ = clinic(8000)
    order = np.argsort(labels)
    fitted = AdditiveClassifier().fit(people.iloc[order], labels[order])
    assert risks(fitted, people).mean() == pytest.approx(labels.mean(), rel=0.1)


def test_weights_undo_testing_mostly_the_flagged():
    people, labels, truth = clinic(20_000)
    chance = np.where((labels == 1) | (truth > 0.2), 1, 0.1)
    tested = np.random.default_rng(1).random(len(labels)) < chance
    weights = 1 / chance[tested]
    weighted = AdditiveClassifier().fit(people[tested], labels[tested], sample_weight=weights / weights.mean())
    assert risks(AdditiveClassifier().fit(people[tested], labels[tested]), people).mean() > 2 * truth.mean()
    for blank in ({}, {"glucose": np.nan}, {"waist_to_height": np.nan}):
        assert risks(weighted, people.assign(**blank)).mean() == pytest.approx(truth.mean(), rel=0.1)


def test_three_classes_are_fitted_but_cannot_be_served():
    people = clinic(1000)[0]
    classes = np.select([people.glucose < 90, people.glucose < 110], ["normal", "raised"], "diabetes")
    fitted = AdditiveClassifier().fit(people, classes)
    assert fitted.score(people, classes) > 0.9
    with pytest.raises(ValueError, match="two classes"):
        fitted.to_model()


def test_the_solver_agrees_with_scikit_learn_and_keeps_its_bounds():
    random = np.random.default_rng(0)
    features = random.normal(size=(3, 2000))
    outcome = (random.random(2000) < expit(np.array([2, -1, 0.5]) @ features)).astype(float)
    free = np.tile([-np.inf, np.inf], (3, 1))
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features.T, outcome).coef_[0]
    assert fit_logistic(features, outcome, np.zeros(2000), np.eye(3), free) == pytest.approx(expected, abs=1e-3)
    assert fit_logistic(features, outcome, np.zeros(2000), np.eye(3), free.clip(min=0))[1] == 0


def test_the_solver_reaches_the_optimum_from_any_start():
    features, outcome = np.ones((1, 1000)), np.arange(1000) % 4 == 0
    for start in np.linspace(-12, 12, 49):
        shift = fit_logistic(features, outcome * 1.0, np.full(1000, start), np.eye(1) * 1e-4, np.array([[-99, 99]]))
        assert expit(start + shift[0]) == pytest.approx(0.25, abs=1e-3)
