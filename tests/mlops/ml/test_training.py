import json

import numpy as np
import pytest

from mlops.ml import metrics
from mlops.ml.data import CannotTrain
from mlops.ml.recipes.studies import DEFAULT, RECIPES
from mlops.ml.served import trained_model
from mlops.ml.training import train
from mlops.ml.validation import validate_fitted, validate_version
from predictions.scoring.additive import AdditiveModel
from tests.mlops.tables import as_dataset, screened

LOGISTIC = RECIPES["reliable-logistic"]


@pytest.fixture(scope="module")
def dataset():
    return as_dataset(screened(1000))


@pytest.fixture(scope="module")
def training(dataset):
    return train(dataset, DEFAULT)


def test_the_report(dataset, training):
    report = json.loads(json.dumps(training.report, allow_nan=False))
    assert report["auroc"] == pytest.approx(metrics.auroc(dataset.labels, training.held_out.risks[:, 1]))
    assert len(report["summary"]) == 3
    assert report["importance"][0]["feature"] == "glucose_mg_dl"
    assert report["effects"][0]["risks"] == sorted(report["effects"][0]["risks"])
    for by in ("sex", "age"):
        assert sum(group["rows"] for group in report["subgroups"] if group["by"] == by) == 1000
    (_, _), (missed, found) = report["confusion"]
    assert report["overall"]["recall"] == found / (missed + found) == pytest.approx(0.8, abs=0.05)
    assert report["blockers"] == []


def test_recipes_share_folds_and_progress_only_rises(dataset, training):
    shares = []
    other = train(dataset, LOGISTIC, progress=lambda share, step: shares.append(share))
    assert other.report["folds_key"] == training.report["folds_key"]
    assert shares == sorted(shares) and shares[-1] > 0.9
    assert train(dataset, LOGISTIC, seed=1).report["folds_key"] != training.report["folds_key"]


def test_the_served_model_is_the_one_that_was_fitted(dataset, training):
    model = AdditiveModel.from_json(trained_model(training, dataset, name="Ours", source="Register").to_json())
    rows = np.array([[60, 1, 31, 150, 1]], float)
    served = model.score_row({"age": 60, "sex": 1, "bmi": 31, "glucose": 150, "family_diabetes": 1})
    assert served.risk == pytest.approx(training.fitted.predict(rows)[0, 1])


@pytest.mark.parametrize(
    ("change", "choices", "reason"),
    [
        (lambda f: f.assign(shoe=f["age"] % 7), {}, "does not record: shoe"),
        (lambda f: f.assign(diabetes=f["diabetes"].mask(f.index % 5 == 0, "Pre")), {}, "3 classes"),
        (lambda f: f.assign(thirst=f["diabetes"]), {"put_back": ["thirst"]}, "failed a leakage check: thirst"),
        (lambda f: f.assign(diabetes=np.roll(f["diabetes"], 1)), {}, "better than chance"),
        (lambda f: f.assign(diabetes=f["diabetes"] == "No"), {}, "does not rise with glucose"),
        (lambda f: f.rename(columns={"glucose_mg_dl": "OGTT mg/dL"}), {}, "75 g"),
        (lambda f: f.drop(columns="glucose_mg_dl"), {}, "uses no glucose"),
    ],
)
def test_why_a_model_cannot_be_activated(change, choices, reason):
    assert reason in " ".join(train(as_dataset(change(screened())), LOGISTIC, **choices).report["blockers"])


@pytest.mark.parametrize("name", ["okoro-logistic", "pm-genai-four", "thanuja-neighbours"])
def test_the_smallest_table_allowed_trains(name):
    frame = screened(200).sort_values("diabetes")
    report = train(as_dataset(frame.iloc[[*range(40), *range(-10, 0)]]), RECIPES[name]).report
    assert "few_cases" in [finding["cause"] for finding in json.loads(json.dumps(report, allow_nan=False))["findings"]]


def test_validation_notices_another_population_and_a_missing_input(dataset, training):
    model = trained_model(training, dataset, name="Ours", source="Register")
    other = screened(3000, seed=5)
    assert validate_version(model, as_dataset(other))["overall"]["expected_over_observed"]["value"] == pytest.approx(
        1, abs=0.15
    )
    sicker = other[(other["diabetes"] == "Yes") | (other.index % 4 == 0)].drop(columns="bmi")
    report = validate_version(model, as_dataset(sicker))
    assert report["absent"] == ["BMI"]
    assert "too low" in report["summary"][2]
    with pytest.raises(CannotTrain, match="too few of the model's inputs"):
        validate_version(model, as_dataset(other[["age", "diabetes"]]))


def test_validation_matches_other_columns_by_header_and_answer():
    def with_diet(frame, answers):
        return frame.assign(diet=np.where(frame.pop("glucose_mg_dl") > 115, "sweet", np.resize(answers, len(frame))))

    training = train(as_dataset(with_diet(screened(), ["plain", "mixed"])), RECIPES["thanuja-logistic"])
    other = as_dataset(with_diet(screened(seed=2), ["a new answer", "Plain", "mixed", "mixed"]))
    assert validate_fitted(training.fitted, ("No", "Yes"), other)["auroc"] > 0.75


def test_a_blank_glucose_does_not_make_a_pipeline_reassuring(dataset):
    model = trained_model(train(dataset, LOGISTIC), dataset, name="Ours", source="Register")
    report = validate_version(model, as_dataset(screened(3000, seed=6).drop(columns="glucose_mg_dl")))
    assert report["overall"]["expected_over_observed"]["value"] == pytest.approx(1, abs=0.15)
