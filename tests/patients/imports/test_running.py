"""Crashes, cancelling, two imports at once, and what is kept of a file."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.utils import timezone

from clinic.jobs import pacing
from clinic.jobs import running as job_runner
from clinic.jobs import services as jobs
from clinic.jobs.pacing import Pace
from patients.imports import retention, running, services
from patients.imports.models import Import, Upload
from patients.models import Patient, Visit
from patients.sharing.services import erasure
from tests.support.records import run_jobs

TEXT = "Name,Sex,Age,Date,Pulse\n" + "".join(
    f"Person {'abcdefgh'[n % 8] * (2 + n // 8)},F,40,2024-03-14,70\n" for n in range(64)
)
TEXT += "Zanzibarella Bad,F,40,2024-03-14,7000\n"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pacing, "_MOST", 20)


def interrupt(monkeypatch, at, action):
    """Run `action` just before the import writes the visits of one of its batches."""
    calls, record_visits = iter(range(1, 100)), running.record_visits

    def interrupted(**arguments):
        if next(calls) == at:
            action()
        return record_visits(**arguments)

    monkeypatch.setattr(running, "record_visits", interrupted)


def assert_complete(run):
    run.refresh_from_db()
    outcome = running.outcome_of(run)
    assert (run.stage, Patient.objects.count(), Visit.objects.count()) == ("done", 64, 64)
    assert ([outcome.counts[name] for name in ("rows", "visits")], len(outcome.rejected)) == ([65, 64], 1)
    assert not Upload.objects.filter(run=run).exists()


def test_a_batch_that_fails_half_written_is_done_again(start, monkeypatch):
    run = start(TEXT)
    interrupt(monkeypatch, 3, lambda: 1 / 0)
    job_runner.run(run.job_id)
    assert 0 < Visit.objects.count() == Patient.objects.count() < 64
    run_jobs()
    assert_complete(run)


def test_a_cancelled_import_can_be_carried_on(start, monkeypatch, doctor):
    run = start(TEXT)
    interrupt(monkeypatch, 1, lambda: jobs.cancel(run.job))
    run_jobs()
    assert 0 < Visit.objects.count() < 64
    services.commit(by=doctor, run=run)
    run_jobs()
    assert_complete(run)


def test_a_plan_is_made_again_if_another_import_wrote_meanwhile(start, nurse):
    text = "Name,Sex,DOB,Date,Pulse\nAda,F,1970-01-31,2024-03-14,{}"
    start(text.format(60))
    run_jobs()
    first = start(text.format(70))
    jobs.cancel(first.job)
    second = start(text.format(70))
    planner = running.read(nurse, services.source_of(first))
    plan = planner.plan
    planner.plan = lambda *arguments: (plan(*arguments), run_jobs())[0]
    running.carry_out(first, planner, Pace())
    second.refresh_from_db()
    assert (first.counts.get("visits"), second.counts["visits"], Visit.objects.count()) == (None, 1, 2)


def test_an_import_stops_when_its_author_may_no_longer_record(start, nurse):
    run = start(TEXT)
    nurse.is_active = False
    nurse.save()
    run_jobs()
    run.refresh_from_db()
    assert ("may no longer" in run.job.error, Patient.objects.count()) == (True, 0)


def test_an_admin_cannot_import(admin):
    with pytest.raises(PermissionDenied):
        services.upload(by=admin, name="list.csv", content=TEXT.encode())


def test_no_table_holds_a_name_in_clear(start, bring_in, nurse):
    bring_in(TEXT)
    services.upload(by=nurse, name="Zanzibarella.csv", content=TEXT.encode())
    start(TEXT)
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            cells = [bytes(c) if isinstance(c, memoryview) else c for row in cursor.fetchall() for c in row]
            assert "zanzibarella" not in repr(cells).lower(), table


def test_files_and_reports_are_forgotten_in_time(bring_in, nurse, time_machine):
    run = bring_in(TEXT).run
    services.upload(by=nurse, name="left.csv", content=TEXT.encode())
    for days, kept in ((6, (2, 1, 1)), (2, (1, 0, 1)), (23, (1, 0, 0))):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        retention.forget_old()
        assert (Import.objects.count(), Upload.objects.count(), len(running.outcome_of(run).rejected)) == kept
    assert running.outcome_of(run).counts["rejected"] == 1


def test_erasing_a_patient_drops_every_file_and_report_and_they_do_not_come_back(bring_in, nurse, admin):
    text = "Name,Sex,Age,Date,Pulse\nAda Register,F,40,2024-03-14,70\nAda Registre,F,40,2024-03-14,7000"
    run = bring_in(text).run
    services.upload(by=nurse, name="left.csv", content=text.encode())
    erasure.erase(by=admin, patient=Patient.objects.get())
    run.refresh_from_db()
    assert (Upload.objects.count(), running.outcome_of(run).rejected, run.file_name) == (0, [], "")
    assert bring_in(text).added == (0, 0, 0, 2)
