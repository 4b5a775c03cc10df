"""One person, with every role, uses all of a real installation, with a planted name and phone wherever they fit."""

import json
import re
import time
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit
from uuid import uuid4

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from django.urls import Resolver404, resolve, reverse
from jwt.algorithms import ECAlgorithm

from tests.mlops.tables import as_csv, screened
from tests.routes import all_routes
from tests.support import fhir
from tests.support.authenticator import code_for
from tests.support.forms import Visitor
from tests.support.people import PASSWORD

NAME, PHONE = "Quillfeather", "7705550199"
NEW_PASSWORD = "words of their own choice"
RECOVERY_CODE = re.compile(r">([a-z2-9]{5}-[a-z2-9]{5})<")
STAFF = "Doctor Unhidden"  # stored in clear, so the search must find it
NOTE = f"{NAME}'s sister answers on 0{PHONE}"
FREE_TEXT = ("note", "reason", "q", "village", "second_contact", "folder_number")
STARTS = ("", "recall/", "dashboard/", "profile/", "users/", "models/", "lab/", "metrics")


def set_up(installation, person):
    key = installation.run("recovery-key").stdout.strip()
    passwords = {"password": PASSWORD, "password_again": PASSWORD}
    admin = {"full_name": STAFF, "username": "all", "roles": ["nurse", "doctor"]}
    person.submit("/setup/", name="Hill Post", time_zone="UTC", **admin, **passwords)
    stranger = Visitor(installation.url)
    for mistake in (PASSWORD, NAME):
        stranger.send(stranger.open("/sign-in/").forms[0], username=mistake, password=NAME)
    person.submit("/facilities/new/", name="District Hospital")
    person.submit("/users/new/", full_name="Elsewhere", username="elsewhere", roles="doctor", facility=2, **passwords)
    return key


def use_the_pages(person):
    """Returns the charts."""
    charts = []
    for given, age in (("Ada", 50), ("Bola", 30), ("Chidi", 70)):
        details = {"name": f"{given} {NAME}", "sex": "female", "age": age, "phone": f"0{PHONE}", "village": NAME}
        page = person.submit("/patients/new/", **details, consent_to_call="yes")
        charts.append(page.url.removesuffix("vitals/"))
        person.submit(page.url, systolic=220, diastolic=120, weight=80, height=160, note=NOTE)
    person.submit(f"{charts[0]}edit/", second_contact=NOTE)
    person.submit(f"{charts[0]}order/", test="fasting")
    person.submit(f"{charts[0]}result/hba1c/", hba1c="7.5", device="laboratory", caveats="none", note=NOTE)
    person.submit(f"{charts[1]}diagnose/", kind="type_2", note=NOTE)
    person.submit(
        f"{charts[1]}share/", reason=NOTE, colleague=person.open(f"{charts[1]}share/").forms[0].offered["colleague"][-1]
    )
    person.submit("/outreach/", name=f"Dayo {NAME}", sex="male", age=41, phone=PHONE, weight=70, height=170)
    person.submit(f"{charts[0]}merge/{charts[1].split('/')[-2]}/", decision="merge")
    for text in (NAME, PHONE):
        assert NAME in person.send(person.open("/patients/").forms[0], q=text).text
    person.send(person.open("/audit/").forms[0], patient=NAME)
    return charts


