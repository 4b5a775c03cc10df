"""Break a running clinic while nurses save visits, and check that every acknowledged visit has exactly one result.

    sudo .venv/bin/python -m benchmarks.faults [--set-up single-pc|hospital] [--seconds 10] [FAULT ...]

It needs Linux, and root to mount a small disk of its own. It starts its own Postgres and Redis, on loopback.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.faults_rig import PASSWORD, Disk, Nurse, eventually
from benchmarks.servers import Postgres, Redis
from tests.support.installations import Installation, have_ended, wait_for

IMPORT_ROWS = 1000
HOSPITAL_ONLY = ("kill-redis", "freeze-redis", "restart-postgres")
FAULTS = (
    *("none", "kill-workers", "kill-web", "kill-everything"),
    *(*HOSPITAL_ONLY, "fill-disk", "kill-import", "kill-training"),
)


class Faults:
    """Each method is a fault, which is over when it returns."""

    def __init__(self, stack, folder, set_up, seconds):
        (folder / "disk").mkdir()
        self.stack, self.seconds, self.disk = stack, seconds, Disk(folder / "disk")
        stack.callback(subprocess.run, ["umount", "--lazy", self.disk.folder])
        variables, self.postgres = {"DIASCREEN_DATA": str(self.disk.folder / "data")}, None
        if set_up == "hospital":
            self.postgres = Postgres(self.disk.folder)
            stack.callback(self.postgres.crash)
            self.redis = Redis(folder)
            stack.callback(self.redis.crash)
            variables |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        for name in [
            name for name in os.environ if name.startswith(("DIASCREEN_", "DATABASE_URL", "REDIS_URL", "DJANGO_"))
        ]:
            del os.environ[name]  # nothing here may reach a real clinic
        os.environ.update(variables)
        self.clinic, self.imported = Installation(folder, **variables), 0
        self.user = make_clinic()
        stack.enter_context(self.clinic.running("serve")).family()

    def none(self):
        time.sleep(self.seconds)

    def kill_workers(self):
        """Each in the middle of a job, where it can be caught in one."""
        from clinic.jobs.models import Job

        deadline, caught = time.monotonic() + self.seconds, 0
        while time.monotonic() < deadline:
            workers = [self.clinic.child(name) for name in ("quick-worker", "slow-worker")]
            give_up = time.monotonic() + 15
            busy = Job.objects.filter(status="running", kind="score")
            while not busy.filter(pk__gt=caught).exists() and time.monotonic() < give_up:
                time.sleep(0.002)
            kill(workers)
            caught = Job.objects.latest("pk").pk

    def kill_web(self):
        deadline = time.monotonic() + self.seconds
        while time.monotonic() < deadline:
            time.sleep(1)
            web = self.clinic.child("web")
            kill([web, *web.children()])
            wait_for(self.clinic.is_listening)

    def kill_everything(self):
        time.sleep(self.seconds / 2)
        kill([psutil.Process(self.clinic.process.pid), *self.clinic.family()])
        self.stack.enter_context(self.clinic.running("serve"))
        time.sleep(self.seconds / 2)

    def kill_redis(self):
        self.redis.crash()
        time.sleep(self.seconds)
        self.redis.start()

    def freeze_redis(self):
        self.redis.process.send_signal(signal.SIGSTOP)
        time.sleep(self.seconds)
        self.redis.process.send_signal(signal.SIGCONT)

    def restart_postgres(self):
        self.postgres.crash()
        time.sleep(self.seconds)
        self.postgres.start()

    def fill_disk(self):
        if not self.postgres:
            from django.db import connection

            # SQLite would otherwise go on for a while in the room that its log file already has.
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
            connection.close()
        with self.disk.full():
            time.sleep(self.seconds)
        if self.postgres:
            self.postgres.start()

    def kill_import(self):
        from patients.models import Visit

        run = start_import(self.user, IMPORT_ROWS)
        imported = Visit.objects.filter(date__year=2024)
        eventually(lambda: imported.count() > IMPORT_ROWS / 2)
        kill([self.clinic.child("slow-worker")])
        assert imported.count() < IMPORT_ROWS, "the import ended before it was killed"
        assert finished(run.job).attempts == 2
        assert imported.count() == imported.values("patient").distinct().count() == IMPORT_ROWS
        self.imported = IMPORT_ROWS

    def kill_training(self):
        from clinic.jobs.models import Job

        run = start_training(self.user, 40_000)
        eventually(lambda: Job.objects.get(pk=run.job_id).progress > 0.1)
        worker = self.clinic.child("slow-worker")
        children = worker.children()
        kill([worker])
        assert not Job.objects.get(pk=run.job_id).is_finished, "the training ended before it was killed"
        wait_for(lambda: have_ended(children), 30)
        assert finished(run.job).attempts == 2
        run.refresh_from_db()
        assert run.auroc > 0.5 and run.data_set.runs.count() == 1


def start_import(user, count):
    from patients.imports import services
    from patients.imports.source import Choices

    rows = [f"Row {letters(n)},F,{30 + n % 50},{55 + n % 40},165,2024-03-15" for n in range(count)]
    content = "\n".join(["name,sex,age,weight_kg,height_cm,visit_date", *rows]).encode()
    run = services.upload(by=user, name="register.csv", content=content)
    services.choose(by=user, run=run, choices=Choices())
    run.refresh_from_db()
    if run.job:  # a small file is previewed at once
        finished(run.job)
    services.commit(by=user, run=run)
    run.refresh_from_db()
    return run


def start_training(user, count):
    from mlops.lab.services import data_sets, runs
    from patients.tables.proposal import propose
    from tests.mlops.tables import as_csv, screened

    table = data_sets.upload(by=user, name="table.csv", content=as_csv(screened(count)))
    data_sets.confirm(by=user, data_set=table, layout=propose(data_sets.table_of(table)), label="diabetes")
    finished(table.job)
    table.refresh_from_db()
    return runs.start_run(by=user, data_set=table)


def letters(number):
    return "".join("bdfgklmnrs"[int(digit)] + "a" for digit in f"{number:04}").title()


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: have_ended(processes))


def finished(job):
    job = eventually(lambda: type(job).objects.filter(pk=job.pk).exclude(status__in=job.UNFINISHED).first(), 900)
    assert job.status == "done", job.error
    return job


def make_clinic():
    from clinic.cli import _django

    _django.open_clinic(create=True)
    from clinic.accounts.models import Facility, User
    from clinic.accounts.services import create_admin

    user = User(username="nurse", roles=["nurse"])
    return create_admin(user=user, password=PASSWORD, facility=Facility(name="Fault run"))


@contextmanager
def working(nurses):
    for nurse in nurses:
        nurse.save_seconds, nurse.failures = [], 0
        nurse.may_work.set()
    before = sum(len(nurse.acknowledged) for nurse in nurses)
    wait_for(lambda: sum(len(nurse.acknowledged) for nurse in nurses) > before)
    yield
    after = [len(nurse.acknowledged) for nurse in nurses]
    wait_for(lambda: all(len(nurse.acknowledged) > count for nurse, count in zip(nurses, after, strict=True)))
    for nurse in nurses:
        nurse.rest()


def run(set_up, names, seconds):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="diascreen-faults-")))
        folder.chmod(0o755)
        faults = Faults(stack, folder, set_up, seconds)
        from clinic.audit.verifying import verify
        from patients.models import Visit
        from predictions.models import Screening

        nurses = [Nurse(faults.clinic.url, seed) for seed in range(2)]
        for nurse in nurses:
            nurse.start()
        counted = 0
        for name in names:
            with working(nurses):
                getattr(faults, name.replace("-", "_"))()
                ended = time.monotonic()
            eventually(lambda: not Screening.objects.filter(status="pending").exists())
            caught_up = time.monotonic() - ended
            acknowledged = [visit for nurse in nurses for visit in nurse.acknowledged]
            current = Screening.objects.filter(is_current=True, status="done")
            results = Counter(map(str, current.values_list("visit__origin", flat=True)))
            lost = sum(not results[visit] for visit in acknowledged)
            doubled = max(Visit.objects.count(), Screening.objects.count()) - len(acknowledged) - faults.imported
            slowest = max(max(nurse.save_seconds) for nurse in nurses)
            print(
                f"| {set_up} | {name} | {len(acknowledged) - counted} | {lost} | {doubled} "
                f"| {sum(nurse.failures for nurse in nurses)} | {slowest:.2f} | {caught_up:.0f} |",
                flush=True,
            )
            assert not lost and not doubled and len(results) == len(acknowledged) + faults.imported
            counted = len(acknowledged)
        verification = verify()
        assert verification.passed, verification.findings


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"default: all of {', '.join(FAULTS)}")
    parser.add_argument("--set-up", choices=["single-pc", "hospital"], help="default: both")
    parser.add_argument("--seconds", type=float, default=10, help="how long each fault lasts")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.faults) - set(FAULTS):
        parser.error(f"no such fault: {', '.join(unknown)}")
    if arguments.inside:
        fitting = [name for name in FAULTS if arguments.set_up == "hospital" or name not in HOSPITAL_ONLY]
        return run(
            arguments.set_up, [name for name in fitting if name in (arguments.faults or FAULTS)], arguments.seconds
        )
    print("| Set-up | Fault | Visits | Lost | Doubled | Forms sent again | Slowest answer, s | All scored after, s |")
    print("|---|---|--:|--:|--:|--:|--:|--:|", flush=True)
    for set_up in [arguments.set_up] if arguments.set_up else ["single-pc", "hospital"]:
        again = [sys.executable, "-m", "benchmarks.faults", *sys.argv[1:], "--inside", "--set-up", set_up]
        if failure := subprocess.run(["unshare", "--mount", *again]).returncode:
            return failure
    return 0


if __name__ == "__main__":
    sys.exit(main())
