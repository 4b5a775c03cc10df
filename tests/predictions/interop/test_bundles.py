import json
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patients.models import Diagnosis, LabResult, Patient, Reading, Visit
from predictions.interop.loading.entries import MOST_ENTRIES, MOST_READS
from predictions.interop.serving.views import Bundles
from predictions.models import WorkItem
from tests.support.fhir import (
    ADA,
    FASTING,
    GLUCOSE,
    HBA1C,
    HEIGHT,
    TYPE_2,
    WEIGHT,
    Fhir,
    ago,
    bundle,
    condition,
    observation,
    patient,
    places,
    pressure,
    statuses,
    texts,
    with_element,
)
from tests.support.records import run_jobs


def counts():
    return [model.objects.count() for model in (Patient, Visit, Reading, LabResult, Diagnosis)]


def test_a_transaction_makes_one_scored_visit_and_resolves_forward_references(as_doctor):
    sent = [observation(HEIGHT, 160, "cm"), observation(WEIGHT, 90, "kg"), pressure(130, 80), patient()]
    entries = as_doctor.load(*sent)
    assert statuses(entries) == [201] * 4
    found = [as_doctor.get(entry["response"]["location"]) for entry in entries]
    assert [each["resourceType"] for each in found] == ["Observation"] * 3 + ["Patient"]
    assert found[1]["valueQuantity"]["value"] == 90
    assert Visit.objects.get().observations.keys() == {"height", "weight", "systolic", "diastolic"}
    run_jobs()
    [risk] = as_doctor.search("RiskAssessment", patient=found[3]["id"])
    assert risk["status"] == "final" and risk["prediction"][0]["probabilityDecimal"] > 0


def test_what_is_not_kept_and_impossible_values_are_skipped_with_a_warning(as_nurse):
    skipped = [{"resourceType": "Claim"}, observation("718-7", 13, "g/dL"), observation(HEIGHT, 1.7, "cm")]
    skipped += [
        pressure(80, 120),
        observation(WEIGHT),
        condition("195662009"),
        observation(WEIGHT, 3, "kg", at="1950-01-01"),
    ]
    entries = as_nurse.load(patient(), observation(WEIGHT, 70, "kg"), *skipped)
    assert statuses(entries) == [201, 201] + [200] * len(skipped)
    for entry in entries[2:]:
        assert entry["response"]["outcome"]["issue"][0]["severity"] == "warning"
        assert "location" not in entry["response"]
    assert "Did you mean 1.70 m?" in texts(entries[4])
    assert list(Visit.objects.get().observations) == ["weight"]


BROKEN = {
    "subject": (observation(WEIGHT, 70, "kg", subject="Patient/nobody"), 422),
    "unit": (observation(GLUCOSE, 1.2, "g/L"), 422),
    "status": (observation(WEIGHT, 70, "kg", status="nonsense"), 422),
    "structure": (observation(WEIGHT, 70, "kg", valueQuantiy={}), 400),
    "future": (observation(WEIGHT, 70, "kg", at=ago(-3)), 422),
    "no day": (observation(WEIGHT, 70, "kg", at="2020"), 422),
    "modifier": (observation(WEIGHT, 70, "kg", modifierExtension=[{"url": "urn:x", "valueBoolean": True}]), 422),
    "patient": (patient("2", birthDate="2999-01-01"), 422),
    "delete": ({"request": {"method": "DELETE", "url": "Observation/1"}}, 405),
    "read": ({"request": {"method": "GET", "url": "Observation/1"}}, 404),
    "risk": ({"request": {"method": "GET", "url": "RiskAssessment"}}, 403),
    "url": ({"resource": patient("2"), "request": {"method": "POST", "url": "Observation"}}, 400),
}


@pytest.mark.parametrize(("broken", "status"), BROKEN.values(), ids=BROKEN)
def test_any_other_error_undoes_a_transaction_but_only_its_own_entry_of_a_batch(as_nurse, broken, status):
    sent = [patient(), observation(GLUCOSE, 25, "mg/dL"), broken]
    refusal = as_nurse.post("", bundle(*sent), status)
    assert refusal["issue"][0]["expression"][0].startswith("Bundle.entry[2]")
    assert "DANGER. Very low glucose: 25 mg/dL" in texts(refusal)
    assert counts() == [0] * 5
    assert statuses(as_nurse.load(*sent, type="batch")) == [201, 201, status]
    assert counts()[:2] == [1, 1]


