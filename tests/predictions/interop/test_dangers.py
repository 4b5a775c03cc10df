"""However a dangerous value is coded, and whatever else is wrong, its sender hears of it."""

import pytest
from stdnum import verhoeff

from patients.models import Visit
from predictions.interop import codes
from tests.support.fhir import GLUCOSE, LOINC, SNOMED, ago, bundle, coded, observation, patient, quantity, texts

KETONES = "2514-8"


def shown_as(code, display):
    return {"coding": [{"system": SNOMED, "code": code, "display": display}]}


@pytest.mark.parametrize(
    ("element", "grade"),
    [
        ({"valueCodeableConcept": coded(SNOMED, "167291007")}, "3+"),
        ({"valueCodeableConcept": coded(SNOMED, "260348001")}, "2+"),
        ({"valueCodeableConcept": coded(LOINC, "LA11844-0")}, "4+"),
        ({"valueCodeableConcept": shown_as("167287002", "Urine ketones not detected (finding)")}, "negative"),
        ({"valueCodeableConcept": shown_as("167287002", "Urine ketone test = +++ (finding)")}, "3+"),
        ({"valueCodeableConcept": coded(SNOMED, "167290008"), "code": coded("urn:lab", "KET")}, "2+"),
        ({"code": coded(SNOMED, "167290008")}, "2+"),
        ({"valueCodeableConcept": shown_as("167287002", "No ketones present")}, "negative"),
        ({"valueCodeableConcept": shown_as("167290008", "Positive")}, "2+"),
        (quantity(80, "mg/dL"), "3+"),
        (quantity(0, "mg/dL"), "negative"),
    ],
)
def test_coded_ketones_are_kept_and_alert_from_two_plus(as_nurse, element, grade):
    _, answer = as_nurse.load(patient(), observation(KETONES) | element)
    assert Visit.objects.get().observations == {"ketones": grade}
    assert ("DANGER" in texts(answer)) == (grade != "negative")


@pytest.mark.parametrize(
    "value",
    [
        {"valueCodeableConcept": coded(SNOMED, "10828004")},
        {"valueString": "positive"},
        {"valueCodeableConcept": shown_as("167287002", "Positive")},
        {"valueCodeableConcept": coded(SNOMED, "260385009") | {"text": "Ketones present"}},
    ],
)
def test_ketones_with_no_grade_alert_their_sender(as_nurse, value):
    _, recent, old = as_nurse.load(patient(), observation(KETONES, **value), observation(KETONES, at=ago(99), **value))
    assert "DANGER. Urine ketones with no grade" in texts(recent) and "DANGER" not in texts(old)


def test_a_glucose_with_only_a_snomed_code_is_read(as_nurse):
    sent = observation(GLUCOSE, 30, "mmol/L") | {"code": coded(SNOMED, "434912009")}
    assert "DANGER" in texts(as_nurse.load(patient(), sent)[1])


def test_no_snomed_code_is_mistyped():
    listed = [*codes.BY_SYSTEM[SNOMED], *(code for code in codes.KETONE_GRADES if code.isdecimal())]
    assert [code for code in listed if not verhoeff.is_valid(code)] == []


@pytest.mark.parametrize(
    "fault",
    [
        {"subject": None},
        {"effectiveDateTime": None},
        {"effectiveDateTime": ago(1)[:19]},  # no zone
        {"effectiveDateTime": "yesterday"},
        {"status": None},
        {"status": "done"},
        {"identifier": "1"},
    ],
)
def test_a_refused_observation_gives_its_alert_once(as_nurse, ada, fault):
    sent = {name: each for name, each in (observation(GLUCOSE, 30, "mmol/L", ada) | fault).items() if each}
    refusals = [
        as_nurse.client.post(url, body, "application/json")
        for url, body in (("/fhir/Observation", sent), ("/fhir/", bundle(sent)))
    ]
    assert all(400 <= refusal.status_code < 500 for refusal in refusals)
    for answer in (*(refusal.json() for refusal in refusals), *as_nurse.load(sent, type="batch")):
        assert texts(answer).count("DANGER. Very high glucose: 30") == 1
    assert not Visit.objects.exists()


@pytest.mark.parametrize("why", [{"effectiveDateTime": ago(99)}, {"status": "entered-in-error"}, quantity(5, "mmol/L")])
def test_a_refused_observation_that_is_old_withdrawn_or_normal_gives_no_alert(as_nurse, why):
    sent = observation(GLUCOSE, 30, "mmol/L") | why
    del sent["subject"]
    assert "DANGER" not in texts(as_nurse.post("Observation", sent, 422))
