"""`POST score/` against `mlflow models serve` with Okoro's forest.

DiaScreen is started with `diascreen serve` and its default settings, apart from the rate limit. It checks a doctor's
token, reads ten values with their units, and gives the risk, reasons, flags and alerts. MLflow checks no token, takes
six bare numbers, and gives a probability. Each has as many server processes as DiaScreen has by default,
one on SQLite and two on Postgres, and the same four connections from one client, on the same cores. They take turns,
and each rate is the median of its rounds. The rows are random. CPU time leaves out the Postgres server.
"""

import argparse
import http.client
import itertools
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.api_requests import person, vitals
from benchmarks.forest import INPUTS, okoro_forest
from benchmarks.report import figure
from tests.support.installations import Installation, hospital_services, wait_for

CONNECTIONS = 4
TARGET = 3
PROCESSES = {"SQLite": 1, "Postgres": 2}
BODIES = {1: 2000, 100: 40, 1000: 8}  # by rows; a round goes through them in turn


class Server:
    def __init__(self, port, process, path, body, token=""):
        self.port, self.process, self.path, self.body = port, psutil.Process(process.pid), path, body
        self.headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def rate(self, bodies, seconds):
        """Requests a second, and the server's CPU time for each in ms."""
        cpu, began = self._cpu(), time.perf_counter()
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            shares = [bodies[first::CONNECTIONS] for first in range(CONNECTIONS)]
            count = sum(pool.map(self._send, shares, itertools.repeat(began + seconds)))
        return count / (time.perf_counter() - began), 1000 * (self._cpu() - cpu) / count

    def _send(self, bodies, until):
        connection, in_turn, count = http.client.HTTPConnection("127.0.0.1", self.port), itertools.cycle(bodies), 0
        while time.perf_counter() < until or not count:
            connection.request("POST", self.path, next(in_turn), self.headers)
            response = connection.getresponse()
            answer, count = response.read(), count + 1
            assert response.status == 200 and (b"the risk" in answer or b"predictions" in answer), answer[:300]
        return count

    def _cpu(self):
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.process.children(recursive=True)))


def our_body(dice, rows):
    people = [person(dice) | vitals(dice) for _ in range(rows)]
    return people if rows > 1 else people[0]


def peer_body(dice, rows):
    limits = ((0, 1), (4, 8), (105, 170), (60, 100), (20, 85), (55, 110))
    data = [[round(dice.uniform(*each), 1) for each in limits] for _ in range(rows)]
    return {"dataframe_split": {"columns": INPUTS, "data": data}}


@contextmanager
def diascreen(folder, **variables):
    folder.mkdir()
    installation = Installation(folder, DIASCREEN_API_RATE="100000000", **variables)
    installation.run("adduser", "benchmark", "--role", "doctor").check_returncode()
    token = installation.run("token", "benchmark").stdout.strip()
    with installation.running("serve"):
        installation.family()
        yield Server(installation.port, installation.process, "/api/v1/score/", our_body, token)


@contextmanager
def mlflow(folder, forest, processes):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow.sklearn import save_model

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    options = {"pyfunc_predict_fn": "predict_proba", "pip_requirements": [], "serialization_format": "cloudpickle"}
    save_model(forest, folder, **options)
    place = Installation(folder)  # for a free port, and the same environment
    variables = place.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-m", "mlflow", "models", "serve", "--model-uri", folder, "--env-manager", "local"]
    command += ["--workers", str(processes), "--port", str(place.port)]
    with place.log.open("w") as log:
        process = subprocess.Popen(command, env=variables, stdout=log, stderr=log, cwd=folder)
    try:
        wait_for(lambda: process.poll() is not None or place.is_listening())
        assert process.poll() is None, place.log.read_text()
        wait_for(lambda: place.log.read_text().count("startup complete") == processes)
        yield Server(place.port, process, "/invocations", peer_body)
    finally:
        if process.poll() is None:
            for each in (*psutil.Process(process.pid).children(recursive=True), process):
                each.kill()


def compare(name, servers, rows, rounds, seconds):
    dice = random.Random(rows)
    bodies = [[json.dumps(server.body(dice, rows)).encode() for _ in range(BODIES[rows])] for server in servers]
    turns = [
        [server.rate(own, seconds) for server, own in zip(servers, bodies, strict=True)] for _ in range(1 + rounds)
    ]
    (rate, cpu), (peer_rate, peer_cpu) = np.median(turns[1:], axis=0)  # the first warms up
    figure(
        f"`POST score/`, {rows:,} {'row' if rows == 1 else 'rows'} a request, {name}",
        f"{rate:,.1f} requests/s and {cpu:.3g} ms of CPU each, against MLflow's {peer_rate:,.1f} and "
        f"{peer_cpu:.3g} ms: {rate / peer_rate:.2f} times",
        f"{TARGET} times",
        rate >= TARGET * peer_rate,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    is_quick = parser.parse_args().quick
    for name in ("DATABASE_URL", "REDIS_URL"):  # never a real clinic
        os.environ.pop(name, None)
    forest = okoro_forest()
    for name, processes in PROCESSES.items():
        if name == "Postgres" and not os.environ.get("DIASCREEN_TEST_POSTGRES_URL"):
            continue
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            variables = stack.enter_context(hospital_services()) if name == "Postgres" else {}
            ours = stack.enter_context(diascreen(folder / "ours", DIASCREEN_WEB_WORKERS=str(processes), **variables))
            peer = stack.enter_context(mlflow(folder / "peer", forest, processes))
            for rows in BODIES:
                rounds, seconds = (1, 1) if is_quick else (5, 2.5) if rows == 1 else (3, 1)
                compare(name, (ours, peer), rows, rounds, seconds)


if __name__ == "__main__":
    main()
