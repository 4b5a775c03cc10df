from datetime import date

import pytest
from django.test import Client

from clinic.accounts.models import Facility
from clinic.audit.models import Event
from patients.services import measuring
from predictions.interop.serving import answers
from predictions.models import Screening
from tests.support.fhir import (
    GLUCOSE,
    HBA1C,
    LOINC,
    TYPE_2,
    WEIGHT,
    Fhir,
    assert_valid,
    condition,
    observation,
    patient,
    pressure,
    texts,
)
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, LOW, add_visit, register, run_jobs


@pytest.fixture
def loaded(as_doctor):
    sent = [observation(WEIGHT, 70, "kg", at="2024-12-31T23:30:00Z"), observation(WEIGHT, 72, "kg", at="2024-06-01")]
    sent += [pressure(120, 80, at="2024-06-01"), observation(GLUCOSE, 5, "mmol/L"), observation(HBA1C, 5, "%")]
    return as_doctor.load(patient(), *sent, condition(TYPE_2))[0]["response"]["location"]


def test_each_search_that_the_open_metadata_lists_works(as_doctor, loaded):
    statement = assert_valid(Client().get("/fhir/metadata").json())
    assert [each["type"] for each in statement["rest"][0]["resource"]] == list(answers.KINDS)
    for resource in statement["rest"][0]["resource"]:
        for found in as_doctor.search(resource["type"]):
            assert as_doctor.get(f"{resource['type']}/{found['id']}") == found
        for parameter in resource["searchParam"]:
            nothing = {"date": "1900"}.get(parameter["type"], "unknown")
            assert as_doctor.search(f"{resource['type']}?{parameter['name']}={nothing}") == []


def test_observations_are_found_by_code_category_and_local_date(as_doctor, loaded):
    def count(**parameters):
        return as_doctor.get("Observation", subject=loaded, **parameters)["total"]

    assert [count(code=code) for code in (WEIGHT, f"{LOINC}|{WEIGHT},{HBA1C}", f"urn:x|{WEIGHT}")] == [2, 3, 0]
    assert [count(code=code) for code in (GLUCOSE, "55284-4", "8480-6")] == [1, 1, 0]
    assert count(**{"combo-code": "8480-6"}) == 1
    assert [count(category=category) for category in ("vital-signs", "laboratory")] == [3, 2]
    days = ["2024", "2024-06", "2025-01-01", "le2024-12-31", "gt2024-06-01", "lt2024-12-31T23:31:00Z"]
    assert [count(date=day) for day in days] == [2, 2, 1, 2, 3, 3]
    assert count(date=["ge2024-07", "lt2025-02"]) == as_doctor.get("Observation", date="2025-01-01")["total"] == 1
    latest = as_doctor.get("Observation", patient=loaded, code=WEIGHT, _sort="-date", _count=1)
    assert (latest["total"], latest["entry"][0]["resource"]["valueQuantity"]["value"]) == (2, 70)


def test_patients_are_found_exactly(as_nurse, nurse):
    ada = register(nurse, "Ada Ọkafọr", phone="0803 555 0100", birth_date=date(1980, 2, 1))
    register(nurse, "Ade Okafor", sex="male", phone="0701 555 0100", birth_date=date(1980, 1, 31))
    for name, value in [
        *(("name", "oka ada"), ("given", "Ada"), ("phone", "+2348035550100"), ("gender", "female")),
        *(("birthdate", "1980-02"), ("birthdate", "gt1980-01-31"), ("identifier", ada.number), ("_id", ada.uuid)),
    ]:
        assert [each["id"] for each in as_nurse.search("Patient", **{name: value})] == [str(ada.uuid)], name
    assert as_nurse.search("Patient", name="Okafer") == []


