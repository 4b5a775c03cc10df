"""The same values get the same verdict, alerts, band and risk through a page, a file, REST and FHIR."""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import date, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from patients.clinical.catalogue import MEASURES
from patients.imports import running, services
from patients.imports.source import Choices
from patients.models import Patient, Visit
from patients.tables.proposal import propose
from patients.tables.table import open_table
from patients.tables.writing import csv_bytes
from predictions.models import Screening
from predictions.score_table import ScoredTable
from predictions.services.versions import active_model
from tests.support import fhir, pages
from tests.support.api import Rest
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_MODEL, LOW, register, run_jobs

SAVED, DOUBTED, REFUSED = "saved", "saved, with a doubt", "refused"


@dataclass
class Case:
    verdict: str
    values: dict
    band: str | None = None
    says: str = ""  # part of the doubt or the refusal
    dangers: list = field(default_factory=list)
    age: int = 52
    sex: str = "female"

    @property
    def born(self) -> date:
        return timezone.localdate() - timedelta(days=round((self.age + 0.5) * 365.25))


CASES = {
    "low": Case(SAVED, LOW, "low"),
    "high by the model, with no glucose": Case(SAVED, HIGH_BY_MODEL, "high"),
    "no strips": Case(SAVED, HIGH_BY_MODEL | {"glucose": "no strips"}, "high"),
    "other units": Case(SAVED, LOW | {"height": "67 in", "weight": "132 lb", "glucose": "83 mg/dL"}, "low"),
    "number spellings": Case(SAVED, LOW | {"weight": "60,5 kg", "height": "১৭০ cm"}, "low"),
    "at the cut-off": Case(SAVED, LOW | {"glucose": "126 mg/dL"}, "high"),
    "prediabetes range": Case(SAVED, LOW | {"glucose": "5.6 mmol/L"}, "medium"),
    "symptoms": Case(SAVED, LOW | {"thirst": "yes"}, "high"),
    "HI": Case(SAVED, LOW | {"glucose": "HI"}, "high", dangers=["Very high glucose: HI"]),
    "very low glucose": Case(SAVED, LOW | {"glucose": "25 mg/dL"}, "low", dangers=["Very low glucose: 25 mg/dL"]),
    "emergency pressure": Case(
        SAVED, LOW | {"systolic": "260", "diastolic": "155"}, "low", dangers=["Very high blood pressure: 260/155"]
    ),
    "a child": Case(SAVED, {"glucose": "15 mmol/L"}, "high", age=15),
    "pregnant": Case(SAVED, LOW | {"glucose": "5.6 mmol/L", "pregnant": "yes"}, "high", age=30),
    "unlikely weight": Case(DOUBTED, HIGH_BY_MODEL | {"height": "195 cm", "weight": "210 kg"}, "high", "is unusual"),
    "wrong glucose unit": Case(REFUSED, LOW | {"glucose": "110 mmol/L"}, says="Did you mean 110 mg/dL?"),
    "wrong height unit": Case(REFUSED, LOW | {"height": "1.7 cm"}, says="Did you mean 1.70 m?"),
    "not a number": Case(REFUSED, LOW | {"weight": "6o kg"}, says="is not a number"),
    "zero pressure": Case(REFUSED, LOW | {"systolic": "0", "diastolic": "0"}, says="0 mmHg is not possible"),
    "swapped pressure": Case(REFUSED, LOW | {"systolic": "80", "diastolic": "120"}, says="must be the higher"),
    "impossible BMI": Case(REFUSED, LOW | {"height": "60 cm"}, says="give a BMI of 167"),
}


def by_page(user, case):
    patient = register(user, "Page", sex=case.sex, birth_date=case.born)
    client, url = signed_in(user), reverse("patients:vitals", args=[patient.uuid])
    unstated = {"glucose_timing": "", "glucose_device": "", "glucose_unit": "mg/dL"}  # the unit is that of a bare HI
    response = pages.fill_in(client, url, **unstated | case.values)
    said = pages.text_of(response)
    if 'name="confirm"' in response.text:
        pages.confirm(client, url, response)
        return DOUBTED, said
    return SAVED if response.redirect_chain else REFUSED, said


def as_csv(case, **person):
    file = io.StringIO()
    csv.writer(file).writerows(zip(*(person | {"sex": case.sex} | case.values).items(), strict=True))
    return file.getvalue().encode()


