"""What a doctor would expect of each starter's own risk, before any flag rule."""

import math

import numpy as np
import pytest

from patients.clinical.flags import Band
from predictions.scoring.inputs import INPUTS
from predictions.scoring.starters import STARTERS, load_starter

NAMES = ("age", "sex", "weight", "bmi", "waist_to_height", "systolic", "diastolic", "pulse")
HISTORY = ("family_diabetes", "hypertension", "cardiovascular_disease")
FIT = dict(zip(NAMES, (25, 0, 55, 21, 0.43, 110, 70, 66), strict=True), physically_active=1) | dict.fromkeys(HISTORY, 0)
UNFIT = dict(zip(NAMES, (60, 1, 105, 36, 0.7, 160, 95, 85), strict=True), physically_active=0) | dict.fromkeys(
    HISTORY, 1
)
SPANS = {
    **{"age": (18, 120), "weight": (25, 300), "bmi": (10, 100), "waist_to_height": (0.25, 1.4), "glucose": (10, 900)},
    **{"systolic": (60, 300), "diastolic": (30, 200), "pulse": (30, 220), "physically_active": (1, 0)},
    **dict.fromkeys(HISTORY, (0, 1)),
}


@pytest.fixture(params=STARTERS)
def model(request):
    return load_starter(request.param)


def band(model, row):
    return model.cutoffs.band(model.score_row(row).risk)


@pytest.mark.parametrize("fasting", [1, 0, math.nan])
def test_high_glucose_is_never_low_risk(model, fasting):
    for person in (FIT, UNFIT, {"age": 18}, {"age": 100}):
        assert band(model, person | {"glucose": 200, "fasting": fasting}) != Band.LOW
        for glucose in (300, 600, 1500):
            assert band(model, person | {"glucose": glucose, "fasting": fasting}) == Band.HIGH


def test_plain_cases(model):
    assert band(model, FIT) == band(model, FIT | {"glucose": 85, "fasting": 1}) == Band.LOW
    assert band(model, UNFIT) == band(model, UNFIT | {"glucose": 126, "fasting": 1}) == Band.HIGH


@pytest.mark.parametrize("name", SPANS)
def test_a_risk_factor_never_lowers_the_risk_whatever_else_is_known(model, name):
    random, count = np.random.default_rng(0), 2000
    spans = SPANS | {"sex": (0, 1), "fasting": (0, 1)}
    people = {
        key: np.where(random.random(count) < 0.3, np.nan, random.uniform(*sorted(span), count))
        for key, span in spans.items()
    }
    sweep = [model.score_columns(people | {name: np.full(count, value)}) for value in np.linspace(*SPANS[name], 40)]
    log_odds = [scores.baseline + sum(scores.contributions.values()) for scores in sweep]
    assert np.diff(log_odds, axis=0).min() > -1e-4
    if name in model.inputs:
        assert sweep[-1].contributions[name].min() >= 0 >= sweep[0].contributions[name].max()


def test_inputs_are_recorded_by_a_clinic_and_do_not_define_the_outcome(model):
    assert set(model.inputs) <= INPUTS - {"hba1c", "asian", "known_diabetes"}


def test_the_card_accounts_for_everyone(model):
    card = model.card
    assert all(card[key] for key in ("name", "outcome", "population", "credit", "validation"))
    assert "It has not been validated at this clinic." in card["limits"]
    assert list(card["metrics"]) == [submodel.name for submodel in model.submodels]
    for by in {group["by"] for group in card["subgroups"]}:
        groups = [group for group in card["subgroups"] if (group["by"], group["submodel"]) == (by, "without_glucose")]
        assert [sum(group[key] for group in groups) for key in ("n", "cases")] == [card["rows"], card["cases"]]


def test_an_unknown_starter_is_refused():
    with pytest.raises(ValueError, match="nhanes, diabd"):
        load_starter("pima")
