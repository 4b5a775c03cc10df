"""The system page, the recovery key's pages, the probes and the logs."""

import json
import logging
import re
import shutil
from datetime import timedelta

import pytest
import time_machine
from django.db import OperationalError
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from clinic.accounts.services import create_admin
from clinic.jobs import heartbeats, services
from clinic.jobs.models import Job
from clinic.operations import logs
from clinic.operations.backups import recovery
from clinic.operations.models import RecoveryKey
from clinic.operations.status import Status
from predictions.models import Screening
from predictions.services import scoring
from tests.support.people import signed_in
from tests.support.records import LOW, add_visit, register, run_jobs

KEY_PAGE, SYSTEM = "/system/recovery-key/", "/system/"


def start_workers():
    for part in ("quick", "slow", heartbeats.SWEEP):
        heartbeats.beat(part)


def shown_key(client):
    page = client.get(KEY_PAGE)
    hidden = dict(re.findall(r'name="(public|proof)" value="(\w+)"', page.text))
    return page.context["prefix"] + "".join(page.context["groups"]), hidden


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "clinic")
    caplog.handler.setFormatter(logs.JsonFormatter())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_the_first_admin_is_led_to_the_recovery_key_until_it_is_confirmed(admin, nurse):
    create_admin(user=admin, password=None, facility=admin.facility)
    client = signed_in(admin)
    assert client.get("/").url == KEY_PAGE
    assert signed_in(nurse).get("/").status_code == 200

    earlier, _ = shown_key(client)
    secret, hidden = shown_key(client)
    assert secret[-8:] not in client.post(KEY_PAGE, hidden).text
    assert "not how this key ends" in client.post(KEY_PAGE, hidden | {"ending": earlier[-8:]}).text
    assert not RecoveryKey.objects.exists()

    for _ in range(2):
        assert client.post(KEY_PAGE, hidden | {"ending": f"{secret[-8:-3]} {secret[-3:]}".lower()}).url == "/"
    assert RecoveryKey.objects.get().public == str(recovery.parse(secret).to_public())
    assert Job.objects.filter(kind="backup").count() == 1
    assert "first backup has not finished" in client.get("/").text


@pytest.mark.django_db(transaction=True)
def test_home_shows_the_age_of_the_backup_and_offers_it(admin, settings, tmp_path):
    settings.BACKUP_FOLDER = tmp_path
    assert "Nothing is being backed up" in signed_in(admin).get("/").text
    recovery.adopt(by=admin, public=recovery.generate()[1])
    signed_in(admin).post(reverse("operations:back-up"))
    run_jobs()
    assert "backup failed" not in signed_in(admin).get("/").text
    with time_machine.travel(timezone.now() + timedelta(days=3, minutes=1)):
        home = signed_in(admin).get("/").text
        assert "3\xa0days ago" in home and "There is no recent backup" in home
    downloaded = b"".join(signed_in(admin).post(reverse("operations:download")))
    assert downloaded == next(tmp_path.iterdir()).read_bytes()
    assert not Status().wants_copy


def test_stopped_workers_and_a_full_disk_reach_the_admins_home(admin, monkeypatch):
    usage = shutil.disk_usage(".")
    with time_machine.travel(timezone.now() + timedelta(minutes=5)):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**6))
        home = signed_in(admin).get("/").text
        assert "Background work has stopped" in home and "nearly full" in home
        assert signed_in(admin).get(SYSTEM).text.count("No worker") == 2
        start_workers()
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**11))
        home = signed_in(admin).get("/").text
        assert "Background work has stopped" not in home and "nearly full" not in home


def test_an_admin_retries_a_failed_score(admin, nurse, monkeypatch):
    add_visit(nurse, register(nurse), **LOW)
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "score_job", None)
        run_jobs()
    retry = reverse("operations:retry", args=[Screening.objects.get(status="failed").job.uuid])
    client = signed_in(admin)
    assert retry in client.get(SYSTEM).text
    client.post(retry)
    run_jobs()
    assert Screening.objects.get().band == "low"
    assert "None in the last 30 days" in client.get(SYSTEM).text


def test_an_admin_does_not_read_the_error_of_someone_elses_upload(admin, nurse):
    job = services.enqueue("tidy", by=nurse)
    job.status, job.finished_at, job.error = "failed", timezone.now(), "Row 3: Ada Okafor"
    job.save()
    page = signed_in(admin).get(SYSTEM).text
    assert "Okafor" not in page and "who started it" in page


def test_metrics_tell_the_queues_age_and_count_requests_by_route(db):
    services.enqueue("score")
    start_workers()
    assert Client().get("/readyz").json() == {"database": True, "workers": True}
    with time_machine.travel(timezone.now() + timedelta(seconds=20)):
        families = text_string_to_metric_families(Client().get("/metrics").text)
    found = {(sample.name, *sample.labels.values()): sample.value for f in families for sample in f.samples}
    assert found["diascreen_queue_age_seconds", "quick"] >= 20
    assert found["diascreen_workers", "slow"] == found["diascreen_database_up",] == 1
    assert any("operations:ready" in key for key in found)


@pytest.mark.parametrize(
    ("token", "sent", "status"),
    [("", "", 401), ("", "Bearer ", 401), ("abc", "Bearer abd", 401), ("abc", "Bearer abc", 200)],
)
def test_beyond_loopback_metrics_need_their_token(db, settings, token, sent, status):
    settings.PUBLIC_HOSTS, settings.METRICS_TOKEN = ["clinic.test"], token
    assert Client().get("/metrics", headers={"Authorization": sent}).status_code == status


def test_without_a_database_it_is_alive_but_not_ready_and_says_why(admin, monkeypatch):
    def fail():
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(heartbeats, "alive", fail)
    assert [Client().get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert "diascreen_database_up 0" in Client().get("/metrics").text
    page = signed_in(admin).get(SYSTEM, headers={"Accept": "text/html"})
    assert page.status_code == 503 and "disk is full" in page.text


@pytest.mark.parametrize("step", ["of", "keep_alive"])
def test_an_outage_met_while_checking_the_sign_in_is_explained_too(nurse, monkeypatch, step):
    def fail(*_):
        raise OperationalError("database or disk is full")

    client = signed_in(nurse)
    client.raise_request_exception = False
    monkeypatch.setattr(f"clinic.accounts.sign_ins.{step}", fail)
    page = client.post("/", headers={"Accept": "text/html"})
    assert page.status_code == 503 and "disk is full" in page.text and "reload it" in page.text


def test_logs_hold_the_route_and_the_errors_place_but_nothing_that_was_typed(admin, logged, monkeypatch):
    def fail():
        raise ValueError("Ada Okafor")

    monkeypatch.setattr(heartbeats, "alive", fail)
    client = signed_in(admin)
    client.raise_request_exception = False
    client.get("/Okafor/")
    response = client.post(f"{SYSTEM}?name=Okafor", {"name": "Okafor"})
    logging.getLogger("celery").error("Task raised %(exc)s", {"exc": "ValueError('Okafor')"})
    logging.getLogger("kombu").error("Lost: %r", ValueError("Okafor"))
    assert "Okafor" not in str(logged())
    error, request = (line for line in logged() if line.get("request") == response["X-Request-ID"])
    assert error["error"]["type"] == "ValueError" and error["error"]["at"][-1].endswith(" fail")
    assert (request["method"], request["route"], request["status"]) == ("POST", "operations:system", 500)
