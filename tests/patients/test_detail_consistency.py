"""A patient's sex, date of birth and date of death must not contradict their entries."""

from datetime import date, timedelta

import pytest
from django.urls import reverse

from patients.models import Patient
from patients.record import load_record
from patients.services import diagnoses, measuring
from tests.support import fhir
from tests.support.api import Rest
from tests.support.pages import fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import HIGH_BY_RULE, add_result, add_visit, register, run_jobs

DANGER = {"systolic": 230, "diastolic": 125}
DANGER_FINDING = "Very high blood pressure"


@pytest.fixture
def patient(nurse):
    return register(nurse, phone="0803 555 0100")


@pytest.fixture
def last_week(facility):
    return facility.today() - timedelta(days=7)


def format_entry(label, row):
    return f"({label}, {row.date.day} {row.date:%b %Y})"


def edit_details(user, patient, **changes):
    return text_of(fill_in(signed_in(user), reverse("patients:edit", args=[patient.uuid]), **changes))


def record_death_by_call(user, patient, day):
    url = reverse("predictions:call", args=[patient.uuid])
    return text_of(fill_in(signed_in(user), url, outcome="died", on=day))


def merge_records(user, kept, other):
    return text_of(fill_in(signed_in(user), reverse("patients:merge", args=[kept.uuid, other.uuid]), decision="merge"))


DEATH_ROUTES = {
    "page": lambda user, patient, day: edit_details(user, patient, died_on=day),
    "call": record_death_by_call,
    "rest": lambda user, patient, day: str(
        Rest(user).patch(f"patients/{patient.uuid}/", 400, version=1, died_on=str(day))
    ),
    "merge_as_kept": lambda user, patient, day: merge_records(user, patient, register(user, died_on=day)),
    "merge_as_other": lambda user, patient, day: merge_records(user, register(user, died_on=day), patient),
}


@pytest.mark.parametrize("route", DEATH_ROUTES)
def test_death_before_visit_is_refused_and_alert_stays(nurse, doctor, patient, last_week, route):
    visit = add_visit(nurse, patient, **DANGER)
    assert format_entry("Visit", visit) in DEATH_ROUTES[route](nurse, patient, last_week)
    stored = load_record(patient).patient
    assert (stored.died_on, stored.merged_into) == (None, None)
    assert DANGER_FINDING in text_of(signed_in(doctor).get("/"))


def test_death_before_result_is_refused(nurse, patient, last_week):
    result = add_result(nurse, patient, "fasting", "8 mmol/L")
    assert format_entry("Fasting glucose result", result) in edit_details(nurse, patient, died_on=last_week)


def test_death_before_voided_visit_is_saved(nurse, patient, last_week):
    measuring.void(by=nurse, rows=[add_visit(nurse, patient, pulse=70)], reason="Another patient's")
    edit_details(nurse, patient, died_on=last_week)
    assert load_record(patient).patient.died_on == last_week


def test_fhir_death_before_visit_refuses_only_its_batch_entry(nurse, last_week):
    client = fhir.Fhir(nurse)
    patient = Patient.objects.get(uuid=client.post("Patient", fhir.patient(), 201)["id"])
    visit = add_visit(nurse, patient, **DANGER)
    deceased = fhir.patient(deceasedDateTime=str(last_week))
    entries = client.load(deceased, fhir.patient("1002", "Bola", "Ade"), type="batch")
    assert fhir.statuses(entries) == [422, 201]
    assert format_entry("Visit", visit) in fhir.texts(entries[0])
    client.post("Patient", deceased, 422)
    assert load_record(patient).patient.died_on is None


@pytest.mark.parametrize("route", ["page", "call"])
def test_clearing_death_restores_today_and_recall(nurse, doctor, patient, route):
    visit = add_visit(nurse, patient, **HIGH_BY_RULE, **DANGER)
    run_jobs()

    def find_on_lists():
        client = signed_in(doctor)
        return [patient.name in text_of(client.get(url)) for url in ("/", "/recall/?until=2999-01-01")]

    DEATH_ROUTES[route](nurse, patient, visit.date)
    assert find_on_lists() == [False, False]
    edit_details(nurse, patient, died_on="")
    assert find_on_lists() == [True, True]


@pytest.mark.parametrize("label", ["Visit", "Fasting glucose result", "Diagnosis"])
def test_birth_after_entry_is_refused_by_edit_and_merge(doctor, patient, last_week, label):
    if label == "Visit":
        row = add_visit(doctor, patient, days_ago=30, pulse=70)
    elif label == "Diagnosis":
        row = diagnoses.diagnose(
            by=doctor, patient=patient, kind="type_2", settles=[], on=date(2020, 3, 1), known_before=True
        )
    else:
        row = add_result(doctor, patient, "fasting", "8 mmol/L", days_ago=30)
    expected = f"before that date of birth {format_entry(label, row)}"
    assert expected in edit_details(doctor, patient, birth_date=last_week)
    assert expected in merge_records(doctor, register(doctor, birth_date=last_week), patient)
    assert load_record(patient).patient.birth_date == patient.birth_date


PREGNANCY_ENTRIES = {
    "Pregnant now": lambda user, patient: add_visit(user, patient, days_ago=900, pregnant="yes"),
    "Diabetes in a past pregnancy": lambda user, patient: add_visit(user, patient, past_gestational_diabetes="yes"),
    "Pregnant at the time": lambda user, patient: add_result(user, patient, "fasting", "5 mmol/L", pregnant=True),
    "Gestational diabetes": lambda user, patient: diagnoses.diagnose(
        by=user, patient=patient, kind="gestational", settles=[], birth_expected=user.facility.today(), note="OGTT"
    ),
    "Pregnancy": lambda user, patient: fhir.Fhir(user).load(
        fhir.condition(fhir.PREGNANCY, subject=f"Patient/{patient.uuid}")
    ),
}


@pytest.mark.parametrize("finding", PREGNANCY_ENTRIES)
def test_patient_with_pregnancy_entry_cannot_become_male(doctor, patient, finding):
    PREGNANCY_ENTRIES[finding](doctor, patient)
    expected = f"records “{finding}”"
    assert expected in edit_details(doctor, patient, sex="male")
    assert expected in str(Rest(doctor).patch(f"patients/{patient.uuid}/", 400, version=1, sex="male"))
    assert expected in merge_records(doctor, register(doctor, sex="male"), patient)
    stored = load_record(patient).patient
    assert (stored.sex, stored.merged_into) == ("female", None)


def test_patient_recorded_as_not_pregnant_can_become_male(nurse, patient):
    add_visit(nurse, patient, pregnant="no")
    edit_details(nurse, patient, sex="male")
    assert load_record(patient).patient.sex == "male"


def test_stored_contradiction_does_not_block_unrelated_edit(nurse, patient, last_week):
    add_visit(nurse, patient, pregnant="yes")
    Patient.objects.filter(pk=patient.pk).update(sex="male", died_on=last_week)
    edit_details(nurse, patient, village="Hilltop")
    assert load_record(patient).patient.village == "Hilltop"
