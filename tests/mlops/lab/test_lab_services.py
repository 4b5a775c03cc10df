import hashlib
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied, ValidationError

from clinic.crypto import keys
from clinic.jobs import services as jobs
from mlops.lab.models import Blob, Refit
from mlops.lab.services import data_sets, fits, runs
from mlops.ml.recipes.studies import RECIPES
from mlops.ml.stored import library_versions
from patients.tables.proposal import propose
from predictions.models import ModelVersion, Screening
from predictions.scoring.stored import InvalidModel
from predictions.services import versions
from tests.mlops.lab_work import finish, frozen, in_this_process, trained
from tests.mlops.tables import as_csv, screened
from tests.support.records import add_visit, register, run_jobs

PERSON = {"age": 55, "sex": 1, "bmi": 30, "glucose": 150}


@pytest.fixture
def data_set(admin):
    return frozen(admin)


@pytest.fixture
def version(admin, data_set):
    return runs.make_candidate(by=admin, run=trained(admin, data_set))


@pytest.fixture
def upgraded():
    with patch.dict(library_versions()), in_this_process():
        yield lambda: library_versions().update({"scikit-learn": "99.0"})


def stored_of(version):
    return ModelVersion.objects.defer(None).get(pk=version.pk)


def test_a_data_set_is_frozen_with_its_hash(admin, data_set):
    assert (data_set.sha256, data_set.rows) == (hashlib.sha256(as_csv(screened())).hexdigest(), 400)
    with pytest.raises(ValidationError, match="frozen"):
        data_sets.confirm(by=admin, data_set=data_set, layout=propose(data_sets.table_of(data_set)), label="sex")


def test_nothing_of_a_table_is_stored_readably(admin):
    frame = screened().assign(name=[f"Zuleika {number}" for number in range(400)], ward=["Zuleika's", "B"] * 200)
    run = trained(admin, frozen(admin, frame, name="Zuleika"), exclude=["name"])
    assert "Zuleika 1" not in run.report_json + run.data_set.report_json + run.data_set.layout_json
    for model in apps.get_models():
        for row in model._base_manager.values_list():
            assert "Zuleika" not in repr([bytes(cell) if isinstance(cell, memoryview) else cell for cell in row])


def test_only_an_admin_trains(doctor, data_set):
    with pytest.raises(PermissionDenied):
        runs.start_run(by=doctor, data_set=data_set)


@pytest.mark.parametrize(("recipe", "kind"), [("additive", "additive"), ("reliable-bayes", "joblib")])
def test_a_candidate_waits_and_once_active_scores_visits(admin, nurse, data_set, recipe, kind):
    run, before = trained(admin, data_set, recipe), versions.active_version()
    version = runs.make_candidate(by=admin, run=run)
    assert (version.kind, versions.active_version()) == (kind, before)
    assert runs.make_candidate(by=admin, run=run) == version
    assert data_set.name not in repr([version.name, version.card, version.provenance, bytes(version.payload)])
    versions.activate(by=admin, version=version, reason="Test")
    add_visit(nurse, register(nurse), glucose="170 mg/dL")
    run_jobs()
    screening = Screening.objects.get(version=version)
    assert screening.risk == pytest.approx(versions.load(version).score_row({"age": 45, "sex": 0, "glucose": 170}).risk)
    assert screening.risk > 0.5
    assert screening.reasons[0][0] == "glucose"


def test_a_blocked_run_makes_no_version(admin):
    run = trained(admin, frozen(admin, screened().assign(shoe=[40, 41, 42, 43] * 100)))
    assert "shoe" in runs.activation_blockers(run)[0]
    with pytest.raises(ValidationError, match="does not record"):
        runs.make_candidate(by=admin, run=run)


def test_a_cancelled_run_keeps_nothing(admin, data_set):
    run = runs.start_run(by=admin, data_set=data_set, recipe=RECIPES["reliable-bayes"])
    with patch("mlops.ml.pickling.stand_ins", side_effect=lambda rows: jobs.cancel(run.job) or rows[:5]):
        run = finish(run)
    assert (run.job.status, run.finished_at, run.fit) == ("cancelled", None, None)


def test_a_failure_is_told_and_not_retried(admin, data_set):
    run = trained(admin, data_set, exclude=[each.name for each in runs.predictors(data_set)])
    assert (run.job.status, run.job.attempts) == ("failed", 1)
    assert "No column is left" in run.job.error


def test_a_pickle_from_elsewhere_is_never_opened(version):
    theirs = stored_of(version)
    signed = keys.decrypt(bytes(theirs.payload), "joblib model")
    for payload in (signed, b"", fits.as_payload(signed + b"x"), fits.as_payload(bytes(32) + signed[32:])):
        theirs.payload = payload
        with pytest.raises(InvalidModel, match="not made by this installation"):
            fits.load_version(theirs)


def test_after_an_upgrade_a_version_is_refitted_once(version, upgraded):
    before = fits.load_version(stored_of(version)).score_row(PERSON)
    upgraded()
    for _worker in range(2):
        model = fits.load_version(stored_of(version))
        model.stored = replace(model.stored, pickled=b"a pickle that the new libraries cannot read")
        assert model.score_row(PERSON).risk == pytest.approx(before.risk)
    assert Refit.objects.count() == 1


def test_a_refit_that_disagrees_is_not_used(version, upgraded):
    from sklearn.linear_model import LogisticRegression

    upgraded()
    changed = patch.dict("mlops.ml.pipeline._ESTIMATORS", logistic=lambda seed: LogisticRegression(C=0.01))
    with changed, pytest.raises(InvalidModel, match="differ from the stored ones"):
        fits.load_version(stored_of(version)).score_row(PERSON)


def test_validation_needs_other_data(admin, data_set, version):
    with pytest.raises(ValidationError, match="this very file"):
        runs.start_validation(by=admin, subject=version, data_set=frozen(admin, name="The same file again"))
    other = frozen(admin, screened(600, seed=4))
    study = trained(admin, data_set, "reliable-bayes")
    for subject in (version, study, versions.active_version()):
        assert finish(runs.start_validation(by=admin, subject=subject, data_set=other)).auroc > 0.8


def test_deleting_leaves_nothing_unless_a_version_needs_it(admin, data_set):
    trained(admin, data_set)
    data_sets.delete(by=admin, data_set=data_set)
    assert not Blob.objects.exists()
    kept = frozen(admin)
    runs.make_candidate(by=admin, run=trained(admin, kept))
    with pytest.raises(ValidationError, match="must be kept"):
        data_sets.delete(by=admin, data_set=kept)


def test_the_web_process_starts_without_the_learning_libraries():
    script = (
        "import sys, django.urls, django.template.loader as templates; django.setup(); django.urls.resolve('/lab/');"
        "templates.get_template('lab/run.html'); print({'sklearn', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.stdout.strip() == b"set()", done.stderr