def test_a_subject_that_names_two_entries_is_given_to_neither(as_nurse):
    twin = {"fullUrl": ADA, "resource": patient("2", given="Bola"), "request": {"method": "POST", "url": "Patient"}}
    assert statuses(as_nurse.load(patient(), twin, observation(WEIGHT, 70, "kg"), type="batch")) == [201, 400, 400]


def test_a_bundle_may_put_refer_by_search_and_read(as_nurse):
    put = {"resource": patient(id="7"), "request": {"method": "PUT", "url": "Patient/7"}}
    by_identifier = observation(WEIGHT, 70, "kg")
    by_identifier["subject"] = {"identifier": patient()["identifier"][0]}
    entries = as_nurse.load(
        {"request": {"method": "GET", "url": "Observation?patient.identifier=1001"}},
        put | {"fullUrl": "https://hospital.example/fhir/Patient/7"},
        observation(HEIGHT, 160, "cm", subject="Patient/7"),
        observation(GLUCOSE, 90, "mg/dL", subject="Patient?identifier=https://hospital.example/mrn|1001"),
        by_identifier,
    )
    assert statuses(entries) == [200, 201, 201, 201, 201]
    assert entries[0]["resource"]["total"] == 3


def test_everything_loads_back_as_nothing_new_and_elsewhere_as_the_same(as_doctor, make_user, facility):
    sent = [observation(FASTING, 7.0, "mmol/L"), observation(HBA1C, 48, "mmol/mol"), observation("thirst", True)]
    sent += [pressure(150, 95), observation(WEIGHT, 154, "[lb_av]"), condition(TYPE_2, onset=ago(0)[:10])]
    reference = as_doctor.load(patient(), *sent)[0]["response"]["location"]
    everything, before = as_doctor.search(f"{reference}/$everything"), counts()
    assert 201 not in statuses(as_doctor.load(*everything))
    assert counts() == before
    elsewhere = Fhir(make_user("other", "doctor", facility=type(facility).objects.create(name="Other")))
    elsewhere.load(*everything)
    assert counts() == [2 * count for count in before]
    first, second = Visit.objects.order_by("pk")
    assert first.observations == second.observations


def history(number, days):
    subject = f"Patient/p{number}"
    yield patient(str(number), family=f"Eze{'abcdefghijklmnopqrst'[number] * 6}", id=f"p{number}")
    for day in days:
        yield observation(WEIGHT, 70, "kg", subject, ago(day))
        yield observation(HBA1C, 5.2, "%", subject, ago(day))


def test_the_queries_do_not_grow_with_the_entries(as_nurse):
    def queries(numbers, days):
        with CaptureQueriesContext(connection) as run:
            as_nurse.load(*(each for number in numbers for each in history(number, days)))
        # The core keeps one count for each month, and SQLite takes only so many rows in a statement.
        tables = (query["sql"] for query in run if "monthlycount" not in query["sql"])
        return sum(not sql.startswith("INSERT") for sql in tables)

    as_nurse.get("Patient")
    assert queries(range(1, 9), range(1, 11)) <= queries([0], [1]) + 2


def test_input_past_a_limit_is_refused_before_any_work(as_nurse, django_assert_max_num_queries):
    as_nurse.get("Patient")
    read = {"request": {"method": "GET", "url": "Patient"}}
    with django_assert_max_num_queries(4):
        assert "5,000" in texts(as_nurse.post("", bundle(*[{"resourceType": "Claim"}] * (MOST_ENTRIES + 1)), 413))
        assert "GET" in texts(as_nurse.post("", bundle(*map(dict, [read] * (MOST_READS + 1))), 413))
        assert "bytes" in texts(as_nurse.post("", "x" * Bundles.most_bytes, 413))
        assert "bytes" in texts(as_nurse.post("Patient", "x" * 1_000_000, 413))
    large = {"resourceType": "Binary", "data": "x" * (Bundles.most_bytes - 1000)}
    assert statuses(as_nurse.load(large)) == [200]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff\xfe\x00", b'{"resourceType": "Bundle", "type": "searchset"}']
)
def test_a_body_that_is_no_bundle_is_refused(as_nurse, body):
    answer = as_nurse.client.post("/fhir", body, "application/fhir+json")
    assert (answer.status_code, json.loads(answer.content)["resourceType"]) == (400, "OperationOutcome")


