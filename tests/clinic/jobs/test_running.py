"""A job's life, with the test standing in for the worker and the clock."""

import os
import socket
import threading
import time
from datetime import timedelta

import pytest
import time_machine
from django.db import OperationalError, connection, transaction
from django.urls import reverse
from django.utils import timezone

from clinic.audit import jobs as audit_jobs
from clinic.audit import verifying
from clinic.jobs import heartbeats, registry, running, services, sweeper
from clinic.jobs.models import Heartbeat, Job
from tests.support.people import signed_in
from tests.support.records import register

pytestmark = pytest.mark.django_db


@pytest.fixture
def published(monkeypatch):
    sent = []
    monkeypatch.setattr(services, "publish", lambda jobs: sent.extend(job.pk for job in jobs))
    return sent


@pytest.fixture
def declare():
    """With only the test's own kinds of job."""
    real = dict(registry.KINDS)
    registry.KINDS.clear()
    yield lambda handler, **options: registry.job("test", **options)(handler)
    registry.KINDS.clear()
    registry.KINDS.update(real)


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        yield traveller


class Killed(BaseException):
    """Leaves a job as a dead worker would."""


def raising(error):
    def handler(job):
        raise error

    return handler


def run(job):
    running.run(job.pk)
    job.refresh_from_db()
    return job.status


def test_duplicate_messages_run_a_job_once(declare):
    runs = []
    declare(lambda job: (runs.append(job.payload), running.run(job.pk)))
    job = services.enqueue("test", {"n": 1})
    assert [run(job), run(job)] == ["done", "done"]
    assert runs == [{"n": 1}]