def register_file(people, padding=0):
    rows = [f"{given} {NAME},F,{40 + n},0{PHONE},70,165" for n, given in enumerate(("Efe", "Femi", "Gozie")[:people])]
    refused = f"Halima {NAME},{NAME},{PHONE},,{NAME},"
    return "\n".join(
        ["Name,Sex,Age,Phone,Weight (kg),Height (cm)", *rows, refused, (" " * 999 + "\n") * (padding // 1000)]
    ).encode()


def use_files(person, padding=0):
    run = person.submit("/imports/", {"file": (f"{NAME}.csv", register_file(2, padding))}).url
    run = person.send(person.open(run).form_with("results")).url
    person.send(person.wait(run, "/commit/").form_with("/commit/"))
    person.wait(run, "/undo/")
    for format in ("csv", "xlsx"):
        exported = person.send(person.open("/export/").forms[0], format=format).response
        assert "attachment" in exported.headers["Content-Disposition"]

    table = screened(300).assign(name=[f"{NAME} {n}" for n in range(300)], phone=[f"0{PHONE}"] * 300)
    # The file's own name is no secret: the model is named after it.
    data_set = person.submit(person.submit("/lab/upload/", {"file": ("camp.csv", as_csv(table))}).url).url
    person.wait(data_set, "Train a model")
    training = person.submit(data_set).url
    person.send(person.wait(training, "/candidate/").form_with("/candidate/"))


def use_the_interfaces(person):
    page = person.send(person.open("/api/v1/tokens/").form_with("days"), name="Laboratory")
    headers = {"Authorization": f"Bearer {re.search(r'dia_[A-Za-z0-9_-]{40,}', page.text)[0]}"}

    def call(method, url, body=None, accepted=True, **options):
        response = person.request(
            method, url, json=body, headers=headers | options.pop("headers", {}), **options
        ).response
        assert response.ok == accepted, response.text
        return response.json()

    details = {"name": f"Ife {NAME}", "sex": "female", "age": 52, "phone": PHONE}
    made = call("post", "/api/v1/patients/", details, headers={"Idempotency-Key": NAME})["id"]
    call("patch", f"/api/v1/patients/{made}/", {"version": 1, "village": NAME, "reason": NOTE})
    call("post", "/api/v1/visits/", {"patient": made, "values": {"weight": "84 kg"}, "note": NOTE})
    call("post", "/api/v1/visits/", {"patient": made, "values": {"weight": NAME, NAME: PHONE}}, accepted=False)
    result = {"patient": made, "test": "fasting", "device": "laboratory", "values": {"fasting": "7.2 mmol/L"}}
    call("post", "/api/v1/results/", result | {"note": NOTE})
    diagnosis = call("post", "/api/v1/diagnoses/", {"patient": made, "kind": "type_2", "settles": [], "note": NOTE})
    call("post", f"/api/v1/diagnoses/{diagnosis['id']}/withdraw/", {"reason": NOTE})
    for kind in ("patients", "visits", "screenings", "orders", "results", "diagnoses", "data-sets", "training-runs"):
        call("get", f"/api/v1/{kind}/")
    call("post", "/api/v1/patients/search/", {"text": NAME})
    sent = fhir.patient(PHONE, "Jumoke", NAME, telecom=[{"system": "phone", "value": PHONE}], id=NAME)
    weight = fhir.observation(fhir.WEIGHT, 70, "kg", note=[{"text": NOTE}], identifier=[{"value": NAME}])
    call("post", "/fhir/", fhir.bundle(sent, weight, fhir.condition(fhir.HYPERTENSION, note=[{"text": NOTE}])))
    call("post", "/fhir/Patient", sent | {"birthDate": NAME}, accepted=False)
    assert call("get", f"/fhir/Patient?name={NAME}&_count=1")["entry"]
    call("get", f"/fhir/Patient/{made}/$everything")

    key, service = ec.generate_private_key(ec.SECP384R1()), f"{person.base}/cds-services/diabetes-risk"
    public = json.dumps({"keys": [ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "only"}]})
    person.submit(
        reverse("interop:add-client"), name="Records", issuer="https://records.example/", keys=public, facility=1
    )
    claims = {"iss": "https://records.example/", "aud": service, "jti": "1", "iat": int(time.time())}
    signed = jwt.encode(claims | {"exp": claims["iat"] + 240}, jwt.Key.load(key, "ES384"), "ES384", {"kid": "only"})
    none = {"resourceType": "Bundle", "type": "searchset"}
    prefetch = {"patient": sent, "observations": none, "conditions": none, "tests": none}
    hook = {"hook": "patient-view", "hookInstance": made, "context": {"userId": "Practitioner/1", "patientId": NAME}}
    call("post", service, hook | {"prefetch": prefetch}, headers={"Authorization": f"Bearer {signed}"})


def use_every_link_and_form(person):
    """Two pages of each kind. On those about patients, each form is sent with a name in every box for free text."""
    waiting = [link for page in person.pages for link in page.links] + [f"{person.base}/{path}" for path in STARTS]
    seen, kinds, forms = set(), Counter(), {}
    while waiting:
        url = waiting.pop().partition("#")[0]
        kind = route_of(url) if url.startswith(person.base) and url not in seen else None
        seen.add(url)
        if kind and kinds[kind] < 2:
            kinds[kind] += 1
            page = person.open(url)
            waiting += page.links
            forms |= {(kind, route_of(form.action)): form for form in page.forms if form.values.keys() & FREE_TEXT}
    for (kind, _), form in forms.items():
        if kind.startswith(("patients:", "predictions:", "sharing:")):
            first_choices = {name: choices[0] for name, choices in form.offered.items() if name not in form.values}
            person.send(form, **first_choices | dict.fromkeys(form.values.keys() & FREE_TEXT, NOTE))
    assert len(kinds) > 60


def use_accounts(person, chart):
    """A colleague signs in, with mistakes, and opens that chart in an emergency. Returns the secrets shown."""
    edit = [link for link in person.open("/users/").links if route_of(link) == "accounts:edit-user"][-1]
    colleague = f"{edit}password/"
    elsewhere, own = Visitor(person.base), {"password": NEW_PASSWORD, "password_again": NEW_PASSWORD}
    elsewhere.pages = person.pages
    person.submit(colleague, password=f"{PASSWORD} again", password_again=f"{PASSWORD} again")
    elsewhere.submit("/sign-in/", username="elsewhere", password=f"{PASSWORD} again")
    elsewhere.submit("/password/", current=f"{PASSWORD} again", **own)

    elsewhere.submit("/patients/emergency/", number=number_on(person.open(chart)), reason=NOTE)
    person.open("/emergencies/")

    secret, codes = turn_on_authenticator(elsewhere, NEW_PASSWORD)
    renewed = elsewhere.send(elsewhere.open("/profile/recovery-codes/").form_with("current"), current=NEW_PASSWORD)
    codes += RECOVERY_CODE.findall(renewed.text)
    post(elsewhere, "/activity/", lock="")
    carried = post(elsewhere, "/patients/new/", name=f"Locked {NAME}", phone=PHONE).form_with("unlock_password")
    elsewhere.send(
        elsewhere.send(carried, unlock_password=NAME).form_with("unlock_password"), unlock_password=NEW_PASSWORD
    )
    post(elsewhere, "/sign-out/")
    asked = elsewhere.submit("/sign-in/", username="elsewhere", password=NEW_PASSWORD)
    elsewhere.send(elsewhere.send(asked.form_with("code"), code=NAME).form_with("code"), code=codes[-1])
    elsewhere.submit("/profile/authenticator/remove/", current=NEW_PASSWORD)
    for page in ("authenticator", "unlock"):
        post(person, colleague.replace("password", page))
    return [secret, *codes]


def turn_on_authenticator(person, password):
    form = person.open("/profile/authenticator/").form_with("secret")
    [secret] = form.values["secret"]
    codes = RECOVERY_CODE.findall(person.send(form, code=code_for(secret), current=password).text)
    assert len(codes) == 10
    return secret, codes


def post(person, url, **typed):
    token = next(value for name, value in person.session.cookies.items() if "csrf" in name)
    return person.request("post", url, data=typed | {"csrfmiddlewaretoken": token})


def use_the_rest(person):
    """Opens and posts to every page that is left, whatever that undoes, with ids from the links that were seen."""
    seen = [url for page in person.pages for url in (*page.links, *(form.action for form in page.forms))]
    ids = {name: value for url in seen if route_of(url) for name, value in resolve(urlsplit(url).path).kwargs.items()}
    used = {route_of(step.url) for page in person.pages for step in (*page.response.history, page.response)}
    for name, arguments in all_routes():
        if name not in used and not (name.startswith("api:") and "id" in arguments):
            url = reverse(name, kwargs={argument: ids.get(argument) or uuid4() for argument in arguments})
            person.open(url)
            assert "/sign-in/" not in post(person, url, q=NOTE, patient=NAME).url, name


def erase(person, chart):
    person.submit("/erasure/", number=number_on(person.open(chart)), name=f"Chidi {NAME}", is_sure="on")


def number_on(chart):
    return re.search(r"\d{3}-\d{3}-\d{3}", chart.text)[0]


def route_of(url):
    with suppress(Resolver404):
        return resolve(urlsplit(url).path).view_name
    return None
