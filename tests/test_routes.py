"""Every route, as every role, and as the staff of another facility."""

import io
import pkgutil
import re
import zipfile
from copy import deepcopy
from importlib import import_module
from itertools import product

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import resolve, reverse

from clinic.accounts.models import Facility
from clinic.audit.models import Event
from patients.models import Patient
from tests import routes
from tests.routes import all_routes
from tests.support.api import with_token
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, add_visit, register, run_jobs

TABLES = [import_module(f"tests.routes.{module.name}") for module in pkgutil.iter_modules(routes.__path__)]
UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")


def urls_of(table, values):
    for name, arguments in all_routes():
        if name in table.ROUTES:
            own = {argument: values[argument] for argument in arguments}
            yield name, reverse(name, kwargs=own), own


def arguments_of(table, nurse, doctor, admin):
    staff = {"nurse": nurse, "doctor": doctor, "admin": admin}
    return table.arguments(staff) if hasattr(table, "arguments") else {}


def test_every_route_says_who_may_open_it():
    assert {name for name, _ in all_routes()} == {name for table in TABLES for name in table.ROUTES}


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__)
def test_each_role_reaches_its_routes_and_no_others(table, nurse, doctor, admin):
    values = arguments_of(table, nurse, doctor, admin)
    for role, user in {"anonymous": None, "nurse": nurse, "doctor": doctor, "admin": admin}.items():
        client = signed_in(user) if user else Client()
        for name, url, _ in urls_of(table, values):
            for method in ("get", "post"):
                response, _, _ = attempt(client, method, url)
                sent_to_sign_in = response.get("Location", "").startswith("/sign-in/?next=")
                was_refused = response.status_code in (401, 403) or sent_to_sign_in
                case = f"{role} {method} {name}: {response.status_code}"
                assert was_refused == (role not in table.ROUTES[name]), case
                assert response.status_code != 404 and response.status_code < 500, case


@pytest.fixture
def sought(nurse):
    """A likely duplicate, flagged, in danger and overdue: on every list."""
    for _ in range(2):
        patient = register(nurse, name="Zainab Quillfeather", phone="0803 555 0199", consent_to_call=True)
        add_visit(nurse, patient, days_ago=20, **HIGH_BY_RULE, systolic=220, diastolic=120)
    run_jobs()
    return patient


@pytest.fixture
def outsider(make_user):
    return make_user("outsider", "nurse", "doctor", facility=Facility.objects.create(name="Elsewhere"))


class Inspection:
    """Sends each request as the patients' own doctor, as a doctor of another facility, and as an admin."""

    def __init__(self, doctor, outsider, admin):
        self.clients = {"doctor": doctor, "outsider": outsider, "admin": admin}
        for role, user in self.clients.items():
            self.clients[role] = with_token(user)
            self.clients[role].force_login(user)
        patients = Patient.objects.filter(facility=doctor.facility)
        self.names = {"Quillfeather", "555 0199", "5550199", *(patient.name for patient in patients)}
        self.identity = self.names | {text for patient in patients for text in (patient.number, patient.shown_number)}
        self.records = patients_rows()

    def check(self, method, url, data=None, is_of_a_patient=False):
        """Returns what the doctor was shown, and nothing for a refusal."""
        asked = f"{url} {data}"  # which an answer may repeat
        for role, client in self.clients.items():
            response, text, events = attempt(client, method, url, data)
            case = f"{role} {method} {asked}: {response.status_code}"
            assert response.status_code < 500 and "no-store" in response["Cache-Control"], case
            hidden = self.identity | (self.records if role == "outsider" else set())
            shown = {secret for secret in hidden if secret in text and secret not in asked}
            if role == "doctor":
                assert events or not shown & self.names, f"not audited: {case}"
                is_malformed = response.status_code == 400
                for_the_doctor = text if response.status_code == 200 else ""
            else:
                assert not shown, case
            if role == "outsider":
                assert not [event for event in events if event.patient], case
                assert response.status_code in (403, 404, 405) or is_malformed or not is_of_a_patient, case
        return for_the_doctor


