import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical.catalogue import MEASURES
from patients.clinical.checks import with_derived
from patients.clinical.criteria import Criteria
from patients.clinical.flags import Band, flags, highest
from patients.clinical.measure import Kind
from patients.clinical.parsing import parse
from predictions.scoring.additive import AdditiveModel, SubModel, Table, Term
from predictions.scoring.assess import NO_BAND, NotScored, assess, assess_columns, describe_reason
from predictions.scoring.inputs import base_values
from predictions.scoring.starters import load_starter
from predictions.scoring.stored import InvalidModel

NHANES, DIABD = load_starter("nhanes"), load_starter("diabd")
TIMINGS = [None, *(choice.code for choice in MEASURES["glucose_timing"].choices)]


def visit(**typed):
    return {
        key: parse(MEASURES[key], str(text), MEASURES[key].units[0].code if MEASURES[key].units else None)
        for key, text in typed.items()
        if text is not None
    }


def adult(**typed):
    return visit(**{"age": 55, "sex": "female", "height": 160, "weight": 80} | typed)


def model_of(name):
    return AdditiveModel((SubModel("everyone", (), -3.0, (Term(Table(name, (0.0, 400.0), (0.0, 4.0))),)),))


answers = st.sampled_from(["yes", "no"])
FIELDS = {
    "age": st.integers(10, 110),
    "sex": st.sampled_from(["female", "male", "other"]),
    "height": st.integers(130, 205),
    "weight": st.integers(35, 200),
    "bmi": st.integers(14, 60),
    "waist": st.integers(55, 170),
    "systolic": st.integers(80, 260),
    "diastolic": st.integers(40, 79),
    "pulse": st.integers(40, 160),
    "glucose": st.integers(20, 700) | st.sampled_from(["HI", "LO", "7.0 mmol/L"]),
    "glucose_timing": st.sampled_from(TIMINGS),
    "hours_since_food": st.integers(0, 16),
    **dict.fromkeys(["family_diabetes", "hypertension", "physically_active", "cardiovascular_disease"], answers),
}
people = st.fixed_dictionaries(
    {"age": st.integers(18, 110)}, optional={key: field for key, field in FIELDS.items() if key != "age"}
)
anyone = st.fixed_dictionaries({}, optional=FIELDS | dict.fromkeys(["pregnant", "known_diabetes", "thirst"], answers))


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("model", [NHANES, DIABD], ids=["nhanes", "diabd"])
@given(person=people)
def test_risk_never_falls_as_glucose_rises(model, timing, person):
    readings = ["LO", *range(30, 600, 19), "HI", 1200]
    risks = [assess(model, visit(**person | {"glucose": each, "glucose_timing": timing})).risk for each in readings]
    assert np.diff(risks).min() >= -1e-6
    assert risks[-1] / (1 - risks[-1]) > 5 * risks[0] / (1 - risks[0])


@given(st.sampled_from([NHANES, DIABD]), st.lists(anyone, min_size=1, max_size=4))
def test_a_table_is_assessed_as_its_rows_are(model, typed):
    visits = [visit(**person) for person in typed]
    rows = [base_values(each) for each in visits]
    columns = {
        key: np.array([row.get(key) for row in rows], object if MEASURES[key].kind == Kind.CHOICE else float)
        for key in set().union(*rows)
    }

    def rank(band):
        return band.rank if band else NO_BAND

    flag_bands = np.array([rank(highest(flag.band for flag in flags(each))) for each in map(with_derived, visits)])
    table = assess_columns(model, columns, flag_bands)
    for place, one in enumerate(assess(model, each) for each in visits):
        assert [cause for cause, where in table.not_scored.items() if where[place]] == [one.not_scored][
            : bool(one.not_scored)
        ]
        assert table.risk[place] == pytest.approx(one.risk or math.nan, nan_ok=True, rel=1e-3)
        assert (table.model_band[place], table.band[place]) == (rank(one.model_band), rank(one.band))
        assert table.provisional[place] == one.provisional
        assert {name for name, sizes in table.reasons.items() if sizes[place]} == {key for key, _ in one.reasons}


@given(people)
def test_reasons_are_given_inputs_largest_first_and_each_has_words(person):
    observations = visit(**person)
    result = assess(NHANES, observations)
    sizes = [abs(reason.contribution) for reason in result.reasons]
    assert sizes == sorted(sizes, reverse=True)
    for key, contribution in result.reasons:
        assert result.inputs[key] is not None
        assert ("raises" if contribution > 0 else "lowers") in describe_reason(key, contribution, observations)
    assert json.loads(json.dumps(result.inputs, allow_nan=False)) == result.inputs


@pytest.mark.parametrize(
    ("observations", "cause", "band"),
    [
        (adult(age=15, glucose="15 mmol/L"), NotScored.CHILD, Band.HIGH),
        (adult(age=17.9), NotScored.CHILD, None),
        (adult(pregnant="yes", glucose="5.6 mmol/L", glucose_timing="fasting"), NotScored.PREGNANT, Band.HIGH),
        (adult(known_diabetes="yes", pregnant="yes", glucose=300), NotScored.DIAGNOSED, None),
        (adult(age=None, glucose=90), NotScored.TOO_LITTLE_INPUT, None),
        (adult(height=None, waist=100, systolic=150), NotScored.TOO_LITTLE_INPUT, None),
        (visit(age=50, thirst="yes"), NotScored.TOO_LITTLE_INPUT, Band.HIGH),
    ],
)
def test_the_unscored_are_never_low_and_are_still_flagged(observations, cause, band):
    result = assess(NHANES, observations)
    assert (result.not_scored, result.band) == (cause, band)
    assert (result.risk, result.model_band, result.reasons, result.provisional) == (None, None, [], False)
    assert cause.why != cause.what_to_do


