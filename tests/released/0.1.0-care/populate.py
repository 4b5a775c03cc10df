"""Add a user, an active joblib model and one fictional patient for each care state. make.py runs this in 0.1.0."""

import json
from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from clinic.accounts import authenticator
from clinic.accounts import services as accounts
from clinic.accounts.models import User
from clinic.api import tokens
from mlops.governance.services import gating, thresholds
from mlops.lab.models import DataSet
from mlops.lab.services import data_sets, runs
from mlops.ml.recipes.recipe import Recipe
from patients.models import Patient
from patients.services import alerts, diagnoses, orders, registration, visits
from patients.tables.proposal import propose
from predictions.care.state import load_care
from predictions.services import calls, reviews
from tests.mlops.tables import as_csv, screened
from tests.support.authenticator import code_for
from tests.support.people import PASSWORD
from tests.support.records import HIGH_BY_RULE, LOW, add_result, register, run_jobs, visit_entry

BODY = {key: LOW[key] for key in ("height", "weight", "waist")}


def populate_store():
    """Print the user's credentials as JSON."""
    facility = accounts.first_facility()
    facility.name, facility.random_check_percent = "Fictional Clinic", 0
    user = User(username="all", full_name="Doctor Fictional", roles=["doctor", "nurse"])
    accounts.create_admin(user=user, password=PASSWORD, facility=facility)
    secret = authenticator.new_secret()
    assert authenticator.adopt(user, secret, code_for(secret))
    recovery_codes = accounts.save_authenticator(user=user)
    correct_imported_names(user)
    activate_joblib_model(user)
    for add_patients in (add_alert_patients, add_pressure_patients, add_flag_patients, add_diabetes_patients):
        add_patients(user)
    run_jobs()
    credentials = {"username": user.username, "password": PASSWORD, "authenticator": secret}
    token = tokens.issue(by=user, user=user, name="Fixture")
    print(json.dumps(credentials | {"recovery_code": recovery_codes[0], "token": token}))


def correct_imported_names(user):
    """A repeated import can find these patients only by their source keys."""
    corrections = {"Jomo Import Fictional": "Vusi Renamed Fictional", "Obi Import Fictional": "Wale Renamed Fictional"}
    patient_by_name = {patient.name: patient for patient in Patient.objects.all()}
    for imported_name, name in corrections.items():
        patient = patient_by_name[imported_name]
        registration.edit_patient(by=user, patient=patient, version=1, changes={"name": name}, reason="Wrong name")


def activate_joblib_model(user):
    data_set = data_sets.upload(by=user, name="fictional.csv", content=as_csv(screened(400)))
    data_sets.confirm(by=user, data_set=data_set, layout=propose(data_sets.table_of(data_set)), label="diabetes")
    run_jobs()
    # A logistic regression has one optimum, so later library versions refit it to the same risks.
    run = runs.start_run(by=user, data_set=DataSet.objects.get(pk=data_set.pk), recipe=Recipe("logistic", "logistic"))
    run_jobs()
    version = runs.make_candidate(by=user, run=run)
    gating.activate(by=user, report=gating.run_gate(version), reason="To keep a joblib model in use", override=True)
    thresholds.move_thresholds(by=user, parent=version, medium=0.1, high=0.3)  # an inactive version of kind "adjusted"


def add_scored_visit(user, patient, days_ago=0, minutes_ago=0, **values):
    taken_at = timezone.now() - timedelta(days=days_ago, minutes=minutes_ago)
    visit = visits.record_visits(by=user, entries=[replace(visit_entry(patient, **values), taken_at=taken_at)])[0]
    assert visit.date == user.facility.today() - timedelta(days=days_ago), "minutes_ago crosses midnight UTC"
    run_jobs()
    return visit


def register_with_visit(user, name, **values):
    patient = register(user, f"{name} Fictional", consent_to_call=True)
    add_scored_visit(user, patient, **values)
    return patient


def get_future_date(user, days):
    return user.facility.today() + timedelta(days=days)


def add_alert_patients(user):
    register_with_visit(user, "Abena Openalert", **LOW | {"glucose": "2.4 mmol/L"})
    for name, kind, values in (
        ("Bayo Treated", "treated", {"glucose": "2.6 mmol/L"}),
        ("Chidi Referred", "referred", {"systolic": 212, "diastolic": 126}),
    ):
        patient = register_with_visit(user, name, **LOW | values)
        settles = [row.alert_token(alert) for row, alert in load_care(patient).record.open_alerts]
        assert settles
        alerts.act_on_alerts(by=user, patient=patient, settles=settles, kind=kind)


def add_pressure_patients(user):
    register_with_visit(user, "Dayo Highpressure", **LOW, systolic=176, diastolic=106)
    patient = register_with_visit(user, "Esi Twodays", days_ago=7, **LOW, systolic=150, diastolic=95)
    add_scored_visit(user, patient, **LOW, systolic=150, diastolic=95)
    values = LOW | {"glucose": "4.8 mmol/L", "systolic": 152, "diastolic": 94}
    patient = register_with_visit(user, "Femi Sameday", minutes_ago=20, **values)
    add_scored_visit(user, patient, systolic=138, diastolic=86)


def add_flag_patients(user):
    register_with_visit(user, "Gifty Openflag", **HIGH_BY_RULE)
    book_test(user, register_with_visit(user, "Hawa Booked", **HIGH_BY_RULE))

    patient = register_with_visit(user, "Pendo Agreed", **HIGH_BY_RULE)
    book_test(user, patient)
    calls.record_call(by=user, patient=patient, outcome="agreed", on=get_future_date(user, 5))

    patient = register_with_visit(user, "Rudo Rescreen", minutes_ago=20, **HIGH_BY_RULE)
    add_scored_visit(user, patient, **HIGH_BY_RULE | {"glucose": "7.4 mmol/L"})
    review_open_flags(user, patient, rescreen_on=get_future_date(user, 90))


def book_test(user, patient):
    review_open_flags(user, patient, test="fasting", due=get_future_date(user, 3))


def review_open_flags(user, patient, **plan):
    care = load_care(patient)
    reviews.review(by=user, patient=patient, visit=care.visit_in_question.visit, settles=care.open_tokens, **plan)


def add_diabetes_patients(user):
    patient = register_with_visit(user, "Sade Reported", days_ago=14, **BODY, known_diabetes="yes")
    add_scored_visit(user, patient, **LOW)

    patient = register_with_visit(user, "Tayo Retyped", days_ago=10, **HIGH_BY_RULE)
    add_result(user, patient, value="8.6 mmol/L", days_ago=5)
    diagnosis = add_diagnosis(user, patient, "type_2", told=True)
    diagnoses.record_step(by=user, diagnosis=diagnosis, kind="in_care", on=user.facility.today())
    add_diagnosis(user, patient, "type_1")

    patient = register_with_visit(user, "Uche Stillbooked", **HIGH_BY_RULE)
    orders.order_test(by=user, patient=patient, test="hba1c", due=get_future_date(user, 3))
    add_diagnosis(user, patient, "type_2")
    assert load_care(patient).record.open_orders


def add_diagnosis(user, patient, kind, **options):
    settles = load_care(patient).open_tokens
    return diagnoses.diagnose(by=user, patient=patient, kind=kind, settles=settles, note="Fictional case", **options)