def searches(patient):
    return [{}, {"q": "Zainab"}, {"name": "Zainab"}, {"identifier": patient.number}, {"patient": str(patient.uuid)}]


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__)
def test_no_page_list_or_export_shows_a_patient_to_another_facility_or_an_admin(
    table, nurse, doctor, admin, outsider, sought
):
    values = arguments_of(table, nurse, doctor, admin)
    inspection = Inspection(doctor, outsider, admin)
    for name, url, arguments in urls_of(table, values):
        is_of_a_patient = bool(inspection.records & set(map(str, arguments.values())))
        is_a_list = not arguments and table.ROUTES[name] == routes.CLINICIANS
        forms = [*searches(sought)[:2], {"contents": "everything", "format": "csv"}] if is_a_list else [{}]
        for method, data in product(("get", "post"), forms):
            inspection.check(method, url, data, is_of_a_patient)


def test_nor_does_the_rest_interface(nurse, doctor, admin, outsider, sought):
    arguments_of(routes.patients, nurse, doctor, admin)
    inspection = Inspection(doctor, outsider, admin)
    endpoints = [(name, arguments) for name, arguments in all_routes() if name.startswith("api:")]
    ids = set()
    for name in (name for name, arguments in endpoints if not arguments and name != "api:schema"):
        inspection.check("post", reverse(name), {"text": "Zainab"})
        for query in searches(sought)[::4]:
            listed = UUID.findall(inspection.check("get", reverse(name), query))
            ids |= set([found for found in listed if found in inspection.records][:1])
    opened, doctors = set(), inspection.clients["doctor"]
    for (name, arguments), uuid in product(endpoints, sorted(ids)):
        url = reverse(name, kwargs={"id": uuid}) if arguments == ("id",) else None
        if not url or name in opened:
            continue
        status = attempt(doctors, "get", url)[0].status_code
        if status == 200 or (status == 405 and attempt(doctors, "post", url, {"reason": "x"})[0].status_code != 404):
            opened.add(name)
            for method, body in {
                "get": {},
                "post": {"reason": "Mistaken"},
                "patch": {"version": 1},
                "delete": {},
            }.items():
                inspection.check(method, url, body, is_of_a_patient=True)
    assert {f"api:{kind}-detail" for kind in ("patients", "visits", "screenings", "orders", "results")} <= opened


def test_nor_does_fhir(nurse, doctor, admin, outsider, sought):
    arguments_of(routes.patients, nurse, doctor, admin)
    inspection = Inspection(doctor, outsider, admin)
    for kind in Client().get("/fhir/metadata").json()["rest"][0]["resource"]:
        url, known = f"/fhir/{kind['type']}", {parameter["name"] for parameter in kind.get("searchParam", ())}
        found = ""
        for query in (query for query in searches(sought) if query.keys() <= known):
            found += inspection.check("get", url, query) + inspection.check("post", f"{url}/_search", query)
        for path in re.findall(rf'{url}/[\w.-]+(?=")', found)[:1]:
            assert inspection.check("get", path, is_of_a_patient=True)
    assert "Quillfeather" in inspection.check("get", f"/fhir/Patient/{sought.uuid}/$everything", is_of_a_patient=True)


def patients_rows():
    """What a URL can name of any patient's record, in whichever table."""
    found = set()
    for model in apps.get_models():
        if model is Patient or any(field.related_model is Patient for field in model._meta.fields):
            for column in {"uuid", "origin"} & {field.name for field in model._meta.fields}:
                found |= set(map(str, model._base_manager.values_list(column, flat=True)))
    return found


def is_api(url):
    return getattr(resolve(url).func, "csrf_exempt", False)


def attempt(client, method, url, data=None):
    """The response, all its text, and the audit events that it wrote. Nothing is kept, not even a sign-out."""
    cookies, newest = deepcopy(client.cookies), Event.objects.order_by("pk").last()
    as_json = method != "get" and is_api(url) and "_search" not in url
    with transaction.atomic():
        response = getattr(client, method)(url, data or {}, **({"content_type": "application/json"} if as_json else {}))
        body = response.getvalue()
        events = list(Event.objects.filter(pk__gt=newest.pk))
        transaction.set_rollback(True)
    client.cookies = cookies
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as workbook:
            body = b"".join(map(workbook.read, workbook.namelist()))
    return response, body.decode(errors="replace") + str(response.headers), events
