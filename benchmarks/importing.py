"""An import while `diascreen serve` runs, against `bulk_create` of every row that it wrote.

The register is fictional: two visits a person on average, over five years, with names as unevenly spread as real ones.
It goes into an empty clinic. The page's import is timed from pressing Import until it is done, with its upload and
preview apart; the command from start to exit. `bulk_create` starts from finished objects, already encrypted and signed,
and fills each emptied table in one transaction, with the same settings of the garbage collector.
Scoring is timed afterwards, and on SQLite so is each command that goes through the whole store.
Postgres is timed too if DIASCREEN_TEST_POSTGRES_URL and DIASCREEN_TEST_REDIS_URL are set.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext, suppress
from datetime import date, timedelta
from pathlib import Path
from random import Random

import psutil

from benchmarks.names import Names
from benchmarks.report import figure
from benchmarks.visitors import browser_headers
from clinic.cli import _django
from tests.support.forms import Visitor
from tests.support.installations import Installation, hospital_services, wait_for

HEADER = "Date,Name,Sex,DOB,Phone,Village,Wt (kg),Ht (cm),Waist (cm),BP,FBS (mmol/L),Family history".split(",")  # noqa: SIM905
# The set-up, the way in and the number of visits.
RUNS = [("SQLite", "page", 100_000), ("SQLite", "command", 10_000), ("Postgres", "page", 100_000)]
QUICK_VISITS = 1000
SCORED_VISITS = 1000
TARGET = 5


def write_register(path, visits, seed=0):
    dice, today = Random(seed), date.today()  # noqa: DTZ011
    names, rows = Names(dice), []
    villages = [names.draw().split()[-1] for _ in range(40)]
    while len(rows) < visits:
        born = today - timedelta(days=dice.randrange(24 * 365, 85 * 365))
        person = [names.draw(), dice.choice("FM"), f"{born:%d/%m/%Y}", names.phone(), dice.choice(villages)]
        height, bmi = round(dice.gauss(166, 8)), max(17, dice.gauss(26, 4))
        for _ in range(dice.choice((1, 1, 2, 4))):
            day, systolic = today - timedelta(days=dice.randrange(5 * 365)), round(dice.gauss(128, 16))
            body = [f"{bmi * (height / 100) ** 2 + dice.gauss(0, 2):.1f}", height, round(bmi * 3.3 + dice.gauss(0, 4))]
            tests = [f"{systolic}/{round(systolic * 0.62)}", f"{4 + dice.lognormvariate(0.2, 0.7):.1f}"]
            rows.append((day, [f"{day:%d/%m/%Y}", *person, *body, *tests, dice.choice("NNY")]))
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *(row for _day, row in sorted(rows[:visits], key=lambda dated: dated[0]))])


def until(is_done, process):
    """The seconds that it takes, and the process's peak memory in MB."""
    began, peak = time.perf_counter(), 0
    while not is_done():
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss >> 20)
        time.sleep(0.1)
    return time.perf_counter() - began, peak


def command(installation, *arguments):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(installation.command(*arguments), env=installation.environment, **quiet)
    measured = until(lambda: process.poll() is not None, process)
    assert process.returncode == 0, arguments
    return measured


def by_page(installation, file, name):
    from clinic.accounts.models import User
    from patients.imports.models import Import

    def job_is_done():
        job = Import.objects.select_related("job").defer("preview_json").get().job
        assert not job.error, job.error
        return job.is_finished

    nurse, worker = Visitor(installation.url), installation.child("slow-worker")
    installation.run("adduser", "nurse", "--role", "nurse").check_returncode()
    user = User.objects.get(username="nurse")
    nurse.session.cookies.update(dict(pair.split("=") for pair in browser_headers(user)["Cookie"].split("; ")))
    began = time.perf_counter()
    columns = nurse.submit("/imports/", files={"file": (file.name, file.read_bytes())})
    preview = nurse.send(columns.form_with("column_0"))
    until(job_is_done, worker)
    figure(f"Upload, check the columns and preview {name}", f"{time.perf_counter() - began:.0f} s")
    commit = nurse.open(preview.url).form_with("commit")
    began = time.perf_counter()
    nurse.send(commit)
    peak = until(job_is_done, worker)[1]
    return time.perf_counter() - began, peak


@contextmanager
def emptied(model):
    """Afterwards the table is as it was, once it has been filled with the same rows."""
    from django.db import connection, transaction

    if connection.vendor == "sqlite":
        with connection.constraint_checks_disabled(), connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
            yield
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"TRUNCATE {model._meta.db_table} CASCADE")
            yield
            transaction.set_rollback(True)


