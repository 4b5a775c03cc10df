from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patients.clinical import danger
from patients.clinical.criteria import Criteria, Range, classify_glucose, classify_hba1c
from patients.clinical.flags import flags, highest
from patients.clinical.measure import Quantity
from patients.clinical.questionnaires import ada_risk_test, findrisc
from tests.support.records import observed

ADA, WHO = Criteria.ADA, Criteria.WHO


@pytest.mark.parametrize(
    ("value", "timing", "criteria", "expected"),
    [
        ("126 mg/dL", "fasting", ADA, Range.DIABETES),
        ("125.5 mg/dL", "fasting", ADA, Range.PREDIABETES),
        ("7.0 mmol/L", "fasting", WHO, Range.DIABETES),
        ("6.99 mmol/L", "fasting", ADA, Range.PREDIABETES),
        ("100 mg/dL", "fasting", ADA, Range.PREDIABETES),
        ("5.55 mmol/L", "fasting", ADA, Range.NORMAL),
        ("109 mg/dL", "fasting", WHO, Range.NORMAL),
        ("6.1 mmol/L", "fasting", WHO, Range.PREDIABETES),
        ("11.1 mmol/L", "ogtt_2h", ADA, Range.DIABETES),
        ("7.8 mmol/L", "ogtt_2h", WHO, Range.PREDIABETES),
        ("HI", "fasting", ADA, Range.DIABETES),
        ("LO", "fasting", ADA, Range.NORMAL),
        ("15 mmol/L", "random", ADA, None),
    ],
)
def test_glucose_is_classified_in_the_unit_entered(value, timing, criteria, expected):
    assert classify_glucose(observed(glucose=value)["glucose"], timing, criteria) == expected


def test_who_has_its_own_two_hour_cutoff_for_capillary_blood():
    value = observed(glucose="11.5 mmol/L")["glucose"]
    assert classify_glucose(value, "ogtt_2h", WHO, capillary=True) == Range.PREDIABETES
    assert classify_glucose(value, "ogtt_2h", ADA, capillary=True) == Range.DIABETES


@pytest.mark.parametrize(
    ("value", "criteria", "expected"),
    [
        ("47 mmol/mol", ADA, Range.PREDIABETES),
        ("48 mmol/mol", WHO, Range.DIABETES),
        ("6.5 %", ADA, Range.DIABETES),
        ("5.7 %", ADA, Range.PREDIABETES),
        ("6.4 %", WHO, Range.NORMAL),
    ],
)
def test_hba1c_is_classified_in_the_unit_entered(value, criteria, expected):
    assert classify_hba1c(observed(hba1c=value)["hba1c"], criteria) == expected


def band(**typed):
    return highest(flag.band for flag in flags(observed(**typed)))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ({"glucose": "126 mg/dL", "glucose_timing": "fasting"}, "high"),
        ({"glucose": "100 mg/dL", "glucose_timing": "fasting"}, "medium"),
        ({"glucose": "99 mg/dL", "glucose_timing": "fasting"}, None),
        ({"glucose": "11.1 mmol/L", "glucose_timing": "random"}, "high"),
        ({"glucose": "7.8 mmol/L", "glucose_timing": "random"}, "medium"),
        ({"glucose": "7.7 mmol/L", "glucose_timing": "random"}, None),
        ({"glucose": "7.0 mmol/L"}, "medium"),
        ({"glucose": "HI"}, "high"),
        ({"glucose": "15 mmol/L", "age": 15}, "high"),
        ({"glucose": "5.1 mmol/L", "glucose_timing": "fasting", "pregnant": "yes"}, "high"),
        ({"glucose": "180 mg/dL", "glucose_timing": "ogtt_1h", "pregnant": "yes"}, "high"),
        ({"hba1c": "6.5 %"}, "high"),
        ({"thirst": "yes"}, "high"),
        ({"past_gestational_diabetes": "yes"}, "medium"),
        ({"glucose": "HI", "known_diabetes": "yes"}, None),
    ],
)
def test_flag_rules(typed, expected):
    assert band(**typed) == expected


