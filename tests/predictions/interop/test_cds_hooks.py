import json
import socket
import time
import uuid
from datetime import timedelta

import jwt
import pytest
import time_machine
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from jwt.algorithms import ECAlgorithm, RSAAlgorithm

from clinic.audit.models import Event
from patients.models import Patient
from predictions.interop.cds import clients, prefetch, views
from predictions.interop.models import CdsClient, UsedToken
from predictions.models import Screening
from predictions.risk_view import shown_percent
from tests.support import fhir
from tests.support.fhir import FASTING, GLUCOSE, HBA1C, HEIGHT, WAIST, WEIGHT, ago, condition, observation, pressure
from tests.support.people import signed_in
from tests.support.records import run_jobs

ISSUER, SERVICE = "https://records.example.org/", "/cds-services/diabetes-risk"
EC_KEY, RSA_KEY = ec.generate_private_key(ec.SECP384R1()), rsa.generate_private_key(65537, 2048)
EC_JWK = ECAlgorithm.to_jwk(EC_KEY.public_key(), as_dict=True) | {"kid": "ec"}
RSA_JWK = RSAAlgorithm.to_jwk(RSA_KEY.public_key(), as_dict=True) | {"kid": "rsa", "alg": "RS384"}

LEAN = [observation(HEIGHT, 170, "cm"), observation(WEIGHT, 60, "kg"), observation(WAIST, 74, "cm")]
QUIET = [*LEAN, observation(FASTING, 4.6, "mmol/L")]
HEAVY = [observation(HEIGHT, 160, "cm"), observation(WEIGHT, 115, "kg"), observation(WAIST, 135, "cm")]


@pytest.fixture
def registered(admin):
    client = CdsClient(name="Records", issuer=ISSUER, facility=admin.facility, keys={"keys": [EC_JWK, RSA_JWK]})
    clients.save_client(by=admin, client=client)
    return client


def token(path=SERVICE, key=EC_KEY, alg="ES384", kid="ec", **claims):
    now = int(time.time())
    usual = {"iss": ISSUER, "aud": f"http://testserver{path}", "iat": now, "exp": now + 300, "jti": str(uuid.uuid4())}
    key = key and jwt.Key.load(key, alg)
    return jwt.encode({name: value for name, value in (usual | claims).items() if value}, key, alg, {"kid": kid})


def found(resources, **more):
    return {"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": each} for each in resources]} | more


def hook(resources, person=None, **keys):
    own_id = fhir.ADA.removeprefix("urn:uuid:")
    sent = {"patient": fhir.patient(id=own_id) | (person or {}), "tests": None}
    for key, kind in (("observations", "Observation"), ("conditions", "Condition")):
        sent[key] = found(each for each in resources if each["resourceType"] == kind)
    context = {"userId": "Practitioner/1", "patientId": own_id}
    sent = {key: value for key, value in (sent | keys).items() if value is not ...}
    return {"hook": "patient-view", "hookInstance": str(uuid.uuid4()), "context": context, "prefetch": sent}


def call(body, signed=None):
    return Client().post(SERVICE, body, "application/json", headers={"Authorization": f"Bearer {signed or token()}"})


def cards(resources, **options):
    answer = call(hook(resources, **options))
    assert answer.status_code == 200, answer.content
    for card in answer.json()["cards"]:
        assert len(card["summary"]) < 140 and card["source"]["label"] and all(card.values())
    return answer.json()["cards"]


def test_discovery_names_the_service_to_a_registered_client_alone(registered):
    assert Client().get("/cds-services").status_code == 401
    signed = token("/cds-services", RSA_KEY, "RS384", "rsa")
    [service] = Client().get("/cds-services", headers={"Authorization": f"Bearer {signed}"}).json()["services"]
    assert (service["hook"], f"/cds-services/{service['id']}") == ("patient-view", SERVICE)


