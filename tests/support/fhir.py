"""Resources as another system sends them, and a client that checks every answer against FHIR's definitions."""

import copy
import json
from datetime import timedelta
from importlib import import_module

from django.utils import timezone

LOINC, SNOMED, UCUM = "http://loinc.org", "http://snomed.info/sct", "http://unitsofmeasure.org"
HEIGHT, WEIGHT, WAIST, HBA1C = "8302-2", "29463-7", "8280-0", "4548-4"
GLUCOSE, FASTING, FASTING_METER = "2339-0", "1558-6", "41604-0"
TYPE_2, PREDIABETES, HYPERTENSION, PREGNANCY = "44054006", "15777000", "38341003", "77386006"
ADA = "urn:uuid:0c3a52c6-1d0f-4b7e-9a57-6f1f3a7f0001"


def ago(days=0, minutes=0):
    """A time on a day in the past. Days ago are counted from noon, so that minutes never cross midnight."""
    now = timezone.now().replace(microsecond=0)
    return ((now - timedelta(days=days)).replace(hour=11, minute=0, second=0) - timedelta(minutes=minutes)).isoformat()


def coded(system, code):
    return {"coding": [{"system": system, "code": code}]}


def patient(number="1001", given="Ada", family="Okafor", **more):
    born = f"{timezone.now().year - 46}-03-14"
    identifier = {"identifier": [{"system": "https://hospital.example/mrn", "value": number}]} if number else {}
    name = [{"family": family, "given": [given]}]
    return {"resourceType": "Patient", "name": name, "gender": "female", "birthDate": born} | identifier | more


def quantity(value, unit, **more):
    return {"valueQuantity": {"value": value, "system": UCUM, "code": unit, **more}}


def observation(code, value=None, unit=None, subject=ADA, at=None, **more):
    """`code` is LOINC's or, with a true or false value, a key of the catalogue."""
    resource = {"resourceType": "Observation", "status": "final", "code": coded(LOINC, code)}
    resource |= {"subject": {"reference": subject}, "effectiveDateTime": at or ago(1)}
    if isinstance(value, bool):
        resource |= {"code": coded("urn:diascreen:measure", code), "valueBoolean": value}
    elif value is not None:
        resource |= quantity(value, unit)
    return resource | more


def pressure(systolic, diastolic, **more):
    halves = {"8480-6": systolic, "8462-4": diastolic}
    parts = [{"code": coded(LOINC, code)} | quantity(value, "mm[Hg]") for code, value in halves.items()]
    return observation("85354-9", component=parts, **more)


def condition(code, onset="2019-05-01", clinical="active", verification="confirmed", subject=ADA, **more):
    system = "http://terminology.hl7.org/CodeSystem/condition-"
    return {
        "resourceType": "Condition",
        "code": coded(SNOMED, code),
        "subject": {"reference": subject},
        "clinicalStatus": coded(system + "clinical", clinical),
        "verificationStatus": coded(system + "ver-status", verification),
        **({"onsetDateTime": onset} if onset else {}),
        **more,
    }


def bundle(*resources, type="transaction"):
    """The first Patient is ADA. An item with a `request` is taken as a whole entry."""
    entries = [
        each if "request" in each else {"resource": each, "request": {"method": "POST", "url": each["resourceType"]}}
        for each in resources
    ]
    if first := next((entry for entry in entries if entry["request"]["url"].startswith("Patient")), None):
        first.setdefault("fullUrl", ADA)
    return {"resourceType": "Bundle", "type": type, "entry": entries}


def places(element, path=()):
    yield path
    if isinstance(element, dict | list):
        for key in element if isinstance(element, dict) else range(len(element)):
            yield from places(element[key], (*path, key))


def with_element(sample, path, value):
    changed = inner = copy.deepcopy(sample)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return changed


def assert_valid(resource):
    kind = resource["resourceType"]
    getattr(import_module(f"fhir.resources.R4B.{kind.lower()}"), kind).model_validate(resource)
    _assert_nothing_empty(resource)
    return resource


def _assert_nothing_empty(element):
    assert element not in (None, "", [], {})
    for inner in element.values() if isinstance(element, dict) else element if isinstance(element, list) else ():
        _assert_nothing_empty(inner)


def texts(answer):
    """All that an OperationOutcome, or an entry of a response, says."""
    issues = answer.get("response", {}).get("outcome", answer).get("issue", [])
    return " ".join(issue["details"]["text"] for issue in issues)


def statuses(entries):
    return [int(entry["response"]["status"][:3]) for entry in entries]


class Fhir:
    def __init__(self, user):
        from tests.support.api import with_token  # needs the apps loaded, which the benchmarks' clients have not

        self.client = with_token(user)

    def get(self, path, status=200, **parameters):
        return self._checked(self.client.get(self._url(path), parameters), status)

    def post(self, path, body, status=200, **headers):
        sent = self.client.post(self._url(path), json.dumps(body), "application/fhir+json", headers=headers)
        return self._checked(sent, status)

    def load(self, *resources, type="transaction"):
        return self.post("", bundle(*resources, type=type))["entry"]

    def search(self, path, **parameters):
        """The resources of every page."""
        page, found = self.get(path, **parameters), []
        while True:
            found += [entry["resource"] for entry in page.get("entry", ())]
            if not (following := [link["url"] for link in page["link"] if link["relation"] == "next"]):
                return found
            page = self.get(following[0])

    def _url(self, path):
        return path if path.startswith("http") else f"/fhir/{path}"

    def _checked(self, response, status):
        self.response = response
        assert response.status_code == status, response.content[:1000]
        assert response["Content-Type"] == "application/fhir+json"
        return assert_valid(json.loads(response.content))
