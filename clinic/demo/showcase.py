"""A few patients, each of whom shows one thing that the product does."""

from datetime import timedelta

from clinic.demo.history import Clinic
from clinic.demo.people import fictional_phone, typed
from patients.models import Diagnosis, LabTest, Patient
from patients.services import diagnoses, orders, registration, results, visits
from predictions.care.state import load_care

_METER = {"glucose_device": "meter"}
_FINDRISC = {"pressure_medication": "yes", "past_high_glucose": "no", "daily_fruit_or_vegetables": "no"}


def fill(clinic: Clinic) -> None:
    _rising_over_a_year(clinic)
    _gestational_diabetes(clinic)
    _two_high_results(clinic)
    _this_morning(clinic)


def _register(clinic: Clinic, name: str, sex: str, age: int) -> Patient:
    born = registration.estimated_birth_date(age, clinic.today)
    patient = Patient(
        name=name,
        sex=sex,
        birth_date=born,
        phone=fictional_phone(clinic.dice),
        village="Riverside",
        consent_to_call=True,
    )
    return registration.register_patients(by=clinic.nurse, patients=[patient])[0]


def _visit(clinic: Clinic, patient: Patient, **texts: str) -> None:
    clinic.enter(
        [visits.VisitEntry(patient=patient, observations=typed(**texts), meter="Meter A" * ("glucose" in texts))]
    )


def _rising_over_a_year(clinic: Clinic) -> None:
    clinic.go_to(340)
    patient = _register(clinic, "Adaeze Ọkafọ", "female", 53)
    history = {
        "height": "161",
        "family_diabetes": "yes",
        "hypertension": "yes",
        "physically_active": "no",
        **_FINDRISC,
        **_METER,
    }
    for days_ago, weight, waist, glucose, systolic in (
        (340, 70, 84, 4.8, 128),
        (230, 73, 87, 5.0, 132),
        (120, 77, 91, 5.2, 136),
        (0.03, 82, 99, 6.4, 148),
    ):
        clinic.go_to(days_ago)
        readings = {
            "weight": str(weight),
            "waist": str(waist),
            "systolic": str(systolic),
            "diastolic": str(systolic - 50),
            "pulse": "76",
        }
        _visit(clinic, patient, glucose=f"{glucose} mmol/L", glucose_timing="fasting", **readings, **history)


def _gestational_diabetes(clinic: Clinic) -> None:
    clinic.go_to(130)
    patient = _register(clinic, "Halima Eze-Nwali", "female", 31)
    _visit(
        clinic,
        patient,
        pregnant="yes",
        glucose="5.6 mmol/L",
        glucose_timing="fasting",
        systolic="118",
        diastolic="74",
        **_METER,
    )
    clinic.go_to(127)
    results.record_results(by=clinic.nurse, entries=[clinic.fasting_result(patient, 5.5, pregnant=True)])
    diagnosis = diagnoses.diagnose(
        by=clinic.doctor,
        patient=patient,
        kind=Diagnosis.Kind.GESTATIONAL,
        settles=load_care(patient).open_tokens,
        birth_expected=clinic.today + timedelta(weeks=12),
        told=True,
    )
    diagnoses.record_step(by=clinic.nurse, diagnosis=diagnosis, kind="in_care", on=clinic.today)


def _two_high_results(clinic: Clinic) -> None:
    clinic.go_to(6)
    patient = _register(clinic, "Samuel Tariq Oyelaran", "male", 61)
    _visit(clinic, patient, height="172", weight="91", glucose="10.4 mmol/L", glucose_timing="random", **_METER)
    for days_ago, glucose in ((4, 7.9), (0.1, 8.3)):
        clinic.go_to(days_ago)
        order = orders.order_test(by=clinic.nurse, patient=patient, test=LabTest.FASTING, due=clinic.today)
        results.record_results(by=clinic.nurse, entries=[clinic.fasting_result(patient, glucose, order=order)])


def _this_morning(clinic: Clinic) -> None:
    pressure = {"systolic": "124", "diastolic": "78"}
    arrivals = (
        (
            "রহিমা খাতুন",
            "female",
            58,
            {"height": "152", "weight": "78", "waist": "104", "family_diabetes": "yes", **pressure},
        ),
        (
            "Chinedu Obiakor",
            "male",
            15,
            {"glucose": "15 mmol/L", "thirst": "yes", "weight": "48", "ketones": "trace", **_METER},
        ),
        ("Halima Eze Nwali", "female", 31, {"height": "165", "weight": "62", **pressure}),
        (
            "Kofi Ansah",
            "male",
            29,
            {"height": "176", "weight": "68", "glucose": "4.9 mmol/L", "glucose_timing": "fasting", **_METER},
        ),
        ("Emeka Nwosu", "male", 44, {"systolic": "176", "diastolic": "106", "glucose": "5.1 mmol/L", **_METER}),
        (
            "Grace Mensah",
            "female",
            62,
            {"known_diabetes": "yes", "glucose": "16.2 mmol/L", "ketones": "negative", **pressure, **_METER},
        ),
        (
            "Musa Abdullahi",
            "male",
            64,
            {"glucose": "21.4 mmol/L", "glucose_timing": "random", "ketones": "2+", "polyuria": "yes", **_METER},
        ),
    )
    for position, (name, sex, age, texts) in enumerate(arrivals):
        clinic.go_to((len(arrivals) - position) * 0.005)
        _visit(clinic, _register(clinic, name, sex, age), **texts)