def test_the_templates_fetch_what_gives_the_stored_risk(registered, as_doctor, monkeypatch):
    location = as_doctor.load(fhir.patient(), *HEAVY, condition(fhir.HYPERTENSION))[0]["response"]["location"]
    run_jobs()
    body, own_id = hook([]), location.removeprefix("Patient/")
    body |= {"context": {"userId": "Practitioner/1", "patientId": own_id}, "fhirServer": "http://testserver/fhir"}
    for key, template in prefetch.TEMPLATES.items():
        body["prefetch"][key] = as_doctor.get(template.replace("{{context.patientId}}", own_id))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("The service called out."))
    [card] = call(body).json()["cards"]
    assert card["indicator"] == "warning"
    assert (
        card["summary"]
        == f"Diabetes risk high, {shown_percent(Screening.objects.get().risk)}. Flagged: needs a confirmatory test"
    )
    assert "raises the risk" in card["detail"] and "**Next step:**" in card["detail"]
    assert Patient.objects.count() == Event.objects.filter(action="cds.answered").count() == 1


BAD_TOKENS = {
    "unknown issuer": {"iss": "https://other.example.org/"},
    "another address": {"path": "/cds-services"},
    "expired": {"exp": 1_000_000},
    "lasts too long": {"exp": 10**10},
    "issued later": {"iat": 10**10},
    **{f"no {claim}": {claim: None} for claim in ("iss", "aud", "exp", "iat", "jti")},
    "exp of another type": {"exp": [1]},
    "unknown kid": {"kid": "other"},
    "another key": {"key": ec.generate_private_key(ec.SECP384R1())},
    "unsigned": {"key": None, "alg": "none"},
    "shared secret": {"key": "s" * 64, "alg": "HS384"},
    "not the key's algorithm": {"key": RSA_KEY, "kid": "rsa", "alg": "RS256"},
}


def test_a_token_is_checked_fully(registered):
    assert call(hook(QUIET)).status_code == 200
    answers = {name: call(hook(QUIET), token(**how)).status_code for name, how in BAD_TOKENS.items()}
    assert answers == dict.fromkeys(BAD_TOKENS, 401)
    assert call(hook(QUIET), "a.b.c").status_code == 401


def test_a_token_works_once_and_is_forgotten_only_when_it_has_expired(registered):
    signed = token()
    assert call(hook(QUIET), signed).status_code == 200
    for seconds in (0, 350, 600):
        with time_machine.travel(timezone.now() + timedelta(seconds=seconds)):
            clients.forget_used_tokens()
            assert call(hook(QUIET), signed).status_code == 401
    assert not UsedToken.objects.exists()


def test_an_admin_registers_a_client_and_switches_it_off(admin, findings):
    browser = signed_in(admin)
    fields = {"name": "<b>Ward</b>", "issuer": ISSUER, "facility": admin.facility_id, "keys": json.dumps(EC_JWK)}
    assert (
        b"&lt;b&gt;Ward"
        in browser.post(reverse("interop:add-client"), fields | {"is_active": "on"}, follow=True).content
    )
    assert cards(QUIET)
    browser.post(reverse("interop:edit-client", args=[CdsClient.objects.get().uuid]), fields)
    assert call(hook(QUIET)).status_code == 401
    assert findings() == []


def test_only_usable_public_keys_are_registered(admin):
    short = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 1024).public_key(), as_dict=True)
    refused = [
        (ECAlgorithm.to_jwk(EC_KEY, as_dict=True) | {"kid": "a"}, "private or shared"),
        ({"kty": "oct", "k": "c2VjcmV0", "kid": "a"}, "private or shared"),
        (short | {"kid": "a"}, "2,048 bits"),
        (EC_JWK | {"x": "AAAA"}, "cannot be used"),
        (EC_JWK | {"alg": "HS256"}, "cannot be used"),
        ({"keys": [EC_JWK, EC_JWK]}, "kid of its own"),
        ([1], "Paste a JWK Set"),
    ]
    fields = {"name": "Ward", "issuer": ISSUER, "facility": admin.facility_id}
    for keys, why in [*((json.dumps(keys), why) for keys, why in refused), (f"{ISSUER}jwks", "not its address")]:
        assert why in signed_in(admin).post(reverse("interop:add-client"), fields | {"keys": keys}).text
    assert not CdsClient.objects.exists()


