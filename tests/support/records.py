"""Short ways to put patients, visits and results in through the real services."""

from datetime import timedelta

from django.utils import timezone

from clinic.jobs import running
from clinic.jobs.models import Job
from patients.clinical.catalogue import MEASURES
from patients.clinical.parsing import parse
from patients.models import Patient
from patients.services import registration, results, visits

LOW = {"height": "170 cm", "weight": "60 kg", "waist": "74 cm", "glucose": "4.6 mmol/L", "glucose_timing": "fasting"}
HIGH_BY_RULE = LOW | {"glucose": "8.2 mmol/L"}
HIGH_BY_MODEL = {
    "height": "160 cm",
    "weight": "105 kg",
    "waist": "125 cm",
    "family_diabetes": "yes",
    "hypertension": "yes",
}


def observed(**typed):
    return {key: parse(MEASURES[key], str(text)) for key, text in typed.items()}


def register(by, name="Ada Okafor", age=45, sex="female", **details):
    details.setdefault("birth_date", registration.estimated_birth_date(age, by.facility.today()))
    return registration.register_patients(by=by, patients=[Patient(name=name, sex=sex, **details)])[0]


def visit_entry(patient, days_ago=0, site=None, **typed):
    taken_at = timezone.now() - timedelta(days=days_ago)
    return visits.VisitEntry(
        patient=patient, taken_at=taken_at, site=site, observations=observed(**typed), confirmed=True
    )


def add_visit(by, patient, **typed):
    return visits.record_visits(by=by, entries=[visit_entry(patient, **typed)])[0]


def result_entry(patient, test="fasting", value=None, days_ago=0, **fields):
    part = results.PARTS[test][-1]
    values = {part: parse(MEASURES[results.measure_of(part)], value)} if value else {}
    taken_at = timezone.now() - timedelta(days=days_ago)
    return results.ResultEntry(patient=patient, test=test, values=values, taken_at=taken_at, confirmed=True, **fields)


def add_result(by, patient, test="fasting", value=None, **fields):
    return results.record_results(by=by, entries=[result_entry(patient, test, value, **fields)])[0]


def run_jobs():
    """Do what the workers would, until no job is left."""
    while job := Job.objects.filter(status=Job.Status.PENDING).order_by("pk").first():
        running.run(job.pk)