@pytest.mark.parametrize("typed", [{"glucose": 90}, {"bmi": 25}, {"waist": 90, "height": 170}])
def test_an_age_and_one_measurement_are_enough(typed):
    assert assess(NHANES, visit(age=18, **typed)).risk > 0


def test_a_measurement_that_the_model_does_not_read_is_too_little():
    assert assess(DIABD, visit(age=50, waist=90, height=170)).not_scored == NotScored.TOO_LITTLE_INPUT


def test_a_rule_outranks_the_model_under_the_chosen_criteria():
    observations = adult(age=25, weight=52, glucose=104, glucose_timing="fasting")
    result = assess(NHANES, observations)
    assert (result.model_band, result.band) == (Band.LOW, Band.MEDIUM)
    assert assess(NHANES, observations, Criteria.WHO).band == Band.LOW


def test_without_glucose_the_score_is_provisional_and_says_what_was_missing():
    result = assess(NHANES, adult(systolic=130, diastolic=80, pulse=70, family_diabetes="no", hypertension="no"))
    assert result.provisional
    assert result.missing == ["waist", "glucose", "physically_active"]
    assert result.inputs["family_diabetes"] == 0
    with_glucose = assess(NHANES, adult(glucose=95))
    assert not with_glucose.provisional
    assert "glucose_timing" in with_glucose.missing


@pytest.mark.parametrize(("model", "glucose"), [(DIABD, "7.0 mmol/L"), (NHANES, "100 mg/dL")])
def test_a_raised_glucose_is_never_said_to_lower_the_risk(model, glucose):
    raised, normal = (assess(model, adult(glucose=each, glucose_timing="fasting")) for each in (glucose, 85))
    assert raised.flags
    assert model.score_row({"glucose": raised.inputs["glucose"], "fasting": 1}).contributions["glucose"] < -0.02
    assert "glucose" not in dict(raised.reasons)
    assert dict(normal.reasons)["glucose"] < 0


def test_units_do_not_change_the_risk():
    metric = assess(NHANES, adult(height="177.8 cm", weight="90.718 kg", waist="101.6 cm", glucose="108.096 mg/dL"))
    other = assess(NHANES, adult(height="5 ft 10", weight="200 lb", waist="40 in", glucose="6 mmol/L"))
    assert other.risk == pytest.approx(metric.risk)


@pytest.mark.parametrize(
    ("typed", "fasting"),
    [
        ({"hours_since_food": 8}, 1),
        ({"hours_since_food": 7.9}, 0),
        ({"hours_since_food": 12, "glucose_timing": "ogtt_2h"}, 0),
        ({"glucose_timing": "ogtt_1h"}, 0),
        ({}, None),
    ],
)
def test_timing(typed, fasting):
    assert assess(NHANES, adult(glucose=130, **typed)).inputs["fasting"] == fasting


def test_unknown_timing_and_other_sex_score_between_the_known_answers():
    def risks(key, choices, **typed):
        return [assess(NHANES, adult(**typed, **{key: choice})).risk for choice in choices]

    fed, unknown, fasting = risks("glucose_timing", ["random", None, "fasting"], glucose=150)
    female, other, male = risks("sex", ["female", "other", "male"])
    assert fed < unknown < fasting
    assert female < other < male
    assert "sex" not in assess(NHANES, adult(sex="other")).missing


def test_a_clinics_own_model_may_read_any_recorded_measure_and_no_other():
    result = assess(model_of("cholesterol"), adult(cholesterol="5.2 mmol/L"))
    assert result.inputs == {"cholesterol": pytest.approx(5.2 * 38.67)}
    with pytest.raises(InvalidModel, match="“pedigree”, which a visit does not record"):
        assess(model_of("pedigree"), adult())


@pytest.mark.parametrize(
    ("key", "typed", "finding"),
    [
        ("glucose", {"glucose": "6.4 mmol/L", "glucose_timing": "fasting"}, "Fasting glucose 6.4 mmol/L"),
        ("glucose", {"glucose": "HI"}, "Glucose HI"),
        ("age", {"age": 55.9}, "Age 55"),
        ("bmi", {"weight": 81}, "BMI 31.6"),
        ("waist_to_height", {"waist": "40 in"}, "Waist 40 in at height 160 cm"),
        ("systolic", {"systolic": 160}, "Systolic pressure 160 mmHg"),
        ("sex", {"sex": "male"}, "Being male"),
        ("physically_active", {"physically_active": "no"}, "Little physical activity"),
        ("smoker", {"smoker": "yes"}, "Smokes (yes)"),
        ("pulse", {}, "Pulse"),
    ],
)
def test_a_reason_shows_the_value_as_entered(key, typed, finding):
    assert describe_reason(key, 0.5, adult(**typed)) == f"{finding} raises the risk"
