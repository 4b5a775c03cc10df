import threading
from datetime import timedelta

import pytest
import time_machine
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.utils import timezone

from clinic.audit.models import Event
from clinic.jobs import running
from clinic.jobs.models import Job
from mlops.governance.models import ShadowScore
from mlops.governance.services import gating, shadow
from mlops.governance.services.thresholds import move_thresholds
from predictions.models import ModelVersion, Screening
from predictions.scoring.model import Cutoffs
from predictions.services import versions
from tests.mlops.cohorts import MODEL
from tests.support.records import HIGH_BY_MODEL, HIGH_BY_RULE, add_visit, register, run_jobs


def candidate(admin, high=0.02):
    return move_thresholds(by=admin, parent=versions.active_version(), medium=0.01, high=high)


def switch_to(admin, version):
    return gating.activate(by=admin, report=gating.run_gate(version), reason="A trial", override=True)


def test_a_new_clinic_can_switch_only_by_an_audited_override(admin, doctor):
    report = gating.run_gate(candidate(admin))
    assert (report.verdict, report.needs_override) == ("too_little", True)
    with pytest.raises(ValidationError, match="gate does not allow"):
        gating.activate(by=admin, report=report, reason="A trial")
    with pytest.raises(ValidationError, match="Give a reason"):
        gating.activate(by=admin, report=report, reason=" ", override=True)
    with pytest.raises(PermissionDenied):
        gating.activate(by=doctor, report=report, reason="A trial", override=True)
    gating.activate(by=admin, report=report, reason="A trial", override=True)
    assert versions.active_version() == report.version
    assert Event.objects.get(action="model.gate_overridden").actor == admin


def test_no_override_waives_the_sanity_set(admin):
    blind = versions.add_version(by=admin, model=MODEL.with_cutoffs(Cutoffs(0.9, 0.95)), name="Blind", origin="trained")
    with pytest.raises(ValidationError, match="no override can waive"):
        switch_to(admin, blind)


def test_only_the_latest_check_holds_and_only_for_a_week(admin):
    version = candidate(admin)
    first, second = gating.run_gate(version), gating.run_gate(version)
    with pytest.raises(ValidationError, match="out of date"):
        gating.activate(by=admin, report=first, reason="A trial", override=True)
    with time_machine.travel(timezone.now() + timedelta(days=8)), pytest.raises(ValidationError, match="out of date"):
        gating.activate(by=admin, report=second, reason="A trial", override=True)


def test_workers_follow_at_once_and_old_results_keep_their_version(admin, nurse):
    first = versions.active_version()
    add_visit(nurse, register(nurse), **HIGH_BY_MODEL)
    run_jobs()
    second = switch_to(admin, candidate(admin)).version
    add_visit(nurse, register(nurse), **HIGH_BY_MODEL)
    run_jobs()
    assert [screening.version for screening in Screening.objects.order_by("pk")] == [first, second]


def test_rolling_back_retraces_the_steps_and_never_returns_to_what_was_undone(admin, findings):
    first, second = versions.active_version(), switch_to(admin, candidate(admin)).version
    third = switch_to(admin, candidate(admin, 0.04))
    back = gating.roll_back(by=admin, undoing=third)
    with pytest.raises(ValidationError, match="just changed"):
        gating.roll_back(by=admin, undoing=third)
    assert versions.active_version() == second
    last = gating.roll_back(by=admin, undoing=back)
    assert versions.active_version() == first
    with pytest.raises(ValidationError, match="no earlier version"):
        gating.roll_back(by=admin, undoing=last)
    assert findings() == []


def test_a_version_that_served_twice_is_not_returned_to_once_rolled_back(admin):
    first, harmful = versions.active_version(), switch_to(admin, candidate(admin)).version
    other = switch_to(admin, candidate(admin, 0.04)).version
    back = gating.roll_back(by=admin, undoing=switch_to(admin, harmful))
    assert (back.version, gating.way_back()[1]) == (other, first)


def test_an_active_model_that_no_longer_loads_can_be_replaced(admin):
    version = candidate(admin)
    ModelVersion.objects.filter(is_active=True).update(payload=b"damaged")
    versions._load.cache_clear()
    switch_to(admin, version)
    assert versions.active_version() == version


@pytest.mark.django_db(transaction=True)
def test_of_two_admins_activating_at_once_one_wins_and_the_other_is_told(admin, make_user):
    versions.install_starters()
    reports = [gating.run_gate(candidate(admin, high)) for high in (0.02, 0.04)]
    together, winners, refusals = threading.Barrier(2), [], []

    def activate(by, report):
        together.wait()
        try:
            winners.append(gating.activate(by=by, report=report, reason="Mine", override=True).version)
        except ValidationError as refusal:
            refusals.append(refusal.message)
        finally:
            connection.close()

    admins = (admin, make_user("second", "admin"))
    threads = [threading.Thread(target=activate, args=pair) for pair in zip(admins, reports, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert list(ModelVersion.objects.filter(is_active=True)) == winners
    assert len(refusals) == 1 and "just changed" in refusals[0]


def test_a_shadow_scores_after_the_active_result_and_changes_nothing(admin, nurse):
    version = candidate(admin, high=0.9)
    run_jobs()
    spell = shadow.start(by=admin, version=version)
    for typed in (HIGH_BY_MODEL, HIGH_BY_RULE):
        add_visit(nurse, register(nurse), **typed)
    for job in Job.objects.filter(kind="score"):
        running.run(job.pk)
    served = list(Screening.objects.values())
    assert {row["band"] for row in served} == {"high"} and not ShadowScore.objects.exists()
    assert set(Job.objects.filter(kind=shadow.SHADOW).values_list("queue", flat=True)) == {"slow"}
    run_jobs()
    assert list(Screening.objects.values()) == served
    assert shadow.band_changes(spell) == [[0, 0, 0], [0, 0, 0], [0, 1, 1]]
    shadow.stop(by=admin, version=version)
    add_visit(nurse, register(nurse), **HIGH_BY_RULE)
    run_jobs()
    assert ShadowScore.objects.count() == 2


def test_a_shadow_that_has_fallen_behind_catches_up_in_one_job(admin, nurse):
    shadow.start(by=admin, version=candidate(admin))
    for _visit in range(3):
        add_visit(nurse, register(nurse), **HIGH_BY_MODEL)
        running.run(Job.objects.filter(kind="score").latest("pk").pk)
    first, *behind = Job.objects.filter(kind=shadow.SHADOW).order_by("pk")
    running.run(first.pk)
    assert (len(behind), ShadowScore.objects.count()) == (2, 3)