@given(
    values=st.lists(st.integers(20, 700), min_size=2, max_size=2).map(sorted),
    unit=st.sampled_from(["mg/dL", "mmol/L"]),
    timing=st.sampled_from(["", "fasting", "random", "ogtt_1h", "ogtt_2h"]),
    pregnant=st.sampled_from(["yes", "no"]),
)
def test_a_higher_glucose_never_has_a_lower_band(values, unit, timing, pregnant):
    typed = [f"{value if unit == 'mg/dL' else round(value / 18, 1)} {unit}" for value in values]
    context = {"pregnant": pregnant} | ({"glucose_timing": timing} if timing else {})
    lower, higher = (band(glucose=text, **context) for text in typed)
    assert highest([lower, higher]) == higher


@pytest.mark.parametrize(
    ("typed", "dangers"),
    [
        ({"glucose": "70 mg/dL"}, []),
        ({"glucose": "3.9 mmol/L"}, []),
        ({"glucose": "69 mg/dL"}, ["glucose_low"]),
        ({"glucose": "2.9 mmol/L"}, ["glucose_urgent"]),
        ({"glucose": "LO"}, ["glucose_urgent"]),
        ({"glucose": "17.9 mmol/L"}, []),
        ({"glucose": "324 mg/dL", "known_diabetes": "yes"}, ["glucose_high"]),
        ({"glucose": "HI"}, ["glucose_high"]),
        ({"ketones": "1+"}, []),
        ({"ketones": "2+"}, ["ketones"]),
        ({"systolic": 200, "diastolic": 110}, []),
        ({"systolic": 201}, ["pressure"]),
        ({"systolic": 150, "diastolic": 111}, ["pressure"]),
        ({"systolic": 181, "chest_pain": "yes"}, ["pressure", "chest_pain"]),
        ({"systolic": 160, "diastolic": 95, "pregnant": "yes"}, ["pressure"]),
        ({"foot_ulcer": "yes"}, ["foot_ulcer"]),
    ],
)
def test_danger_rules(typed, dangers):
    assert [alert.code for alert in danger.alerts(observed(**typed)) if alert.danger] == dangers


def test_prompts_ask_for_ketones_and_a_pressure_recheck():
    prompts = danger.alerts(observed(glucose="13.9 mmol/L", systolic=130, diastolic=90))
    assert [(alert.code, alert.danger) for alert in prompts] == [("test_ketones", False), ("pressure_recheck", False)]
    assert not danger.alerts(observed(glucose="13.9 mmol/L", ketones="negative"))


def test_a_changed_limit_holds_in_both_units():
    limits = danger.limits_with({"glucose_high": Quantity(Decimal(15), "mmol/L")})
    for value, is_danger in (("15 mmol/L", True), ("270 mg/dL", True), ("269 mg/dL", False)):
        assert any(alert.danger for alert in danger.alerts(observed(glucose=value), limits)) == is_danger


def test_ada_risk_test():
    man = observed(age=60, sex="male", bmi=30, family_diabetes="yes", hypertension="no", physically_active="no")
    assert (ada_risk_test(man).points, ada_risk_test(man).raised) == (8, True)
    woman = ada_risk_test(observed(age=50, sex="female", bmi=23, asian="yes"))
    assert (woman.points, woman.raised, woman.undecided) == (3, False, True)
    assert ada_risk_test(observed(age=50, sex="female")) is None


def test_findrisc_needs_every_answer():
    answers = {"pressure_medication": "yes", "physically_active": "no", "daily_fruit_or_vegetables": "no"}
    woman = observed(age=65, sex="female", bmi=30.1, waist="88.5 cm", past_high_glucose="yes", **answers)
    highest_score = findrisc(woman | {"family_diabetes": True})
    assert (highest_score.points, highest_score.one_in) == (26, 2)
    assert findrisc(woman | {"family_diabetes": False}) is None
    assert findrisc(woman | {"family_diabetes": False, "family_diabetes_distant": True}).points == 24