SAMPLE = bundle(
    patient(telecom=[{"system": "phone", "value": "0803 555 0100"}], deceasedDateTime="2024-01-01", id="a"),
    observation(FASTING, 7, "mmol/L", at="2023-01-05", identifier=[{"value": "1"}], encounter={"reference": "e"}),
    pressure(150, 95, at="2023-01-05T10:00:00Z"),
    condition(TYPE_2, abatementDateTime="2022"),
)
ODD = [None, True, 0, -1, 1e300, 10**30, "", " ", "\0", "\ud800", "0001", "0001-01-01T00:00:00+14:00", "9999-12-31"]
ODD += ["Patient?", "Patient?name=%00", "x" * 5000, [], [None], [[]], {}, {"x": 1}]


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(path=st.sampled_from(list(places(SAMPLE))[1:]), odd=st.sampled_from(ODD))
def test_a_malformed_element_never_crashes_the_server(as_doctor, settings, path, odd):
    settings.API_REQUESTS_A_MINUTE = 10**9
    sent = with_element(SAMPLE, path, odd)
    assert as_doctor.client.post("/fhir/", json.dumps(sent), "application/fhir+json").status_code < 500


@pytest.mark.parametrize("role", ["nurse", "doctor"])
def test_the_synthea_bundles_load_whole_and_only_once(public_data, make_user, findings, role):
    client = Fhir(make_user(role, role))
    bundles = [json.loads(path.read_bytes()) for path in sorted((public_data / "fhir/synthea").glob("*.json"))]
    outcomes = Counter()
    for sent in bundles:
        for entry, answer in zip(sent["entry"], client.post("", sent)["entry"], strict=True):
            assert "location" in answer["response"] or texts(answer).startswith("Skipped.")
            outcomes[entry["resource"]["resourceType"], "location" in answer["response"]] += 1
    assert (outcomes["Patient", True], outcomes["Observation", True], outcomes["Claim", True]) == (5, 226, 0)
    run_jobs()
    before = counts()
    for sent in bundles:
        assert set(statuses(client.post("", sent)["entry"])) == {200}
    assert counts() == before
    assert not WorkItem.objects.filter(lane=WorkItem.Lane.DOCTOR).exists()
    diabetic = [each for each in Patient.objects.all() if each.name in ("Louis Maggio", "Morris Lockman")]
    assert not WorkItem.objects.filter(patient__in=diabetic, kind__in=["flag", "result", "rescreen"]).exists()
    assert Diagnosis.objects.filter(kind="type_2").count() == (2 if role == "doctor" else 0)
    for each in Patient.objects.all():
        assert len(client.search(f"Patient/{each.uuid}/$everything")) > 20
    assert findings() == []


def test_the_examples_of_hl7_load(public_data, as_nurse):
    examples = {path.stem: json.loads(path.read_bytes()) for path in (public_data / "fhir/r4-examples").glob("*.json")}
    sent = [examples[name] for name in sorted(examples) if name.startswith(("Patient", "Observation", "Condition"))]
    as_nurse.load(*sent)
    shown = {
        key: f"{value.value.normalize():f} {value.unit}"
        for visit in Visit.objects.all()
        for key, value in visit.observations.items()
        if key != "stroke"
    }
    assert shown == {
        "weight": "185 lb",
        "height": "66.9 in",
        "bmi": "16.2 kg/m²",
        "pulse": "44 /min",
        "systolic": "107 mmHg",
        "diastolic": "60 mmHg",
        "glucose": "6.3 mmol/L",
    }
    assert "GET, POST or PUT" in texts(as_nurse.post("", examples["Bundle-bundle-transaction"], 405))
