"""The REST, FHIR and CDS Hooks requests that are timed in a small clinic and a large one.

Each is a function of a sample patient (uuid, number, name, phone, birth_date, visit) and a `random.Random`, and gives
the method, the path and the JSON body. Those in CARDS are signed by `cds_client`, and the rest carry a doctor's token.
"""

import time
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from tests.support import fhir

DEEP = "cursor=100"  # the page that starts at the 255th row ever saved
NEVER = "1999-01-01"  # a day with no visit


def ago(days):
    return datetime.now(UTC).date() - timedelta(days=days)


def get(path):
    """`path` may name the patient's fields, a recent `day`, and a month from `start` to `end` some time ago."""

    def request(patient, random):
        back, words = random.randint(60, 360), patient.name.split()
        names = {"name": patient.name, "family": words[-1], "begun": words[0][:3], "phone": patient.phone or "0"}
        days = {"day": ago(random.randint(1, 30)), "start": ago(back), "end": ago(back - 30), "never": NEVER}
        return "GET", path.format(p=patient, **days, **{key: quote(text) for key, text in names.items()}), None

    return request


def post(path, body):
    return lambda patient, random: ("POST", path, body(patient, random))


def person(random):
    return {"age": random.randint(20, 85), "sex": random.choice(["female", "male"])}


def vitals(random):
    return {
        "height": f"{random.uniform(155, 185):.1f} cm",
        "weight": f"{random.uniform(55, 110):.1f} kg",
        "waist": f"{random.uniform(65, 125):.1f} cm",
        "systolic": random.randint(105, 170),
        "diastolic": random.randint(60, 100),
        "glucose": f"{random.uniform(4, 8):.1f} mmol/L",
        "glucose_timing": "fasting",
        "family_diabetes": random.random() < 0.3,
    }


def new_name(random):
    return "".join(random.choices("abdeiklmnou", k=9)).title()


def readings(random, subject, visits):
    for visit in range(visits):
        at = {"subject": subject, "at": fhir.ago(1 + 9 * visit)}
        yield fhir.observation(fhir.HEIGHT, random.randint(155, 185), "cm", **at)
        yield fhir.observation(fhir.WEIGHT, random.randint(55, 110), "kg", **at)
        yield fhir.observation(fhir.WAIST, random.randint(65, 125), "cm", **at)
        yield fhir.pressure(random.randint(105, 170), random.randint(60, 100), **at)
        yield fhir.observation(fhir.FASTING, random.randint(75, 140), "mg/dL", **at)


def fhir_patient(random, **more):
    return fhir.patient(uuid.uuid4().hex, given=new_name(random), family=new_name(random), **more)


def fasting_result(patient, random):
    values = {"fasting": f"{random.uniform(4, 8):.1f} mmol/L"}
    return {"patient": str(patient.uuid), "test": "fasting", "device": "laboratory", "values": values}


def diagnosis(patient, _random):
    return {"patient": str(patient.uuid), "kind": "type_2", "known_before": True, "settles": []}


def hook_call(random, visits):
    found = {"resourceType": "Bundle", "entry": [{"resource": each} for each in readings(random, "Patient/1", visits)]}
    prefetch = {"patient": fhir.patient(id="1"), "observations": found, "tests": None, "conditions": None}
    return {"hook": "patient-view", "hookInstance": "1", "context": {"patientId": "1"}, "prefetch": prefetch}