def bulk_create_again(before):
    """The seconds that it takes, and the number of rows."""
    from django.db import connection, transaction

    from clinic.audit.models import Event
    from patients.imports.collector import few_collections

    seconds, count = 0, 0
    for model in (model for model, had in before.items() if model._base_manager.count() > had):
        with few_collections():
            rows = list(model._base_manager.order_by("pk"))
            # Scoring has begun, and its events are not the import's.
            later = [row for row in rows if model is Event and row.action == "screening.scored"]
            rows = [row for row in rows if row.action != "screening.scored"] if later else rows
            with emptied(model):
                began = time.perf_counter()
                with transaction.atomic():
                    model._base_manager.bulk_create(rows, batch_size=2000)
                    if connection.vendor == "postgresql":
                        connection.check_constraints()  # as a commit would
                seconds += time.perf_counter() - began
                model._base_manager.bulk_create(later)
        count += len(rows)
    return seconds, count


def score_some(name):
    from clinic.jobs import running
    from clinic.jobs.models import Job
    from predictions.models import Screening

    def score(jobs):
        for pk in jobs:
            running.run(pk)
        return Screening.objects.filter(job__in=jobs, status="done").count()

    waiting = Screening.objects.filter(job__status=Job.Status.PENDING).order_by("pk").values_list("job", flat=True)
    jobs = list(dict.fromkeys(waiting[:SCORED_VISITS]))
    if jobs[1:]:
        score(jobs[:1])  # loads the model
        began = time.perf_counter()
        rate = (scored := score(jobs[1:])) / (time.perf_counter() - began)
        figure(f"Scoring after the import, {name}", f"{rate:,.0f} visits/s, over {scored:,} of them")


def whole_store_commands(installation, name):
    folder = installation.folder
    key = installation.run("recovery-key").stdout.strip()
    (folder / "restored").mkdir()
    elsewhere = Installation(folder / "restored", DIASCREEN_RECOVERY_KEY=key)
    for where, *arguments in (
        (installation, "export", folder / "export.csv"),
        (installation, "verify"),
        (installation, "rebuild"),
        (installation, "backup", folder / "backup.age"),
        (elsewhere, "restore", folder / "backup.age"),
    ):
        seconds, peak = command(where, *arguments)
        figure(f"`diascreen {arguments[0]}`, {name}", f"{seconds:.0f} s, {peak} MB")


def measure(folder, set_up, way, visits):
    installation, file, name = Installation(folder), folder / "register.csv", f"{visits:,} visits, {set_up}"
    os.environ["DIASCREEN_DATA"] = installation.environment["DIASCREEN_DATA"]
    write_register(file, visits)
    _django.open_clinic(create=True)
    from django.apps import apps

    from clinic.jobs.models import Heartbeat
    from patients.models import Visit

    before = {model: model._base_manager.count() for model in apps.get_models()}
    with installation.running("serve"):
        wait_for(lambda: Heartbeat.objects.filter(part="slow").exists())
        if way == "page":
            seconds, peak = by_page(installation, file, name)
        else:
            seconds, peak = command(installation, "import", file, "--confirm-unusual")
    assert Visit.objects.count() > 0.99 * visits
    floor, rows = bulk_create_again(before)
    measured = f"{seconds / floor:.1f} times: {seconds:.0f} s, {peak} MB; bulk_create of {rows:,} rows {floor:.1f} s"
    figure(f"Import by {way}, {name}", measured, f"{TARGET} times bulk_create", seconds <= TARGET * floor)
    if way == "page":
        score_some(name)
    if way == "page" and set_up == "SQLite":
        whole_store_commands(installation, name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--one", nargs=3, metavar=("SET_UP", "WAY", "VISITS"), help="such as: SQLite command 100000")
    arguments = parser.parse_args()
    if arguments.one:
        set_up, way, visits = arguments.one
        services = hospital_services() if set_up == "Postgres" else nullcontext({"DATABASE_URL": "", "REDIS_URL": ""})
        with tempfile.TemporaryDirectory() as folder, services as variables:
            os.environ.update(variables)
            measure(Path(folder), set_up, way, int(visits))
        return
    for set_up, way, visits in RUNS:  # a process each, since Django is set up once
        if set_up == "SQLite" or os.environ.get("DIASCREEN_TEST_POSTGRES_URL"):
            one = [set_up, way, str(QUICK_VISITS if arguments.quick else visits)]
            subprocess.run([sys.executable, "-m", "benchmarks.importing", "--one", *one], check=True)


if __name__ == "__main__":
    main()
