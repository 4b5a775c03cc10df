"""Read a patient's care plan and the pages that show it, and make decisions through those pages."""

from datetime import timedelta

import time_machine
from django.urls import reverse
from django.utils import timezone

from patients.services import diagnoses
from predictions.care.state import load_care
from predictions.worklists import Section, Today
from tests.support.pages import fill_in, text_of
from tests.support.people import signed_in
from tests.support.records import run_jobs

REASSURANCES = ("No test needed", "low chance", "found no diabetes")


def read_section(user, name, **options):
    return Today(user).read_page(Section[name.upper()], **options)


def get_plan(patient):
    run_jobs()
    return load_care(patient).plan


def get_actions(patient):
    """Return the kind and urgency of each action, most urgent first."""
    return [(action.kind, action.urgency) for action in get_plan(patient).actions]


def read_page(user, route, target=None, **query):
    run_jobs()
    return text_of(signed_in(user).get(reverse(route, args=[target.uuid] if target else []), query))


def read_slip(user, patient):
    return read_page(user, "predictions:slip", patient)


def submit_form(user, route, target, **changes):
    run_jobs()
    return text_of(fill_in(signed_in(user), reverse(route, args=[target.uuid]), **changes))


def diagnose(doctor, patient, kind, **options):
    run_jobs()
    return diagnoses.diagnose(by=doctor, patient=patient, kind=kind, settles=load_care(patient).open_tokens, **options)


def travel_days(day_count):
    return time_machine.travel(timezone.now() + timedelta(days=day_count))


def is_reassuring(text):
    return any(phrase in text for phrase in REASSURANCES)