@pytest.mark.django_db(transaction=True)
def test_of_several_workers_with_the_same_message_one_runs_it(declare, published):
    runs = []
    declare(runs.append)
    job = services.enqueue("test")
    workers = [threading.Thread(target=lambda: (running.run(job.pk), connection.close())) for _ in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(runs) == 1


def test_a_job_is_published_after_its_commit_and_never_after_a_rollback(
    declare, published, django_capture_on_commit_callbacks
):
    declare(print)
    with django_capture_on_commit_callbacks(execute=True):
        with transaction.atomic():
            services.enqueue("test")
            transaction.set_rollback(True)
        kept = services.enqueue("test")
        assert published == []
    assert published == [kept.pk]


def test_a_lost_message_is_resent_less_and_less_often(declare, published, clock):
    declare(print)
    services.enqueue("test")
    resent_at = []
    for second in range(3, 200, 3):
        clock.shift(3)
        sweeper.sweep()
        if published:
            resent_at.append(second)
            published.clear()
    assert resent_at == [3, 6, 12, 24, 48, 96, 156]


def test_a_job_is_still_resent_after_the_clock_is_put_back(declare, published, clock):
    declare(print)
    job = services.enqueue("test")
    clock.shift(timedelta(days=-400))
    sweeper.sweep()
    assert published == [job.pk]


def test_a_dead_workers_job_is_taken_back_until_its_attempts_are_spent(declare, published, clock):
    failures = []
    declare(raising(Killed()), on_failure=failures.append)
    job = services.enqueue("test")
    for _ in range(running.MAX_ATTEMPTS):
        with pytest.raises(Killed):
            running.run(job.pk)
        sweeper.sweep()
        assert run(job) == "running"  # its lease has not ended
        clock.shift(running.LEASE)
        sweeper.sweep()
    assert (run(job), job.attempts, failures) == ("failed", running.MAX_ATTEMPTS, [job])
    assert "worker stopped" in job.error


@pytest.mark.django_db(transaction=True)
def test_a_live_worker_renews_its_lease(declare, published, monkeypatch):
    def wait_for_renewal(job):
        while Job.objects.get().due_at == job.due_at:
            time.sleep(0.01)
            assert timezone.now() < job.started_at + timedelta(seconds=30)

    monkeypatch.setattr(running, "LEASE", timedelta(seconds=0.2))
    declare(wait_for_renewal)
    assert run(services.enqueue("test")) == "done"


def test_a_worker_that_lost_its_job_stops_and_changes_nothing(declare, published, clock):
    def stall(job):
        if job.attempts == 1:
            clock.shift(running.LEASE)
            sweeper.sweep()
            with pytest.raises(Killed):
                running.run(job.pk)
            running.report(job, 0.5, "late")
        raise Killed

    declare(stall)
    job = services.enqueue("test")
    assert (run(job), job.attempts, job.step) == ("running", 2, "")


def test_an_error_is_retried_and_then_shown_without_its_text(declare):
    declare(raising(ValueError("Ada Okafor")), on_failure=raising(KeyError()))
    job = services.enqueue("test")
    assert [run(job) for _ in range(5)] == ["pending"] * 4 + ["failed"]
    assert job.error == "An unexpected error stopped it (ValueError)."


def test_an_outage_of_the_database_does_not_use_up_a_jobs_attempts(declare):
    declare(raising(OperationalError("database or disk is full")))
    job = services.enqueue("test")
    assert {run(job) for _ in range(20)} == {"pending"}
    assert job.due_at <= timezone.now() + running.LONGEST_PAUSE
    declare(lambda job: None)
    assert run(job) == "done"


def test_a_refusal_fails_at_once_and_can_be_retried(declare):
    declare(raising(running.JobFailed("The table has one row.")))
    job = services.enqueue("test")
    assert (run(job), job.attempts, job.error) == ("failed", 1, "The table has one row.")
    declare(lambda job: None)
    services.retry(job)
    assert (run(job), job.error) == ("done", "")


def test_a_cancelled_job_stops_at_its_next_report_or_never_starts(declare):
    steps = []

    def work(job):
        for step in range(5):
            running.report(job, step / 5)
            steps.append(step)
            if step == 1:
                services.cancel(job)

    declare(work)
    started, waiting = services.enqueue("test"), services.enqueue("test")
    services.cancel(waiting)
    assert (run(started), run(waiting), steps) == ("cancelled", "cancelled", [0, 1])


def test_a_periodic_job_runs_once_a_period_and_does_not_pile_up(declare, published, clock):
    declare(lambda job: None, every=timedelta(hours=1))
    for _ in range(3):
        sweeper.sweep()
        clock.shift(timedelta(hours=1))
    run(Job.objects.get())
    for _ in range(3):
        sweeper.sweep()
        run(Job.objects.latest("pk"))
    assert Job.objects.get().status == "done"


def test_a_periodic_jobs_success_clears_its_earlier_failures_and_no_other_job(declare, published, clock):
    declare(raising(running.JobFailed("No room.")), every=timedelta(hours=1))
    asked = services.enqueue("test")
    sweeper.sweep()
    assert [run(job) for job in Job.objects.all()] == ["failed", "failed"]
    declare(lambda job: None, every=timedelta(hours=1))
    clock.shift(timedelta(hours=1))
    sweeper.sweep()
    run(latest := Job.objects.latest("pk"))
    assert set(Job.objects.all()) == {asked, latest}


@pytest.mark.parametrize(
    ("others", "status"),
    [(["dead"], "pending"), ([], "running"), (["dead", "alive"], "running"), (["dead", "elsewhere"], "running")],
)
def test_a_worker_takes_over_at_once_only_from_one_that_it_knows_to_be_dead(declare, published, clock, others, status):
    declare(raising(Killed()))
    job = services.enqueue("test")
    with pytest.raises(Killed):
        running.run(job.pk)
    here, unused = socket.gethostname(), 2**30
    places = {"dead": (here, unused), "alive": (here, os.getppid()), "elsewhere": ("another host", unused)}
    for host, pid in map(places.get, others):
        Heartbeat.objects.create(part=job.queue, host=host, pid=pid, at=timezone.now())
    sweeper.take_over(job.queue)
    job.refresh_from_db()
    assert (job.status, published) == (status, [job.pk] if status == "pending" else [])


def test_only_its_owner_or_an_admin_follows_and_cancels_a_job(declare, nurse, doctor):
    declare(print)
    job = services.enqueue("test", by=nurse)
    url = reverse("jobs:progress", args=[job.uuid])
    assert signed_in(doctor).post(url).status_code == 403
    assert "Waiting" in signed_in(nurse).get(url).text
    assert signed_in(nurse).post(url)["HX-Refresh"] == "true"
    assert run(job) == "cancelled"


def test_a_score_cannot_be_cancelled(admin):
    job = services.enqueue("score")
    signed_in(admin).post(reverse("jobs:progress", args=[job.uuid]))
    assert Job.objects.get(pk=job.pk).status == "pending"


def test_a_silent_worker_drops_out(clock):
    heartbeats.beat("quick")
    assert [str(found) for found in heartbeats.alive()] == ["quick"]
    clock.shift(timedelta(minutes=1))
    assert not heartbeats.alive()
    heartbeats.beat("slow")
    assert [str(found) for found in Heartbeat.objects.all()] == ["slow"]


def test_work_that_waits_behind_a_verification_is_done_before_it_ends(nurse, published, monkeypatch):
    monkeypatch.setattr(audit_jobs, "_BETWEEN_REPORTS", 0)
    register(nurse)
    verification, _new, interrupted, just_failed = map(services.enqueue, ("verify", "backup", "backup", "backup"))
    for job, minutes in ((interrupted, 5), (just_failed, 0)):
        Job.objects.filter(pk=job.pk).update(attempts=1, started_at=timezone.now() - timedelta(minutes=minutes))
    running.run(verification.pk)
    jobs = list(Job.objects.filter(pk__gte=verification.pk).order_by("pk"))
    assert [job.status for job in jobs] == ["done", "done", "done", "pending"]
    assert jobs[1].finished_at < jobs[0].finished_at and verifying.last().passed
