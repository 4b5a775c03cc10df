"""What the patient takes home."""

import re

import pytest

from tests.support.care import (
    is_reassuring,
    read_page,
    read_slip,
    submit_form,
    travel_days,
)
from tests.support.records import (
    LOW,
    add_visit,
    register,
)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"glucose": "3.5 mmol/L"}, "3.5 mmol/L|This is low."),
        ({"glucose": "6.0 mmol/L", "glucose_timing": "fasting"}, "6.0 mmol/L fasting|This is above normal."),
        ({"glucose": "12 mmol/L", "known_diabetes": "yes"}, "12.0 mmol/L|This is high."),
        ({"glucose": "HI"}, "Blood sugar: HI|This is very high."),
        ({"systolic": 140, "diastolic": 70}, "140/70|This is high."),
        ({"systolic": 82, "diastolic": 50}, "82/50|This is low."),
        ({"height": "160 cm", "weight": "90 kg"}, "90 kg|This is high for your height."),
    ],
)
def test_slip_calls_abnormal_value_abnormal(nurse, patient, values, expected):
    add_visit(nurse, patient, **values)
    value, remark = expected.split("|")
    measurements = read_slip(nurse, patient).partition("Your measurements ")[2]
    assert remark in measurements.partition(value)[2][:60]


def test_slip_for_healthy_adult_reassures_about_diabetes_by_name(nurse, patient):
    add_visit(nurse, patient, **LOW, systolic=120, diastolic=80)
    slip = read_slip(nurse, patient)
    assert "low chance of diabetes" in slip and "This is" not in slip
    with travel_days(1100):
        assert not is_reassuring(read_slip(nurse, patient) + read_page(nurse, "patients:chart", patient))


@pytest.mark.parametrize(
    ("age", "values", "expected", "unexpected"),
    [
        (28, LOW, "Walk", "smoking"),
        (28, LOW | {"smoker": "yes"}, "Stop smoking", "Losing"),
        (28, LOW | {"weight": "90 kg"}, "Losing even a little", "antenatal"),
        (28, LOW | {"weight": "90 kg", "pregnant": "yes"}, "antenatal", "Losing"),
        (9, {"height": "130 cm", "weight": "28 kg"}, "play", "Walk"),
        (28, LOW | {"systolic": 150, "diastolic": 95}, "less salt", "feet"),
        (28, {"known_diabetes": "yes"}, "feet", "chance of diabetes"),
    ],
)
def test_slip_advice_fits_patient_and_says_when_and_where_to_return(nurse, age, values, expected, unexpected):
    patient = register(nurse, age=age)
    add_visit(nurse, patient, **values)
    slip = read_slip(nurse, patient)
    assert expected in slip and unexpected not in slip
    assert re.search(r"Where: Test Clinic (By \d+ )?\w+ 20\d\d", slip)


def test_slip_after_hypoglycaemia_does_not_advise_against_sweet_drinks(nurse, doctor, patient):
    add_visit(nurse, patient, **LOW | {"glucose": "3.2 mmol/L"})
    submit_form(doctor, "patients:act-on-alerts", patient, kind="treated")
    slip = read_slip(nurse, patient)
    assert "carry something sweet" in slip and "in place of sweet drinks" not in slip


@pytest.mark.parametrize(
    ("values", "heading"),
    [
        ({"systolic": 158, "diastolic": 98}, "Your blood pressure was high"),
        ({"stroke_signs": "yes"}, "You needed urgent care"),
    ],
)
def test_slip_leads_with_abnormal_finding_when_all_is_routine(nurse, doctor, patient, values, heading):
    if add_visit(nurse, patient, **LOW, **values).alerts[0].danger:
        submit_form(doctor, "patients:act-on-alerts", patient, kind="treated")
    assert read_slip(nurse, patient).partition(patient.shown_number)[2].strip().startswith(heading)
