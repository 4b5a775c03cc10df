"""REST `care/` and `score/` follow the same rules as the pages."""

import itertools
from datetime import timedelta

import pytest

from tests.support.api import Rest, codes
from tests.support.care import is_reassuring
from tests.support.records import HIGH_BY_RULE, LOW, add_visit, register, run_jobs

SEVERE = {"systolic": 176, "diastolic": 106}


def test_care_lists_actions_most_urgent_first(nurse, patient, today):
    add_visit(nurse, patient, **HIGH_BY_RULE, **SEVERE)
    run_jobs()
    body = Rest(nurse).get(f"patients/{patient.uuid}/care/")
    assert [list(action.values())[:4] for action in body["actions"]] == [
        ["review_blood_pressure", "same_day", str(today), "doctor"],
        ["confirm_diabetes", "this_week", str(today + timedelta(days=7)), "doctor"],
    ]
    assert "176/106" in body["actions"][0]["text"] and body["next_step"].keys() == {"tone", "title", "text"}


@pytest.mark.parametrize(
    ("age", "values"),
    [
        (28, LOW),
        (28, LOW | SEVERE),
        (28, LOW | {"systolic": 150, "diastolic": 95}),
        (28, LOW | {"systolic": 220, "diastolic": 130}),
        (28, HIGH_BY_RULE),
        (28, LOW | {"pregnant": "yes"}),
        (28, {"thirst": "yes"}),
        (28, {"glucose": "16 mmol/L"}),
        (12, {"glucose": "15 mmol/L"}),
        (12, {"weight": "40 kg"}),
        (28, {"known_diabetes": "yes", "glucose": "16 mmol/L"}),
    ],
)
def test_score_gives_same_next_step_as_stored_visit(doctor, age, values):
    patient, rest = register(doctor, age=age), Rest(doctor)
    add_visit(doctor, patient, **values)
    run_jobs()
    stored = rest.get(f"patients/{patient.uuid}/care/")["next_step"]
    unsaved = rest.post("score/", age=age, sex="female", **values)["next_step"]
    assert (unsaved["tone"], unsaved["title"]) == (stored["tone"], stored["title"])
    assert is_reassuring(str(unsaved)) == is_reassuring(str(stored))


def test_rest_diagnosis_before_screening_needs_confirmed(doctor, patient, today):
    add_visit(doctor, patient, **HIGH_BY_RULE)
    rest, day = Rest(doctor), str(today - timedelta(days=40))
    body = {"patient": str(patient.uuid), "kind": "type_2", "settles": [], "date": day, "note": "Typical"}
    assert codes(rest.create("diagnoses/", 400, **body)) == {"date": "confirm"}
    assert rest.create("diagnoses/", **body, confirmed=True)["date"] == day


def test_rest_diagnosis_accepts_every_token_of_care(nurse, doctor, patient):
    add_visit(nurse, patient, **SEVERE, known_diabetes="yes", glucose="16 mmol/L")
    rest = Rest(doctor)
    settles = rest.get(f"patients/{patient.uuid}/care/")["settles"]
    rest.create("diagnoses/", patient=str(patient.uuid), kind="type_2", known_before=True, settles=settles)
    kinds = [action["kind"] for action in rest.get(f"patients/{patient.uuid}/care/")["actions"]]
    assert kinds == ["review_diabetes", "review_blood_pressure", "start_care"]


def test_score_gives_same_next_step_in_a_batch_as_alone(doctor):
    options = (
        [{"age": age} for age in (12, 28, 70)],
        [{}, {"glucose": "4.6 mmol/L"}, {"glucose": "5.0 mmol/L"}, {"glucose": "12 mmol/L"}],
        [{"systolic": systolic, "diastolic": 50} for systolic in (75, 120, 130, 150, 170)],
        [{}, {"thirst": True}, {"hypertension": True}],
    )
    rows = [
        {"bmi": 22} | age | glucose | pressure | other for age, glucose, pressure, other in itertools.product(*options)
    ]
    rest = Rest(doctor)
    in_batch = [answer["next_step"] for answer in rest.send("post", "score/", rows, 200)]
    assert in_batch == [rest.post("score/", **row)["next_step"] for row in rows]
