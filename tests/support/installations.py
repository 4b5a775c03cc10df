"""Fixtures: real installations, started as a user starts them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return found


class Installation:
    def __init__(self, folder, **variables):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # An installed program must not find the checkout beside it.
        self.cwd = folder if "DIASCREEN_TEST_PROGRAM" in os.environ else None
        self.log = folder / "output.log"
        left_out = ("DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE")  # or each process compiles every library
        inherited = {name: value for name, value in os.environ.items() if name not in left_out}
        inherited |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.environment = inherited | {"DIASCREEN_DATA": str(folder / "data")} | variables

    def copy_store(self, other):
        shutil.copytree(other.folder / "data", self.folder / "data")

    def command(self, *arguments):
        """DIASCREEN_TEST_PROGRAM points the tests at a frozen build or an installed wheel."""
        program = os.environ.get("DIASCREEN_TEST_PROGRAM")
        return [*([program] if program else [sys.executable, "-m", "clinic"]), *map(str, arguments)]

    def run(self, *arguments, **options):
        return self._finished(self.command(*arguments), **options)

    def manage(self, *arguments, **options):
        return self._finished([sys.executable, ROOT / "manage.py", *arguments], **options)

    def python(self, code):
        """Runs code against this installation's store, with every model imported, and returns what it printed."""
        done = self.manage("shell", "--verbosity", "0", "--command", textwrap.dedent(code))
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _finished(self, command, **options):
        options = {"env": self.environment, "timeout": 300} | options
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        return subprocess.run(command, capture_output=True, text=True, **options)

    @contextmanager
    def running(self, *arguments):
        """`serve`, `demo` or `process web`, until the block ends."""
        with self.log.open("w") as log:
            command = self.command(*arguments, "--port", self.port)
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.cwd, stdout=log, stderr=log)
        try:
            wait_for(lambda: self.process.poll() is not None or self.is_listening())
            assert self.process.poll() is None, self.log.read_text()
            yield self
        finally:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def child(self, name):
        """The launcher's process of that name, once there is one."""

        def find():
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    if name in child.cmdline():
                        return child
            return None

        return wait_for(find)

    def family(self):
        """Every process, once all have started."""
        self.child("slow-worker")
        return psutil.Process(self.process.pid).children(recursive=True)


def have_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


@contextmanager
def hospital_services():
    """The variables for an empty Postgres database and an empty Redis database."""
    import psycopg
    import redis

    postgres, broker = os.environ.get("DIASCREEN_TEST_POSTGRES_URL"), os.environ.get("DIASCREEN_TEST_REDIS_URL")
    if not (postgres and broker):
        pytest.skip("set DIASCREEN_TEST_POSTGRES_URL and DIASCREEN_TEST_REDIS_URL to servers that tests may write to")
    name = f"diascreen_test_{uuid.uuid4().hex}"
    broker = (
        urlsplit(broker)._replace(path=f"/{1 + int(os.environ.get('PYTEST_XDIST_WORKER', 'gw0')[2:]) % 15}").geturl()
    )
    redis.Redis.from_url(broker).flushdb()
    with psycopg.connect(postgres, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield {"DATABASE_URL": urlsplit(postgres)._replace(path=f"/{name}").geturl(), "REDIS_URL": broker}
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["single-pc", "hospital"])
def installation(request, tmp_path):
    """Not yet started, on each of the two set-ups."""
    if request.param == "single-pc":
        yield Installation(tmp_path)
    else:
        with hospital_services() as variables:
            yield Installation(tmp_path, **variables)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """One running demo, shared by the journeys."""
    with Installation(tmp_path_factory.mktemp("demo")).running("demo") as running:
        yield running
