"""Screenings, orders, results and diagnoses."""

import pytest

from tests.support.api import Rest, codes
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, LOW, add_visit, register, run_jobs

FASTING = {"test": "fasting", "device": "laboratory"}
RISK = {"risk", "band", "model_band", "reasons"}


@pytest.fixture
def rest(doctor):
    return Rest(doctor)


@pytest.fixture
def patient(doctor):
    return register(doctor, age=60)


def test_the_rules_hold_while_a_score_is_pending(rest, doctor, patient):
    visit = add_visit(doctor, patient, **HIGH_BY_RULE)
    [pending] = rest.get(f"screenings/?visit={visit.origin}")["results"]
    assert (pending["status"], pending["risk"], pending["band"]) == ("pending", None, "high")
    run_jobs()
    done = rest.get(f"screenings/{pending['id']}/")
    assert (done["status"], done["band"], done["reasons"][0]["input"]) == ("done", "high", "glucose")
    assert rest.ids("model-versions/?active=true") == [done["model_version"]]
    assert (rest.ids("screenings/?band=high"), rest.ids("screenings/?band=low")) == ([done["id"]], [])


def test_a_nurse_gets_the_next_step_and_no_risk(rest, nurse, patient):
    add_visit(nurse, patient, **HIGH_BY_MODEL)
    run_jobs()
    [for_doctor], [for_nurse] = (each.get("screenings/")["results"] for each in (rest, Rest(nurse)))
    assert for_nurse == {key: value for key, value in for_doctor.items() if key not in RISK} != for_doctor
    assert "confirmatory test" in for_nurse["next_step"]["title"]
    Rest(nurse).get("screenings/?band=high", 403)
    assert not Rest(nurse).get(f"patients/{patient.uuid}/care/").keys() & {"support", "settles"}


def test_a_later_low_score_does_not_hide_a_flag(rest, doctor, patient):
    add_visit(doctor, patient, days_ago=3, **HIGH_BY_RULE)
    add_visit(doctor, patient, **LOW)
    run_jobs()
    latest = rest.get("screenings/")["results"][0]
    assert (latest["band"], latest["next_step"]["tone"]) == ("low", "high")


def test_from_a_flag_to_a_diagnosis_and_back(rest, doctor, patient):
    who, care = {"patient": patient.uuid}, f"patients/{patient.uuid}/care/"
    add_visit(doctor, patient, days_ago=2, **HIGH_BY_RULE, glucose_device="laboratory")
    order = rest.create("orders/", **who, test="fasting")
    assert rest.create("results/", **who, **FASTING, sample="spoiled")["order"] == order["id"]
    assert rest.ids("orders/?status=open") == [order["id"]]
    result = rest.create("results/", **who, **FASTING, values={"fasting": "126 mg/dL"})
    assert result["ranges"] == {"fasting": "diabetes"}
    order = rest.get(f"orders/{order['id']}/")
    assert (order["status"], order["result"], rest.ids("orders/?status=open")) == ("answered", result["id"], [])

    seen = rest.get(care)
    assert (seen["support"]["verdict"], len(seen["open_findings"])) == ("diabetes", 2)
    assert list(codes(rest.create("diagnoses/", 400, **who, kind="no_diabetes", settles=[]))) == ["note"]
    assert list(codes(rest.create("diagnoses/", 400, **who, kind="type_2", settles=[], date="2999-01-01"))) == ["date"]
    diagnosis = rest.create("diagnoses/", **who, kind="type_2", settles=seen["settles"])
    assert (rest.get(care)["diagnosis"], rest.get(care)["open_findings"]) == (diagnosis["id"], [])
    assert rest.post(f"diagnoses/{diagnosis['id']}/withdraw/", reason="Wrong patient")["withdrawn_at"]
    assert (rest.get(care)["open_findings"], rest.ids("diagnoses/")) == (seen["open_findings"], [])


def test_a_diagnosis_settles_only_what_the_doctor_saw(rest, doctor, patient):
    care = f"patients/{patient.uuid}/care/"
    add_visit(doctor, patient, days_ago=1, **HIGH_BY_RULE)
    seen = rest.get(care)["settles"]
    later = add_visit(doctor, patient, glucose="12 mmol/L")
    rest.create("diagnoses/", patient=patient.uuid, kind="no_diabetes", settles=seen, note="Had eaten")
    assert [finding["id"] for finding in rest.get(care)["open_findings"]] == [str(later.origin)]


def test_hba1c_asks_what_makes_it_unreliable(rest, patient):
    body = {"patient": patient.uuid, "test": "hba1c"}
    result = body | {"device": "laboratory", "values": {"hba1c": "47 mmol/mol"}}
    assert codes(rest.create("orders/", 400, **body)) == {"caveats": "required"}
    assert codes(rest.create("results/", 400, **result)) == {"caveats": "required"}
    rest.create("orders/", **body, caveats=["sickle_cell"])
    saved = rest.create("results/", **result)
    assert (saved["caveats"], saved["ranges"]) == (["sickle_cell"], {"hba1c": "prediabetes"})


def test_a_result_in_pregnancy_is_judged_as_one(rest, doctor, patient):
    add_visit(doctor, patient, pregnant="yes", pulse=80)
    result = rest.create("results/", patient=patient.uuid, **FASTING, values={"fasting": "5.3 mmol/L"})
    assert (result["pregnant"], result["ranges"]) == (True, {"fasting": "gestational"})


def test_a_result_is_corrected_and_voided(rest, patient):
    order = rest.create("orders/", patient=patient.uuid, test="ogtt")
    body = {"patient": patient.uuid, "test": "ogtt", "device": "meter"}
    refusal = rest.create("results/", 400, **body, values={"fasting": "2.2 mmol/L"})
    assert (list(codes(refusal)), refusal["alerts"][0]["code"]) == (["values.ogtt_2h"], "glucose_urgent")
    first = rest.create("results/", **body, values={"fasting": "5.0 mmol/L", "ogtt_2h": "21 mmol/L"})
    path = f"results/{first['id']}/"
    second = rest.patch(path, revision=first["revision"], reason="Slip", values={"ogtt_2h": "7.1 mmol/L"})
    assert (first["alerts"][0]["danger"], second["alerts"]) == (True, [])
    assert (second["values"]["fasting"], second["device"]) == (first["values"]["fasting"], "meter")
    rest.post(f"{path}void/", revision=second["revision"], reason="Wrong patient")
    assert rest.ids("orders/?status=open") == [order["id"]]


def test_a_result_cannot_answer_another_patients_order(rest, doctor, patient):
    order = rest.create("orders/", patient=register(doctor, "Musa Bello").uuid, test="fasting")
    refusal = rest.create("results/", 400, patient=patient.uuid, order=order["id"], sample="spoiled", **FASTING)
    assert codes(refusal) == {"order": "not_found"}


def test_a_nurse_orders_only_under_a_standing_order(nurse, facility, patient):
    rest = Rest(nurse)
    rest.create("orders/", 403, patient=patient.uuid, test="fasting")
    facility.standing_order = True
    facility.save()
    order = rest.create("orders/", patient=patient.uuid, test="fasting")
    closed = rest.post(f"orders/{order['id']}/close/", closure="declined", reason="Travelling")
    assert (closed["reason"], closed["status"], closed["closed_because"]) == (
        "standing_order",
        "declined",
        "Travelling",
    )