def test_a_whole_quiet_record_is_low(registered):
    [card] = cards([*QUIET, observation(FASTING, 300, "mg/dL", status="entered-in-error")])
    assert card["indicator"] == "info" and card["summary"].startswith("Diabetes risk low, ")
    assert "provisional (no recent glucose)" in cards(LEAN)[0]["summary"]


def test_a_rule_hides_the_models_small_number(registered):
    [card] = cards([*LEAN, observation(HBA1C, 48, "mmol/mol")])
    assert card["summary"] == "Diabetes risk high. Flagged: needs a confirmatory test"
    assert "1 in" not in card["detail"] and "lowers" not in card["detail"]


@pytest.mark.parametrize("missing", [..., {"resourceType": "OperationOutcome"}])
def test_a_missing_key_is_refused_unless_the_rest_is_alarming(registered, missing):
    for key in prefetch.TEMPLATES:
        assert call(hook(QUIET, **{key: missing})).status_code == 412
    [card] = cards([observation(FASTING, 150, "mg/dL")], conditions=missing)
    assert card["indicator"] == "warning" and "Not sent: conditions" in card["detail"]


DOUBTFUL = {
    "empty": {"resources": []},
    "stale": {"resources": [each | {"effectiveDateTime": ago(400)} for each in QUIET]},
    "next page": {"resources": QUIET, "tests": found([], link=[{"relation": "next", "url": "http://testserver/2"}])},
    "short of its total": {"resources": QUIET, "conditions": found([], total=3)},
    "unknown unit": {"resources": [*LEAN, observation(GLUCOSE, 3, "g/L")]},
    "impossible": {"resources": [*LEAN, observation(GLUCOSE, 300, "mmol/L")]},
    "unlikely": {"resources": [*QUIET, observation(WEIGHT, 25, "kg", at=ago(1, -5))]},
    "undated": {"resources": [*QUIET, observation(GLUCOSE, 300, "mg/dL", at="2020")]},
    "a child": {"resources": QUIET, "person": {"birthDate": ago(15 * 365)[:10]}},
    "pregnant": {"resources": [*QUIET, condition(fhir.PREGNANCY, ago(50))]},
}


def test_an_empty_partial_or_doubtful_record_never_reassures(registered):
    for name, options in DOUBTFUL.items():
        card = cards(**options)[-1]
        assert card["summary"].startswith("Diabetes risk unknown"), name
        assert "No test needed" not in card["detail"] and "1 in" not in card["detail"], name


def test_a_raised_glucose_in_a_child_is_for_a_doctor(registered):
    [card] = cards([observation(GLUCOSE, 170, "mg/dL")], person={"birthDate": ago(10 * 365)[:10]})
    assert (card["indicator"], card["summary"][-20:]) == ("warning", "see the doctor today")


def test_an_old_value_is_not_scored_but_an_old_flag_still_counts(registered):
    [card] = cards([*LEAN, observation(FASTING, 80, "mg/dL", at=ago(100))])
    assert "provisional" in card["summary"] and "**Too old to use:** Glucose 80 mg/dL" in card["detail"]
    [card] = cards([*QUIET, observation(FASTING, 400, "mg/dL", at=ago(500))])
    assert card["indicator"] == "warning" and f"diabetes range ({ago(500)[:10]})" in card["detail"]
    assert cards([*QUIET, condition(fhir.PREDIABETES)])[0]["summary"] == "Diabetes risk medium. Give advice"


def test_a_danger_comes_first_even_with_known_diabetes(registered):
    halves = [observation("8480-6", 260, "mm[Hg]"), observation("8462-4", 155, "mm[Hg]")]
    danger, risk = cards([*QUIET, *halves, pressure(120, 80, at=ago(3))])
    assert (danger["indicator"], danger["summary"][:33]) == ("critical", "Very high blood pressure: 260/155")
    assert "danger alert first" in risk["summary"]
    diabetic = condition(fhir.TYPE_2)
    assert [card["indicator"] for card in cards([diabetic, observation(GLUCOSE, 25, "mg/dL")])] == ["critical"]
    assert cards([diabetic, *HEAVY]) == cards(HEAVY, person={"deceasedBoolean": True}) == []


