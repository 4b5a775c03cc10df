"""A Postgres and a Redis of a benchmark's own, on loopback, with their default settings."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.installations import free_port

_POSTGRES_USER = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder / "postgres", free_port()
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        if not self.folder.exists():
            self.folder.mkdir()
            shutil.chown(self.folder, _POSTGRES_USER or os.geteuid())
            self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync").check_returncode()
        self.start()

    def start(self):
        """As a service manager would: it does nothing while the server is up."""
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        if self._run("pg_ctl", "status").returncode:
            self._run("pg_ctl", "-w", "-l", "log", "-o", options, "start").check_returncode()

    def stop(self):
        self._run("pg_ctl", "-m", "fast", "stop")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        return subprocess.run(command, cwd=self.folder, user=_POSTGRES_USER, stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def crash(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def hospital(folder):
    """The variables that point DiaScreen at both. The database stays in the folder."""
    postgres, redis = Postgres(folder), Redis(folder)
    try:
        yield {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
    finally:
        redis.crash()
        postgres.stop()