@pytest.mark.parametrize(
    "parameters",
    [
        *({"nmae": "Ada"}, {"name:exact": "Ada"}, {"identifier": ""}, {"birthdate": "1980-13"}, {"_count": "-1"}),
        *({"_page": "x"}, {"_sort": "name"}, {"gender": "\0"}, {"name": ["a"] * 21}, {"name": "a," * 100}),
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_a_search_that_cannot_be_honoured_is_refused(as_nurse, parameters):
    assert as_nurse.get("Patient", 400, **parameters)["resourceType"] == "OperationOutcome"


def test_pages_hold_each_resource_once_and_no_name_in_their_links(as_nurse, as_doctor, nurse, monkeypatch):
    monkeypatch.setattr(answers, "DEFAULT_COUNT", 2)
    monkeypatch.setattr(answers, "_MOST_SORTED", 4)
    for number in range(7):
        add_visit(nurse, register(nurse), **(LOW if number in (0, 6) else {"height": "170 cm"}))
    for count in (1, 3, 50):
        ids = [each["id"] for each in as_nurse.search("Observation", _count=count)]
        assert len(ids) == len(set(ids)) == 13
        assert [each["id"] for each in as_nurse.search("Observation", _count=count, date="ge2000")] == ids
        assert len(as_nurse.search("Observation", _count=count, code=WEIGHT)) == 2
        assert len({each["id"] for each in as_nurse.search("Patient", _count=count, name="Ada")}) == 7
    assert "narrow" in texts(as_nurse.get("Observation", 400, _summary="count"))
    page = as_nurse.client.post(
        "/fhir/Patient/_search", "name=Okafor&_count=5", "application/x-www-form-urlencoded"
    ).json()
    assert len(page["entry"]) == 5 and "okafor" not in str(page["link"]).lower()
    as_doctor.get(page["link"][1]["url"], 400)


def test_access_is_as_on_the_pages(as_nurse, as_doctor, admin, make_user, loaded):
    everything = as_doctor.search(f"{loaded}/$everything")
    paths = [f"{each['resourceType']}/{each['id']}" for each in everything]
    assert {path.split("/")[0] for path in paths} == set(answers.KINDS)
    assert as_nurse.search(f"{loaded}/$everything") == [r for r in everything if r["resourceType"] != "RiskAssessment"]
    as_nurse.get(paths[-1], 403)
    as_admin, outsider = Fhir(admin), Fhir(make_user("far", "doctor", facility=Facility.objects.create(name="Far")))
    for path in (*paths, f"{loaded}/$everything"):
        as_admin.get(path, 403)
        outsider.get(path, 404)
    for kind in answers.KINDS:
        assert (
            outsider.search(kind) == outsider.search(kind, **{"_id" if kind == "Patient" else "patient": loaded}) == []
        )
    outsider.post("Observation", observation(WEIGHT, 70, "kg", loaded), 422)
    as_admin.post("Patient", patient(), 403)
    assert Client().get("/fhir/Patient").status_code == 401


def test_everything_takes_types_and_dates(as_nurse, loaded):
    found = as_nurse.search(f"{loaded}/$everything", _type="Encounter", start="2024", end="2024-12-31", _count=1)
    assert [each["period"]["start"] for each in found] == ["2024-06-01T12:00:00+01:00"]


def test_each_patient_shown_is_audited_once(as_nurse, nurse):
    patients = [register(nurse), register(nurse)]
    for each in patients:
        add_visit(nurse, each, **LOW)
    as_nurse.get("Observation")
    read = Event.objects.filter(action="api.read", actor=nurse).values_list("patient", flat=True)
    assert sorted(read) == sorted(each.uuid for each in patients)


def risks(as_doctor, doctor, *visits, age=25):
    person = register(doctor, age=age)
    for days_ago, typed in enumerate(reversed(visits)):
        add_visit(doctor, person, days_ago=days_ago, **typed)
    return lambda: as_doctor.search("RiskAssessment", patient=person.uuid)


def shown(risk):
    [prediction] = risk["prediction"]
    return prediction["qualitativeRisk"]["coding"][0]["code"], prediction.get("probabilityDecimal")


def test_a_risk_is_a_percentage_with_its_reasons(as_doctor, doctor):
    read = risks(as_doctor, doctor, HIGH_BY_MODEL, age=60)
    [pending] = read()
    assert pending["status"] == "registered" and "prediction" not in pending
    run_jobs()
    [risk] = read()
    assert shown(risk) == ("high", pytest.approx(100 * Screening.objects.get().risk))
    assert "raises the risk" in risk["prediction"][0]["rationale"] and "confirmatory test" in risk["mitigation"]
    assert all(as_doctor.get(basis["reference"]) for basis in risk["basis"])


def test_a_rule_shows_at_once_and_never_beside_the_models_small_number(as_doctor, doctor):
    read = risks(as_doctor, doctor, LOW | {"thirst": "yes"})
    assert (read()[0]["status"], shown(read()[0])) == ("preliminary", ("high", None))
    run_jobs()
    assert Screening.objects.get().model_band == "low"
    assert shown(read()[0]) == ("high", None) and "lowers" not in str(read())


def test_a_quiet_visit_does_not_speak_over_an_open_flag(as_doctor, doctor):
    read = risks(as_doctor, doctor, HIGH_BY_RULE, LOW)
    run_jobs()
    assert shown(read()[1]) == ("high", None)
    assert "Fasting glucose 8.2 mmol/L" in read()[1]["note"][0]["text"]


def test_a_child_is_flagged_with_no_score(as_doctor, doctor):
    read = risks(as_doctor, doctor, {"glucose": "15 mmol/L"}, age=15)
    run_jobs()
    assert shown(read()[0]) == ("high", None) and "under 18" in read()[0]["note"][0]["text"]


@pytest.mark.parametrize("change", ["void", "add"])
def test_a_change_between_pages_of_a_short_list_skips_and_repeats_nothing(as_nurse, nurse, change):
    visits = [add_visit(nurse, register(nurse), **LOW) for _ in range(3)]
    first = as_nurse.get("Encounter", _count=1)
    assert first["total"] == 3
    if change == "void":
        measuring.void(by=nurse, rows=visits[-1:], reason="Wrong patient")
    else:
        add_visit(nurse, register(nurse), **LOW)
    rest = as_nurse.search(first["link"][1]["url"])
    assert [each["id"] for each in rest] == [str(visit.origin) for visit in visits[1::-1]]
