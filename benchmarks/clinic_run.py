"""One clinic's timings for `benchmarks.scale`, in a process of its own: they are written as JSON, in ms by name."""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from random import Random

from benchmarks import page_requests
from benchmarks.importing import write_register
from benchmarks.names import Names
from benchmarks.visitors import Visitor, browser_headers, sample_patients
from clinic.cli import _django
from tests.support.installations import Installation, wait_for

CLINICIANS = 300
WARM_UP = 3
SAVES_APART = 0.1


class Run:
    def __init__(self, installation, is_quick, only, turns):
        from clinic.accounts.models import User

        self.installation, self.only, self.turns = installation, only, turns
        self.requests, self.clinicians, self.seconds = (10, 30, 10) if is_quick else (60, CLINICIANS, 90)
        self.staff = {user.username: user for user in User.objects.people()}
        self.dice, self.times = Random(), {}
        self.patients = sample_patients(900, seed=None)

    def visitor(self, name):
        return Visitor(self.installation.port, browser_headers(self.staff[name]))

    def program(self, name):
        from clinic.api import tokens

        token = tokens.issue(by=None, user=self.staff[name], name="Benchmark", days=1)
        return Visitor(self.installation.port, {"Authorization": f"Bearer {token}"})

    def time(self, name, visitor, request, patients=None):
        if self.only in name:
            patients = patients or self.dice.sample(self.patients, self.requests + WARM_UP)
            times = []
            for patient in patients:
                with self.own_turn():
                    times.append(visitor.send(*request(patient, self.dice))[1])
            self.times[name] = times[WARM_UP:]

    @contextmanager
    def own_turn(self):
        if self.turns:
            self.turns.recv(1)
        yield
        if self.turns:
            with suppress(ConnectionError):  # the other has finished
                self.turns.send(b".")

    def reads(self):
        from benchmarks import api_requests

        for name, (who, request) in page_requests.READS.items():
            self.time(name, self.visitor(who), request)
        program, elsewhere = self.program("doctor"), self.program("specialist")
        for name, request in api_requests.READS.items():
            self.time(name, program, request)
        for name in ("REST: patients", "REST: visits", "REST: screenings", "FHIR: Patients", "FHIR: Observations"):
            self.time(f"{name}, from a small facility", elsewhere, api_requests.READS[name])

    def writes(self):
        from benchmarks import api_requests

        self.time("Write, pages: register", self.visitor("nurse"), page_requests.registration(Names(Random(2))))
        self.time("Write, pages: save vitals", self.visitor("nurse"), page_requests.vitals)
        program, untouched = self.program("doctor"), iter(self.patients)
        for name, request in api_requests.WRITES.items():
            # Each order and diagnosis needs a patient who has none from this run.
            self.time(f"Write, {name}", program, request, [next(untouched) for _ in range(self.requests + WARM_UP)])
        token_for = api_requests.cds_client(self.staff["doctor"].facility)
        for name, request in api_requests.CARDS.items():

            def signed(patient, dice, request=request):
                method, path, body = request(patient, dice)
                program.headers = {"Authorization": f"Bearer {token_for(self.installation.url + path)}"}
                return method, path, body

            self.time(f"Write, {name}", program, signed)

    def saves(self):
        """From sending the vitals form until another connection can read the score."""
        from predictions.models import Screening

        def save(nurse):
            time.sleep(self.dice.uniform(0, 2 * SAVES_APART))
            began = time.perf_counter()
            response, _ = nurse.send(*page_requests.vitals(self.dice.choice(self.patients), self.dice))
            if response.status != 302:  # the form asked about a value that is unlikely for this patient
                return save(nurse)
            visit = response.getheader("Location").split("/")[2]
            while not Screening.objects.filter(visit__origin=visit, status="done").exists():
                time.sleep(0.005)
            return 1000 * (time.perf_counter() - began)

        for name, meanwhile in {"idle": self.idle, "training": self.training, "import": self.importing}.items():
            with meanwhile():
                nurse = self.visitor("nurse")
                self.times[f"Save to result: {name}"] = [save(nurse) for _ in range(2 * self.requests + WARM_UP)][
                    WARM_UP:
                ]

    @contextmanager
    def idle(self):
        from clinic.jobs.models import Job

        wait_for(lambda: not Job.objects.filter(kind="score", status__in=Job.UNFINISHED).exists(), 600)
        yield

    @contextmanager
    def training(self):
        """Okoro's forest, with its grid search, on the NHANES table."""
        from mlops.lab.services import data_sets, runs
        from mlops.ml.recipes.studies import RECIPES
        from patients.tables.proposal import propose

        admin, content = self.staff["admin"], (Path(os.environ["DIASCREEN_TEST_DATA"]) / "nhanes.csv").read_bytes()
        table = data_sets.upload(by=admin, name="NHANES", content=content)
        data_sets.confirm(by=admin, data_set=table, layout=propose(data_sets.table_of(table)), label="diabetes")
        wait_for(lambda: table.refresh_from_db() or table.finished_at, 600)
        with under_way(runs.start_run(by=admin, data_set=table, recipe=RECIPES["okoro-forest"]).job):
            yield

    @contextmanager
    def importing(self):
        """A register of 20,000 visits, as the page starts it."""
        from patients.imports import services
        from patients.imports.source import Choices

        nurse, path = self.staff["nurse"], self.installation.folder / "register.csv"
        write_register(path, 20_000)
        run = services.upload(by=nurse, name=path.name, content=path.read_bytes())
        services.choose(by=nurse, run=run, choices=Choices())
        wait_for(lambda: run.refresh_from_db() or (run.preview_json and run.job.is_finished), 600)
        services.commit(by=nurse, run=run)
        wait_for(lambda: run.refresh_from_db() or run.counts.get("visits"), 600)
        with under_way(run.job):
            yield

    def crowd(self):
        staff = [{"role": user.roles[0], "headers": browser_headers(user)} for user in hire(self.clinicians)]
        cast, results = self.installation.folder / "cast.json", self.installation.folder / "crowd.json"
        patients = [vars(patient) for patient in sample_patients(5000, seed=None)]
        cast.write_text(json.dumps({"staff": staff, "patients": patients, "results": results}, default=str))
        command = [sys.executable, "-m", "locust", "-f", Path(__file__).with_name("clinicians.py"), "--headless"]
        command += ["--host", self.installation.url, "--users", str(self.clinicians), "--spawn-rate", "30"]
        command += ["--run-time", str(self.seconds + 10), "--only-summary", "--loglevel", "ERROR"]
        with self.idle():
            subprocess.run(
                command, env=os.environ | {"CAST": str(cast)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        self.times |= json.loads(results.read_text())
        cast.unlink()


@contextmanager
def under_way(job):
    from clinic.jobs import services

    wait_for(lambda: job.refresh_from_db() or job.status == "running", 600)
    yield
    job.refresh_from_db()
    assert job.status == "running", f"the {job.kind} job ended before the saves did: {job.error}"
    services.cancel(job)


def hire(count):
    from clinic.accounts.models import User

    facility, roles = User.objects.get(username="nurse").facility, ("doctor", "nurse", "nurse")
    return [
        User.objects.get_or_create(username=f"{role}{number}", defaults={"roles": [role], "facility": facility})[0]
        for number, role in zip(range(count), cycle(roles))
    ]


def skip_daily_jobs():
    """Verification and the models' audit have had their turn today."""
    from clinic.jobs import sweeper
    from clinic.jobs.models import Job

    sweeper.sweep()
    Job.objects.filter(status__in=Job.UNFINISHED).exclude(kind="score").update(status=Job.Status.CANCELLED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="+", choices=["reads", "writes", "crowd", "saves"])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", default="", help="of the reads and writes, those with this in their name")
    parser.add_argument("--turns", type=int, help="a socket's descriptor, for taking turns with another clinic")
    arguments = parser.parse_args()
    installation = Installation(arguments.folder, DIASCREEN_API_RATE="1000000")
    os.environ["DIASCREEN_DATA"] = installation.environment["DIASCREEN_DATA"]
    _django.open_clinic()
    skip_daily_jobs()
    hire(CLINICIANS)  # the server sizes itself as it starts
    with installation.running("serve"):
        turns = arguments.turns and socket.socket(fileno=arguments.turns)
        run = Run(installation, arguments.quick, arguments.only, turns)
        for part in arguments.parts:
            getattr(run, part)()
    (arguments.folder / "times.json").write_text(json.dumps(run.times))


if __name__ == "__main__":
    main()
