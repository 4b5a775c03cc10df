"""The commands that start a clinic, run as a user runs them."""

import base64
import os
import pty
import signal
import socket
import subprocess
import sys

import pytest
import requests

from tests.support.installations import ROOT, Installation, free_port, have_ended, wait_for

SCORE_A_VISIT = """
    from tests.support.installations import wait_for
    from tests.support.records import LOW, add_visit, register
    facility = Facility.objects.first() or Facility.objects.create(name="Clinic")
    nurse, _ = User.objects.get_or_create(username="nurse", roles=["nurse"], facility=facility)
    visit = add_visit(nurse, register(nurse), **LOW)
    print(wait_for(lambda: Screening.objects.filter(visit=visit, status="done").first()).band)
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Made by `manage.py`, as a developer would."""
    made = Installation(tmp_path_factory.mktemp("prepared"), DJANGO_SUPERUSER_PASSWORD="a long test password")
    for arguments in (["migrate"], ["createsuperuser", "--no-input", "--username", "Boss"]):
        done = made.manage(*arguments)
        assert done.returncode == 0, done.stderr
    return made


@pytest.fixture
def clinic(prepared, tmp_path):
    copy = Installation(tmp_path)
    copy.copy_store(prepared)
    return copy


def test_a_clinic_scores_restarts_what_dies_and_stops_at_ctrl_c(installation):
    with installation.running("serve"):
        assert requests.get(installation.url).url.endswith("/setup/")
        killed = [installation.child(name) for name in ("web", "quick-worker", "slow-worker")]
        killed += killed[0].children()
        for process in killed[:3]:
            process.kill()
        wait_for(lambda: have_ended(killed))
        assert installation.python(SCORE_A_VISIT) == "low"
        wait_for(installation.is_listening)
        assert requests.get(installation.url).ok

        second = installation.run("serve", "--port", free_port())
        assert second.returncode == 1 and "already running" in second.stderr
        family = installation.family()
    assert installation.process.returncode == 0
    wait_for(lambda: have_ended(family), 10)
    assert f"DiaScreen is at {installation.url}/" in installation.log.read_text()
    assert "Traceback" not in installation.log.read_text()


def test_killing_the_launcher_leaves_no_orphan_and_the_next_start_finishes_the_work(clinic):
    with clinic.running("serve"):
        family = clinic.family()
        clinic.process.kill()
        wait_for(lambda: have_ended(family), 30)
    # As a power cut leaves things: a job that was running, and files with nothing in them.
    clinic.python("""
        from tests.support.records import LOW, add_visit, register
        nurse = User.objects.create(username="nurse", roles=["nurse"], facility=Facility.objects.get())
        add_visit(nurse, register(nurse), **LOW)
        Job.objects.update(status="running", attempts=1)
    """)
    (clinic.folder / "data/broker/1-empty.quick").touch()
    with clinic.running("serve"):
        clinic.python("""
            from tests.support.installations import wait_for
            wait_for(lambda: Screening.objects.get().status == "done" and Heartbeat.objects.count() == 3)
            wait_for(Job.objects.filter(kind="tidy", status="done").exists)
            wait_for(Job.objects.filter(kind="seal", status="done").exists)
            from clinic.audit import services as audit
            audit.note(None, "last.thing")
        """)
    assert "starting it again" not in clinic.log.read_text()
    assert clinic.python("print(Event.objects.get(action='last.thing').seal is not None)") == "True"


def test_closing_the_terminal_stops_everything(clinic):
    terminal, its_end = pty.openpty()
    command = ["setsid", "--ctty", *clinic.command("serve", "--port", clinic.port)]
    clinic.process = subprocess.Popen(
        command,
        env=clinic.environment,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        **dict.fromkeys(("stdin", "stdout", "stderr"), its_end),
    )
    try:
        os.close(its_end)
        family = clinic.family()
        os.close(terminal)
        assert clinic.process.wait(60) == 0
        wait_for(lambda: have_ended(family), 10)
    finally:
        clinic.process.kill()


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        refused = Installation(tmp_path).run("serve", "--port", taken.getsockname()[1])
    assert refused.returncode == 1 and "is in use. Choose another with --port" in refused.stderr


def test_a_missing_or_wrong_master_key_stops_the_start_and_no_new_one_is_made(clinic):
    key = clinic.folder / "data/master.key"
    key.unlink()
    missing = clinic.run("serve", "--port", clinic.port)
    assert missing.returncode == 1 and "master key is missing" in missing.stderr and not key.exists()
    key.write_bytes(base64.b64encode(bytes(32)))
    for command in (["serve"], ["process", "web"]):
        wrong = clinic.run(*command, "--port", clinic.port)
        assert wrong.returncode == 1 and "does not belong to this database" in wrong.stderr
        assert "Traceback" not in wrong.stderr + missing.stderr


def test_a_lost_database_stops_the_start_and_no_empty_one_takes_its_place(clinic):
    for file in (clinic.folder / "data").glob("diascreen.sqlite3*"):
        file.unlink()
    lost = clinic.run("serve", "--port", clinic.port)
    assert lost.returncode == 1 and "database is missing" in lost.stderr
    assert not (clinic.folder / "data/diascreen.sqlite3").exists()


def test_the_demo_never_touches_the_clinic_that_the_shell_is_set_up_for(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    elsewhere = {
        "DATABASE_URL": f"postgres://127.0.0.1:{free_port()}/real",
        "REDIS_URL": f"redis://127.0.0.1:{free_port()}/0",
        "DIASCREEN_BACKUPS": str(tmp_path / "backups"),
    }
    demo = Installation(tmp_path, TMPDIR=str(scratch), **elsewhere)
    process = subprocess.Popen(demo.command("demo", "--port", demo.port), env=demo.environment)
    try:
        wait_for(lambda: list(scratch.glob("*/master.key")))
    finally:
        process.terminate()
    assert process.wait(60) == 0
    assert list(tmp_path.rglob("*")) == [scratch]


def test_the_development_server_signs_a_superuser_in_and_logs_no_query(clinic):
    command = [sys.executable, ROOT / "manage.py", "runserver", "--noreload", str(clinic.port)]
    server = subprocess.Popen(command, env=clinic.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    try:
        wait_for(clinic.is_listening)
        browser = requests.Session()
        assert browser.get(f"{clinic.url}/static/app.css").ok
        browser.get(f"{clinic.url}/sign-in/?name=Okafor")
        token = next(value for name, value in browser.cookies.items() if "csrf" in name)
        form = {"username": "boss", "password": "a long test password", "csrfmiddlewaretoken": token}
        assert "Sign out" in browser.post(f"{clinic.url}/sign-in/", form).text
    finally:
        server.terminate()
    assert b"Okafor" not in server.communicate()[0]


def test_a_slow_worker_that_has_grown_ends_once_it_is_idle(clinic):
    printed = clinic.python("""
        import time
        from celery.signals import task_postrun, task_prerun
        from clinic.operations import processes
        processes._WORKER_IDLE_SECONDS = 0
        processes._end_when_grown()
        task_prerun.send(None)
        kept = b"x" * 60_000_000
        time.sleep(1.5)
        print("the job ended", flush=True)
        task_postrun.send(None)
        time.sleep(60)
        print("still here")
    """)
    assert printed == "the job ended"