_REST = {
    "a patient": "patients/{p.uuid}/",
    "a patient's care": "patients/{p.uuid}/care/",
    "a visit": "visits/{p.visit}/",
    "patients": "patients/",
    "patients, deep page": f"patients/?{DEEP}",
    "patients by sex": "patients/?sex=male",
    "patients by a rare sex": "patients/?sex=other",
    "visits": "visits/",
    "visits, deep page": f"visits/?{DEEP}",
    "visits of a patient": "visits/?patient={p.uuid}",
    "visits of a patient since a day": "visits/?patient={p.uuid}&date_from={never}",
    "visits of a month": "visits/?date_from={start}&date_to={end}",
    "visits up to a day": "visits/?date_to={start}",
    "visits of a day with none": "visits/?date_from={never}&date_to={never}",
    "screenings": "screenings/",
    "screenings, deep page": f"screenings/?{DEEP}",
    "screenings of a patient": "screenings/?patient={p.uuid}",
    "screenings of a patient by band": "screenings/?patient={p.uuid}&band=low",
    "screening of a visit": "screenings/?visit={p.visit}",
    "screenings by band": "screenings/?band=high",
    "orders": "orders/",
    "orders of a patient by test": "orders/?patient={p.uuid}&test=fasting",
    "orders by a rare test": "orders/?test=ogtt",
    "open orders": "orders/?status=open",
    "open orders by a rare test": "orders/?status=open&test=ogtt",
    "results": "results/",
    "results of a patient": "results/?patient={p.uuid}",
    "results by a rare test": "results/?test=ogtt",
    "results by test up to a day": "results/?test=fasting&date_to={start}",
    "results by a rare test since a day": "results/?test=ogtt&date_from={never}",
    "diagnoses": "diagnoses/",
    "diagnoses of a patient": "diagnoses/?patient={p.uuid}",
    "diagnoses by kind": "diagnoses/?kind=type_2",
    "diagnoses by a rare kind": "diagnoses/?kind=type_1",
    "model versions": "model-versions/",
}
_FHIR = {
    "a Patient": "Patient/{p.uuid}",
    "an Encounter": "Encounter/{p.visit}",
    "a RiskAssessment": "RiskAssessment/{p.visit}",
    "$everything": "Patient/{p.uuid}/$everything",
    "Patients": "Patient",
    "Patient by identifier": "Patient?identifier={p.number}",
    "Patient by an unknown identifier": "Patient?identifier=https://hospital.example/mrn%7Cnone",
    "Patient by name": "Patient?name={name}",
    "Patient by family name": "Patient?family={family}",
    "Patient by the start of a name": "Patient?name={begun}",
    "Patient by an unknown name": "Patient?name=Zzyzxq",
    "Patient by phone": "Patient?phone={phone}",
    "Patient by birth date": "Patient?birthdate={p.birth_date}",
    "Patient by birth year and gender": "Patient?birthdate={p.birth_date.year}&gender=female",
    "Patient born since a day": "Patient?birthdate=ge{p.birth_date}",
    "Patient by a birth date with none": "Patient?birthdate=lt1880",
    "Patient by gender": "Patient?gender=male",
    "Patient by a rare gender": "Patient?gender=other",
    "Encounters": "Encounter",
    "Encounters of a patient": "Encounter?patient={p.uuid}",
    "Encounters of a day": "Encounter?date={day}",
    "Encounters before a day": "Encounter?date=lt{start}",
    "Encounters by a status with none": "Encounter?status=planned",
    "Observations": "Observation",
    "Observations of a patient, sorted": "Observation?patient={p.uuid}&_sort=-date",
    "Observations of an encounter": "Observation?encounter={p.visit}",
    "Observations by the patient's identifier": "Observation?patient.identifier={p.number}",
    "Observations by the patient's gender": "Observation?patient.gender=female",
    "Observations of a month": "Observation?date=ge{start}&date=le{end}",
    "Observations of a day with none": "Observation?date={never}",
    "Observations by code": f"Observation?code={fhir.WEIGHT}",
    "Observations by a rare code": f"Observation?code={fhir.HBA1C}",
    "Observations by a code with none": "Observation?code=0000-0",
    "Observations by category": "Observation?category=laboratory",
    "Conditions": "Condition",
    "Conditions of a patient": "Condition?patient={p.uuid}",
    "Conditions by a rare code": "Condition?code=46635009",
    "Conditions by onset": "Condition?onset-date=lt{start}",
    "Conditions by a rare status": "Condition?clinical-status=resolved",
    "RiskAssessments": "RiskAssessment",
    "RiskAssessments of a patient": "RiskAssessment?patient={p.uuid}",
    "RiskAssessments by risk": "RiskAssessment?risk=high",
    "RiskAssessments before a day": "RiskAssessment?date=lt{start}",
}

READS = {
    **{f"REST: {name}": get(f"/api/v1/{path}") for name, path in _REST.items()},
    "REST: search by name": post("/api/v1/patients/search/", lambda p, _: {"text": p.name}),
    "REST: search by number": post("/api/v1/patients/search/", lambda p, _: {"text": p.number}),
    "REST: score": post("/api/v1/score/", lambda _, r: person(r) | vitals(r)),
    **{f"FHIR: {name}": get(f"/fhir/{path}") for name, path in _FHIR.items()},
}
WRITES = {
    "REST: register": post("/api/v1/patients/", lambda _, r: {"name": f"{new_name(r)} {new_name(r)}"} | person(r)),
    "REST: record a visit": post("/api/v1/visits/", lambda p, r: {"patient": str(p.uuid), "values": vitals(r)}),
    "REST: order a test": post("/api/v1/orders/", lambda p, _: {"patient": str(p.uuid), "test": "ogtt"}),
    "REST: record a result": post("/api/v1/results/", fasting_result),
    "REST: diagnose": post("/api/v1/diagnoses/", diagnosis),
    "FHIR: create a Patient": post("/fhir/Patient", lambda _, r: fhir_patient(r)),
    "FHIR: create an Observation": post(
        "/fhir/Observation",
        lambda p, r: fhir.observation(fhir.WEIGHT, r.randint(55, 110), "kg", f"Patient/{p.uuid}", fhir.ago(1)),
    ),
    "FHIR: a transaction of 51 entries": post(
        "/fhir/", lambda _, r: fhir.bundle(fhir_patient(r), *readings(r, fhir.ADA, visits=10))
    ),
}
CARDS = {
    "CDS Hooks: a card from 20 observations": post("/cds-services/diabetes-risk", lambda _, r: hook_call(r, 4)),
    "CDS Hooks: a card from 200 observations": post("/cds-services/diabetes-risk", lambda _, r: hook_call(r, 40)),
}


def cds_client(facility):
    """Registers a client, with Django set up. Returns a function of a whole URL that gives a token for one call."""
    import jwt
    from cryptography.hazmat.primitives.asymmetric import ec

    from predictions.interop.models import CdsClient

    private, issuer = ec.generate_private_key(ec.SECP384R1()), uuid.uuid4().urn
    key = jwt.algorithms.ECAlgorithm.to_jwk(private.public_key(), as_dict=True) | {"kid": "1"}
    CdsClient.objects.create(name="Benchmark", issuer=issuer, facility=facility, keys={"keys": [key]})

    def token_for(url):
        now = int(time.time())
        claims = {"iss": issuer, "aud": url, "iat": now, "exp": now + 300, "jti": uuid.uuid4().hex}
        return jwt.encode(claims, jwt.Key.load(private, "ES384"), "ES384", {"kid": "1"})

    return token_for
