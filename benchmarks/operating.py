"""The single-PC set-up: idle memory, restart, `--help`, and upkeep on a large store.

    python -m benchmarks.operating [--quick] [--store FOLDER]

Memory is summed over every process of `diascreen serve` after visits, an import, an export, a FHIR request, a REST
score, an upload and a training run, and then 15 s of rest. A 100-tree forest is then activated and scores a visit and a
REST call; that is measured at once, and after 75 s of rest. PSS counts a shared page once, RSS once for each process.
A restart is the median of three, from the command to the sign-in page.
With --store it works on a copy of that data folder instead. It times the restart, the admin's pages (the slowest of 20)
and, without --quick, a backup, restore, verify and rebuild, which are long work at a million patients.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import requests

from benchmarks.faults_rig import PASSWORD, Nurse
from benchmarks.report import figure
from tests.mlops.tables import as_csv, screened
from tests.support.forms import Visitor
from tests.support.installations import Installation

ACTIVATE_A_FOREST = """
    from benchmarks.faults import finished
    from mlops.lab.services import runs
    from mlops.ml.recipes.recipe import Recipe
    from predictions.services import versions
    run = runs.start_run(by=None, data_set=DataSet.objects.get(), recipe=Recipe("forest", "forest"))
    finished(run.job)
    versions.activate(by=None, version=runs.make_candidate(by=None, run=run), reason="Benchmark")
"""
AWAIT_SCORES = """
    from tests.support.installations import wait_for
    wait_for(lambda: not Screening.objects.exclude(status="done").exists())
    print(Screening.objects.latest("pk").version.kind)
