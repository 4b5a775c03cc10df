"""Try DiaScreen with fictional patients, in a store that is thrown away at the end."""

import argparse
import os
import tempfile

from clinic.cli import _serving


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _serving.add_port_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    # Nothing that points at a real clinic may reach the demo's processes.
    for name in list(os.environ):
        if name.startswith(("DIASCREEN_", "CELERY_")) or name in (
            "DATABASE_URL",
            "REDIS_URL",
            "DJANGO_SETTINGS_MODULE",
        ):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="diascreen-demo-", ignore_cleanup_errors=True) as folder:
        os.environ.update(DIASCREEN_DATA=folder, DIASCREEN_DEMO="true")
        print("Making a year of fictional patients…", flush=True)
        return _serving.serve(
            _serving.LOOPBACK, arguments.port, "Sign in as nurse, doctor or admin; the password is demo."
        )
