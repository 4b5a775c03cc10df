"""Every endpoint, with each role's token, from this facility and from another."""

import pytest
from django.db import transaction

from clinic.accounts.models import Facility
from clinic.api.reference import description
from clinic.audit.models import Event
from patients.services.diagnoses import diagnose
from patients.services.orders import order_test
from predictions.models import Screening
from tests.support.api import Rest, codes, with_token
from tests.support.records import LOW, add_result, add_visit, register

CLINICIANS, EVERYONE = {"nurse", "doctor"}, {"nurse", "doctor", "admin"}
READERS = {
    **dict.fromkeys(("patients", "visits", "screenings", "orders", "results", "diagnoses"), CLINICIANS),
    **dict.fromkeys(("data-sets", "training-runs"), frozenset({"admin"})),
    **dict.fromkeys(("score", "me"), EVERYONE),
    "model-versions": {"doctor", "admin"},
}


@pytest.fixture
def ids(doctor):
    patient = register(doctor)
    return {
        "patients": patient.uuid,
        "visits": add_visit(doctor, patient, **LOW).origin,
        "screenings": Screening.objects.get().uuid,
        "results": add_result(doctor, patient, value="5.0 mmol/L").origin,
        "orders": order_test(by=doctor, patient=patient, test="ogtt", due=doctor.facility.today()).uuid,
        "diagnoses": diagnose(
            by=doctor, patient=patient, kind="type_2", known_before=True, settles=[], keep_orders=True
        ).uuid,
    }


def operations(ids):
    for path, methods in description()["paths"].items():
        for method in methods:
            kind = path.split("/")[3]
            yield method, path.format(id=ids.get(kind, ids["patients"])), kind


def about_patients(ids):
    return [(method, url) for method, url, kind in operations(ids) if READERS[kind] == CLINICIANS]


def test_each_role_reaches_its_endpoints_and_no_others(ids, nurse, doctor, admin):
    for user in (nurse, doctor, admin):
        client = with_token(user)
        for method, url, kind in operations(ids):
            allowed = {"doctor"} if (method, kind) == ("post", "diagnoses") else READERS[kind]
            status = client.generic(method, url, "{}", "application/json").status_code
            assert (status == 403) == (user.username not in allowed), (user, method, url, status)


def test_another_facility_sees_and_changes_nothing(ids, doctor, make_user):
    stranger = Rest(make_user("stranger", "doctor", facility=Facility.objects.create(name="Elsewhere")))
    own, patient = Rest(doctor), {"patient": ids["patients"]}
    revisions = {kind: own.get(f"{kind}/{ids[kind]}/")["revision"] for kind in ("visits", "results")}
    new = {
        "visits": {"values": {"pulse": 70}},
        "orders": {"test": "fasting"},
        "results": {"test": "fasting", "device": "meter", "sample": "spoiled"},
        "diagnoses": {"kind": "type_1", "known_before": True, "settles": []},
    }
    for kind, body in new.items():
        assert codes(stranger.create(f"{kind}/", 400, **patient, **body)) == {"patient": "not_found"}
        own.create(f"{kind}/", **patient, **body)
    assert stranger.post("patients/search/", text="Okafor") == {"results": []}
    changes = {kind: {"revision": revision} for kind, revision in revisions.items()}
    changes |= {"patients": {"version": 1}, "orders": {"closure": "declined"}}
    for method, url in about_patients(ids):
        kind, *rest = url.split("/")[3:-1]
        if rest and rest != ["search"]:
            body = {"reason": "Test"} | changes.get(kind, {})
            stranger.send(method, url, body, 404)
            with transaction.atomic():
                own.send(method, url, body, 200)
                transaction.set_rollback(True)
        elif method == "get":
            assert stranger.ids(url) == [] != own.ids(url)


def test_each_read_is_audited_for_each_patient_shown(ids, nurse):
    rest, reads = Rest(nurse), Event.objects.filter(action="api.read", actor=nurse)
    urls = [url for method, url in about_patients(ids) if method == "get"]
    for url in urls:
        rest.get(url)
    rest.post("patients/search/", text="Okafor")
    assert list(reads.values_list("patient", flat=True)) == [ids["patients"]] * (len(urls) + 1)
    other = register(nurse, "Musa Bello")
    rest.get("patients/")
    assert (reads.filter(patient=other.uuid).count(), reads.count()) == (1, len(urls) + 3)


def test_a_wrong_address_gets_json(nurse):
    assert "ends with a slash" in Rest(nurse).post("score", 404)["errors"][0]["message"]
    assert codes(Rest(nurse).get("patients/7/", 404)) == {None: "not_found"}


def test_a_call_that_passes_by_the_browsers_middleware_is_still_uncached_and_for_our_host(nurse):
    client = with_token(nurse)
    answer = client.get("/api/v1/me/")
    assert (answer["Cache-Control"], answer["X-Content-Type-Options"]) == ("no-store", "nosniff")
    assert client.get("/api/v1/me/", headers={"Host": "other.example"}).status_code == 400
    assert client.get("/api/v1/tokens/").status_code == 302  # a token opens no page
