"""Every list of REST and FHIR, with each filter."""

import random
from types import SimpleNamespace

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.api_requests import READS
from clinic.api import planning
from patients.models import Patient, Visit
from patients.services.diagnoses import diagnose
from patients.services.orders import order_test
from patients.services.visits import record_visits, site_named
from tests.support.api import with_token
from tests.support.records import HIGH_BY_RULE, add_result, register, run_jobs, visit_entry


def add_patients(doctor, count):
    site = site_named(doctor.facility, "Market")
    for _ in range(count):
        patient = register(doctor, phone="0803 555 0101")
        entries = [visit_entry(patient, days_ago=days, **HIGH_BY_RULE) for days in (0, 400)]
        entries[0].site = site
        record_visits(by=doctor, entries=entries)
        add_result(doctor, patient, value="6.0 mmol/L")
        order_test(by=doctor, patient=patient, test="ogtt", due=doctor.facility.today())
        diagnose(by=doctor, patient=patient, kind="prediabetes", settles=[], note="Test", keep_orders=True)
    run_jobs()


def ask_everything(client):
    """For each list, its number of queries and the ids on its first page."""
    patient = Patient.objects.earliest("pk")
    details = {name: getattr(patient, name) for name in ("uuid", "number", "name", "phone", "birth_date")}
    sample = SimpleNamespace(**details, visit=Visit.objects.earliest("pk").origin)
    queries, ids = {}, {}
    for name, request in READS.items():
        method, path, body = request(sample, random.Random(0))
        with CaptureQueriesContext(connection) as made:
            answer = client.get(path) if method == "GET" else client.post(path, body, "application/json")
        # SQLite takes only so many audit events in a statement.
        queries[name] = sum(query["sql"].startswith("SELECT") for query in made.captured_queries)
        page = answer.json()
        ids[name] = [row["id"] for row in page.get("results") or (each["resource"] for each in page.get("entry", ()))]
    return queries, ids


def test_a_list_takes_no_more_queries_for_30_patients_than_for_3(doctor, monkeypatch):
    client = with_token(doctor)
    add_patients(doctor, 3)
    client.post("/api/v1/score/", {"age": 50}, "application/json")
    few, _ids = ask_everything(client)
    add_patients(doctor, 27)
    many, ids = ask_everything(client)
    assert {name: (few[name], count) for name, count in many.items() if count > min(few[name], 24)} == {}
    assert len(ids["REST: open orders"]) == len(ids["FHIR: Conditions"]) == len(ids["FHIR: Patients"]) == 30

    monkeypatch.setattr(planning, "FEW", 1)  # as in a large clinic
    assert ask_everything(client)[1] == ids