"""
PAGES = ("/", "/system/", "/readyz", "/metrics")


def add_user(clinic, name, *options):
    roles = [word for role in ("nurse", "doctor", "admin") for word in ("--role", role)]
    added = clinic.run("adduser", name, *roles, *options, "--password-stdin", input=PASSWORD)
    assert added.returncode == 0, added.stderr


def signed_in(clinic, name):
    person = Visitor(clinic.url)
    person.submit("/sign-in/", username=name, password=PASSWORD)
    return person


def work_with_files(person, rows):
    lines = [f"Ada {'bdfgklmnrs'[n % 10] * (2 + n // 10)}a,F,{30 + n % 50},{55 + n % 40},165" for n in range(100)]
    register = "\n".join(["Name,Sex,Age,Weight (kg),Height (cm)", *lines]).encode()
    run = person.submit("/imports/", {"file": ("register.csv", register)}).url
    run = person.send(person.open(run).form_with("results")).url
    person.send(person.wait(run, "/commit/").form_with("/commit/"))
    person.wait(run, "/undo/")
    person.send(person.open("/export/").forms[0], format="xlsx")
    data_set = person.submit(person.submit("/lab/upload/", {"file": ("camp.csv", as_csv(screened(rows)))}).url).url
    person.wait(data_set, "Train a model")
    person.wait(person.submit(data_set).url, "/candidate/")


def score(clinic, token):
    """Returns the kind of model that scored."""
    Nurse(clinic.url, seed=time.time()).see_patient()
    values = {"age": "52", "sex": "female", "weight": "84 kg", "height": "160 cm", "glucose": "6.1 mmol/L"}
    requests.post(f"{clinic.url}/api/v1/score/", json=values, headers=token, timeout=60).raise_for_status()
    return clinic.python(AWAIT_SCORES)


def idle_memory(clinic, work, rest, has_target=True):
    time.sleep(rest)
    everyone = [psutil.Process(clinic.process.pid), *clinic.family()]
    sizes = [process.memory_full_info() for process in everyone]
    shared_once, each_time = (sum(getattr(size, kind) for size in sizes) / 1e6 for kind in ("pss", "rss"))
    target = ("under 500 MB", shared_once < 500) if has_target else ()
    figure(work, f"{shared_once:.0f} MB PSS ({each_time:.0f} MB RSS)", *target)


def restart(clinic, work, times):
    def once():
        began = time.monotonic()
        with clinic.running("serve"):
            requests.get(f"{clinic.url}/sign-in/", timeout=60).raise_for_status()
            return time.monotonic() - began

    seconds = statistics.median(once() for _ in range(times))
    figure(work, f"{seconds:.1f} s", "within 5 s", seconds < 5)


def timed(clinic, *arguments, exits=(0,)):
    """Seconds, and the most memory in MB."""
    began = time.monotonic()
    process = psutil.Popen(clinic.command(*arguments), env=clinic.environment, stdout=subprocess.DEVNULL)
    most = 0
    while process.poll() is None:  # sampled, since the kernel's peak includes this process's memory at the fork
        most = max(most, process.memory_info().rss)
        time.sleep(0.005)
    assert process.returncode in exits, arguments
    return time.monotonic() - began, most / 1e6


def new_clinic(clinic, is_quick):
    add_user(clinic, "nurse")
    clinic.run("recovery-key")
    token = {"Authorization": "Bearer " + re.search(r"dia_\S+", clinic.run("token", "nurse").stdout)[0]}
    with clinic.running("serve"):
        work_with_files(signed_in(clinic, "nurse"), 300 if is_quick else 5000)
        patient = {
            "resourceType": "Patient",
            "name": [{"text": "Bola Eze"}],
            "gender": "male",
            "birthDate": "1970-03-14",
        }
        requests.post(f"{clinic.url}/fhir/Patient", json=patient, headers=token, timeout=60).raise_for_status()
        assert score(clinic, token) == "additive"
        idle_memory(clinic, "Idle memory, all processes, default model", 0 if is_quick else 15)
        clinic.python(ACTIVATE_A_FOREST)
        assert score(clinic, token) == "joblib"
        idle_memory(clinic, "Memory just after the forest has scored a visit and a REST call", 0, has_target=False)
        idle_memory(clinic, "Idle memory, all processes, forest active", 0 if is_quick else 75)
    restart(clinic, "Restart to the first page", 1 if is_quick else 3)
    seconds = statistics.median(timed(clinic, "--help")[0] for _ in range(5))
    figure("`diascreen --help`", f"{seconds:.2f} s", "within 0.3 s", seconds < 0.3)


def large_clinic(clinic, is_quick):
    add_user(clinic, "operator", "--facility", clinic.python("print(Facility.objects.earliest('pk').name)"))
    key = clinic.run("recovery-key").stdout
    size = f"{int(clinic.python('print(Patient.objects.count())')):,} patients"
    restart(clinic, f"Restart to the first page, {size}", 1 if is_quick else 3)
    with clinic.running("serve"):  # which begins the night's backup or verification, as in a clinic
        browser = signed_in(clinic, "operator").session
        for page in PAGES:
            answers = [browser.get(clinic.url + page, allow_redirects=False) for _ in range(21)][1:]
            assert {answer.status_code for answer in answers} == {200}, page
            slowest = 1000 * max(answer.elapsed.total_seconds() for answer in answers)
            figure(f"Admin's `{page}`, {size}", f"{slowest:.0f} ms", "under 100 ms", slowest < 100)
    if is_quick:
        return
    file, bare = clinic.folder / "backup.age", Installation(clinic.folder / "bare", DIASCREEN_RECOVERY_KEY=key)
    for where, *command in ((clinic, "backup", file), (bare, "restore", file), (clinic, "verify"), (clinic, "rebuild")):
        # A store made for benchmarks has rows without audit events, which `verify` reports.
        seconds, memory = timed(where, *command, exits=(0, 1) if command == ["verify"] else (0,))
        figure(f"`diascreen {command[0]}`, {size}", f"{seconds:,.0f} s, at most {memory:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--store", type=Path, metavar="FOLDER", help="a stopped clinic's data folder, on SQLite")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("DIASCREEN_", "DATABASE_URL", "REDIS_URL"))]:
        if not name.startswith("DIASCREEN_TEST_"):
            del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        clinic = Installation(Path(scratch))
        if arguments.store:
            shutil.copytree(arguments.store, clinic.folder / "data", ignore=shutil.ignore_patterns("backups"))
        (large_clinic if arguments.store else new_clinic)(clinic, arguments.quick)


if __name__ == "__main__":
    main()