def test_another_patients_data_is_refused(registered):
    assert call(hook(QUIET, person={"id": "other"})).status_code == 400
    assert call(hook([observation(WEIGHT, 70, "kg", "Patient/other")])).status_code == 400
    faulty = observation(GLUCOSE, 30, "mmol/L", "Patient/other", status="done")
    assert call(hook([faulty])).status_code == call(hook([faulty | {"subject": "Patient/other"}])).status_code == 400


def test_a_senders_text_stays_text(registered):
    [card] = cards([observation(GLUCOSE, valueString="[a](http://b) <i>")])
    assert r"\[a\](http\://b) \<i\>" in card["detail"]


def test_input_past_a_limit_is_refused(registered):
    assert call(hook([], tests=found([{}] * (prefetch.MOST_RESOURCES + 1)))).status_code == 413
    assert call(hook([], unused="x" * views.MOST_BYTES)).status_code == 413
    assert call(hook([], unused="x" * (views.MOST_BYTES - 2000))).status_code == 200


def test_a_malformed_call_never_crashes_the_server(registered):
    sample = hook([QUIET[-1]])
    for path in (path for path in fhir.places(sample) if 0 < len(path) <= 5):
        for odd in (None, 7, "\ud800", [[]]):
            assert call(json.dumps(fhir.with_element(sample, path, odd))).status_code < 500, (path, odd)


@pytest.mark.parametrize("days", [1, 100])
def test_every_value_of_a_tolerance_test_is_read_by_pregnancys_cutoffs(registered, days):
    test = [observation(code, value, "mmol/L", at=ago(days)) for code, value in ((FASTING, 4.6), ("1507-3", 10.5))]
    [card] = cards([*test, observation("pregnant", True, at=ago(days + 30))])
    assert card["summary"].startswith("Diabetes risk high") and "diabetes in pregnancy" in card["detail"]


def test_ketones_are_asked_for_and_count_only_while_they_are_fresh(registered):
    assert "2514-8" in prefetch.TEMPLATES["tests"]
    assert cards([*QUIET, observation("2514-8", valueString="3+")])[0]["indicator"] == "critical"
    [card] = cards([*QUIET, observation("2514-8", valueString="see report", at=ago(100))])
    assert card["summary"].startswith("Diabetes risk low")


def test_a_clients_rate_is_limited(registered, settings):
    settings.API_REQUESTS_A_MINUTE = 2
    assert [call(hook([])).status_code for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize("left_out", ["subject", "effectiveDateTime", "status"])
def test_a_dangerous_value_in_a_faulty_observation_still_gets_a_critical_card(registered, left_out):
    faulty = {name: each for name, each in observation(GLUCOSE, 30, "mmol/L").items() if name != left_out}
    danger, risk = cards([*QUIET, faulty])
    assert (danger["indicator"], "faulty" in danger["summary"]) == ("critical", True)
    assert risk["summary"].startswith("Diabetes risk unknown")


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([pressure(176, 106)], "High blood pressure: see the doctor today"),
        ([pressure(220, 130, at=ago(3)), pressure(120, 80)], "High blood pressure: see the doctor today"),
        ([pressure(176, 106, at=ago(60))], "High blood pressure: see the doctor this week"),
        ([pressure(150, 95), pressure(146, 92, at=ago(20))], "High blood pressure: see the doctor this week"),
        ([condition(fhir.TYPE_2), observation(GLUCOSE, 290, "mg/dL")], "Diabetes out of control: see the doctor today"),
    ],
)
def test_care_plan_action_gets_first_card_and_nothing_reassures(registered, resources, expected):
    answer = cards([*LEAN, *resources])
    assert answer[0]["summary"].startswith(expected) and answer[0]["indicator"] == "warning"
    assert "No test needed" not in str(answer)