def by_import(user, case):
    content = as_csv(case, name="File", birth_date=case.born, date=user.facility.today())
    run = services.upload(by=user, name="register.csv", content=content)
    services.choose(by=user, run=run, choices=Choices())
    run_jobs()
    run.refresh_from_db()
    services.commit(by=user, run=run, confirm_unusual=True)
    run_jobs()
    run.refresh_from_db()
    outcome = running.outcome_of(run)
    said = " ".join(row.text for row in (*outcome.rejected, *outcome.unusual, *outcome.dangers))
    return REFUSED if outcome.rejected else DOUBTED if outcome.unusual else SAVED, said


def confirming(user, path, body):
    """The verdict, the first answer and the last."""
    client = Rest(user).client
    first = client.post(f"/api/v1/{path}", body, "application/json")
    if first.status_code < 300 or any(error["code"] != "confirm" for error in first.json()["errors"]):
        return SAVED if first.status_code < 300 else REFUSED, first.text, first.json()
    return DOUBTED, first.text, client.post(f"/api/v1/{path}", body | {"confirmed": True}, "application/json").json()


def by_rest(user, case):
    patient = Rest(user).create("patients/", name="Rest", sex=case.sex, birth_date=case.born)
    return confirming(user, "visits/", {"patient": patient["id"], "values": case.values})[:2]


def observation(key, text):
    """With a LOINC code and a UCUM quantity, as a record system sends it, wherever the value has that form."""
    measure = MEASURES[key]
    if match := re.fullmatch(r"([0-9.]+) (\S+)", text):
        unit = measure.unit(match[2])
        return fhir.observation(
            (unit.loinc or measure.loinc)[-1], float(match[1]), unit.ucum
        )  # for glucose, names no device
    return fhir.observation("", valueString=text) | {"code": fhir.coded("urn:diascreen:measure", key)}


def by_fhir(user, case):
    values, sent = dict(case.values), {}
    if "systolic" in values:
        sent["pressure"] = fhir.pressure(int(values.pop("systolic")), int(values.pop("diastolic")))
    timing = values.pop("glucose_timing", None)
    sent |= {key: observation(key, text) for key, text in values.items()}
    if timing:
        code = fhir.coded("urn:diascreen:measure", "glucose_timing")
        sent["glucose"]["component"] = [{"code": code, "valueString": timing}]
    patient = fhir.patient(None, "By", "Fhir", gender=case.sex, birthDate=case.born.isoformat())
    said = " ".join(map(fhir.texts, fhir.Fhir(user).load(patient, *sent.values())))
    said = said.replace("Skipped. This observation has no value.", "")  # a blank
    # A bundle drops the value that is refused, and keeps the others.
    return REFUSED if "Skipped." in said else DOUBTED if "nobody has confirmed" in said else SAVED, said


def stored(name):
    """What the clinic holds for the patient who came in this way."""
    [patient] = [patient for patient in Patient.objects.all() if name in patient.name]
    visit = Visit.objects.current().get(patient=patient)
    screening = Screening.objects.get(visit=visit, is_current=True, status="done")
    dangers = [alert.finding for alert in visit.alerts if alert.danger]
    return screening.observations, screening.risk, screening.band, dangers


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_way_in_gives_the_same_verdict_and_risk(doctor, case):
    for way in (by_page, by_import, by_rest, by_fhir):
        verdict, said = way(doctor, case)
        assert verdict == case.verdict, (way.__name__, said)
        assert all(text in said for text in (case.says, *case.dangers)), (way.__name__, said)
    run_jobs()

    verdict, said, score = confirming(doctor, "score/", {"age": case.age, "sex": case.sex} | case.values)
    assert verdict == case.verdict and all(text in said for text in (case.says, *case.dangers))
    table = open_table(as_csv(case, age=case.age))
    scored = ScoredTable(table, propose(table), active_model())
    [row] = csv.DictReader(io.StringIO(b"".join(csv_bytes(scored.headers, scored.blocks(), bom=False)).decode()))
    assert all(text in row["reasons"] + row["problem"] for text in (case.says, *case.dangers))

    if case.verdict == REFUSED:
        assert row["risk"] == ""
        assert all(case.values.keys() - visit.observations.keys() for visit in Visit.objects.all())
        assert not Visit.objects.exclude(source="fhir").exists()
        return
    _, risk, band, dangers = first = stored("Page")
    assert [stored(name) for name in ("File", "Rest", "Fhir")] == [first] * 3
    assert (band, dangers) == (case.band, case.dangers)
    assert (score["risk"], score["band"], row["band"]) == (pytest.approx(risk), band, band)
    assert (float(row["risk"]) if row["risk"] else None) == pytest.approx(risk, abs=1e-6)
