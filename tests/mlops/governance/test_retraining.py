import subprocess
import sys

import numpy as np
import pytest

from clinic.jobs import services as jobs
from mlops.governance.models import Label, Retraining
from mlops.governance.services import auditing, gating, requests, retraining
from mlops.governance.services.thresholds import move_thresholds
from mlops.lab.services import fits
from mlops.ml import pickling
from mlops.ml.data import Feature
from mlops.ml.fitting import Fitted
from mlops.ml.recipes.recipe import Recipe
from predictions.models import Screening
from predictions.services import versions
from tests.mlops.cohorts import MODEL, made_up, read_high, store
from tests.support.records import HIGH_BY_RULE, add_visit, register, run_jobs


def test_with_no_labels_it_says_what_is_needed(admin):
    done = retraining.retrain(by=admin)
    assert done.candidate is None and "needs 10 confirmed cases" in done.message


def test_few_cases_give_a_recalibration_that_needs_no_override(admin, facility):
    cohort, first = made_up(1200, odds=3)[0], versions.active_version()
    store(cohort, facility)
    version = retraining.retrain(by=admin).candidate
    report = version.gate_reports.get()
    assert (version.origin, report.verdict, report.needs_override) == ("recalibrated", "too_little", False)
    assert versions.active_version() == first
    assert report.results["rows"]["screened"] == cohort.held_out.sum()
    assert version.provenance["care"]["cases"] == (cohort.is_case & ~cohort.held_out).sum()
    assert version.high_from > 1.5 * first.high_from

    # Whatever descends from it is judged on the held-out patients, and on those who came since.
    gating.activate(by=admin, report=report, reason="Risks were too low")
    store(made_up(100)[0], facility)
    child = move_thresholds(by=admin, parent=version, medium=0.01, high=0.05)
    assert gating.run_gate(child).results["rows"]["screened"] == cohort.held_out.sum() + 100


def test_held_out_patients_and_a_faulty_meter_teach_it_nothing(admin, facility):
    store(read_high(made_up(1500, odds=3)[0]), facility)
    auditing.run_audit()
    first = retraining.retrain(by=admin).candidate
    Label.objects.filter(held_out=True).exclude(outcome=None).update(outcome=True)
    latest = Label.objects.filter(meter="Meter B").order_by("-pk")[:250]
    assert Label.objects.filter(pk__in=list(latest.values_list("pk", flat=True)), outcome=False).update(outcome=True)
    assert retraining.retrain(by=admin).candidate.provenance["recipe"] == first.provenance["recipe"]


def test_many_cases_give_a_refit(admin, facility):
    store(made_up(5000, odds=lambda inputs: 1 + 60 * inputs["hypertension"], chance=0.5, attendance=1)[0], facility)
    version = retraining.retrain(by=admin).candidate
    assert (version.origin, version.gate_reports.get().verdict) == ("refitted", "passed")
    assert {"seed", "libraries", "data_sha256", "recipe"} <= version.provenance.keys()
    assert version.card["metrics"]["everyone"]["expected_over_observed"] == pytest.approx(1, abs=0.2)


def test_the_daily_audit_retrains_once_enough_new_cases_have_come(facility):
    made = []
    for day, size in enumerate((300, 1500, 100)):
        store(made_up(size, odds=3)[0], facility)
        jobs.enqueue(requests.AUDIT, key=f"day {day}")
        run_jobs()
        made.append(Retraining.objects.exclude(candidate=None).count())
    assert made == [0, 1, 1]
    assert versions.active_version().origin == "starter"


def test_a_joblib_version_is_gated_and_given_thresholds_and_then_served(admin, nurse):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    cohort, truth = made_up(3000)
    rows = np.column_stack([cohort.inputs[name] for name in ("age", "glucose")])
    features = tuple(Feature(name=name, measure=name) for name in ("age", "glucose"))
    fitted = Fitted(features, make_pipeline(LogisticRegression()).fit(rows, truth), (), 0.5, MODEL.cutoffs)
    stored = pickling.store(fitted, Recipe("logistic", "logistic"), 0, rows)
    payload = fits.as_payload(fits.signed(stored, admin))
    model = fits.JoblibModel(stored, MODEL.cutoffs, {})
    base = versions.add_version(by=admin, model=model, name="Own", origin="trained", kind=fits.JOBLIB, payload=payload)
    version = move_thresholds(by=admin, parent=base, medium=0.02, high=0.05)
    report = gating.run_gate(version)
    assert "_loaded" not in vars(versions.load(base))  # it was scored in a child process
    gating.activate(by=admin, report=report, reason="A trial", override=True)
    add_visit(nurse, register(nurse), **HIGH_BY_RULE)
    jobs.cancel(requests.under_way(requests.AUDIT, None))
    jobs.cancel(requests.under_way(requests.GATE, None, version=version.pk))
    run_jobs()
    assert Screening.objects.get().risk == pytest.approx(fitted.predict(np.array([[45, 8.2 * 18.016]]))[0, 1])


def test_pages_and_workers_load_no_learning_library():
    code = (
        "import sys, django; django.setup(); import mlops.governance.urls, mlops.governance.jobs;"
        "print(*{'sklearn', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""
