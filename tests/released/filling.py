"""Adds what a tour of the pages cannot: months of care, and a model of each kind. Runs in the clinic being made."""

import random
from datetime import timedelta

import time_machine
from django.utils import timezone

from clinic.accounts.models import User
from clinic.demo import history, showcase
from clinic.jobs.models import Job
from clinic.operations.services import back_up_now
from mlops.governance.services import auditing, gating, retraining, shadow, thresholds
from mlops.lab.models import DataSet
from mlops.lab.services import data_sets, runs
from mlops.ml.recipes.recipe import Recipe
from patients.tables.proposal import propose
from predictions.services import calls, random_check
from tests.mlops.tables import as_csv, screened
from tests.support.installations import wait_for
from tests.support.records import HIGH_BY_MODEL, LOW, add_visit, register, run_jobs


def await_jobs():
    wait_for(lambda: not Job.objects.filter(status__in=Job.UNFINISHED).exists(), 600)


def fill():
    user, now = User.objects.get(username="all"), timezone.now()
    random_check.dice.seed(1)
    with time_machine.travel(now - timedelta(days=370)) as clock:
        clinic = history.Clinic(user, user, random.Random(1), clock, now)
        history.hold_round(clinic, began=60, newcomers=40, returning=[])
        showcase.fill(clinic)
    called = register(user, "Zoë Fictional-Núñez", phone="07700 900123")
    add_visit(user, called, **HIGH_BY_MODEL)
    run_jobs()
    calls.record_call(by=user, patient=called, outcome="no_answer", note="Ring after the market; «ask for Zoë».")
    add_models(user)
    back_up_now(by=user)
    run_jobs()


def add_models(user):
    # A logistic regression has one best fit, so any later library refits it to the same risks.
    run = runs.start_run(by=user, data_set=DataSet.objects.earliest("pk"), recipe=Recipe("logistic", "logistic"))
    other = data_sets.upload(by=user, name="second camp.csv", content=as_csv(screened(300, seed=1)))
    data_sets.confirm(by=user, data_set=other, layout=propose(data_sets.table_of(other)), label="diabetes")
    run_jobs()
    version = runs.make_candidate(by=user, run=run)
    runs.start_validation(by=user, subject=version, data_set=DataSet.objects.get(pk=other.pk))
    auditing.run_audit()
    retraining.retrain(by=user)
    gating.activate(by=user, report=gating.run_gate(version), reason="To keep a joblib model in use", override=True)
    shadow.start(by=user, version=thresholds.move_thresholds(by=user, parent=version, medium=0.1, high=0.3))
    for name, values in (("Amara Fictional", LOW), ("Bintu Fictional", HIGH_BY_MODEL)):
        add_visit(user, register(user, name), **values)
    run_jobs()
