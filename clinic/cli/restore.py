"""Bring a clinic back from a backup, into SQLite or Postgres.

It reads the recovery key from DIASCREEN_RECOVERY_KEY, or asks. It checks the whole file before it writes anything.
"""

import argparse
import os
import sys
from datetime import datetime
from pathlib import Path

from clinic import store
from clinic.cli import CommandFailed, _django, _serving

VARIABLE = "DIASCREEN_RECOVERY_KEY"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--replace", action="store_true", help="put the backup in place of the clinic that is here")
    choice.add_argument("--check", action="store_true", help="only check that the key opens it and that it is whole")


def run(arguments: argparse.Namespace) -> None:
    _django.setup()
    from clinic.operations.backups import recovery, restoring

    try:
        with arguments.file.open("rb") as file, _django.plain_errors():
            identity = recovery.parse(_recovery_key())
            if arguments.check:
                contents, aside = restoring.inspect(file, identity), None
            else:
                with _serving.sole_use():
                    contents, aside = restoring.restore(file, identity, replace=arguments.replace)
    except OSError as error:
        raise CommandFailed(f"{error.filename or arguments.file} cannot be used: {error.strerror}.") from error
    made_at, counts = datetime.fromisoformat(contents.header["made_at"]), contents.counts
    summary = (
        f"the backup of {made_at:%Y-%m-%d %H:%M} UTC, with {counts.get('patients_patient', 0):,} patients "
        f"and {sum(counts.values()):,} rows in all"
    )
    print(f"This is {summary}. It is whole." if arguments.check else f"Restored {summary}.")
    if aside:
        print(f"What was in {store.data_folder()} is kept in {aside.name}. Delete that once all is well.")


def _recovery_key() -> str:
    if key := os.environ.get(VARIABLE):
        return key
    if sys.stdin and sys.stdin.isatty():
        print("Recovery key: ", end="", file=sys.stderr, flush=True)  # shown as typed: it is 74 characters from paper
    if not (key := sys.stdin.readline().strip() if sys.stdin else ""):
        raise CommandFailed(f"The recovery key is needed. Set {VARIABLE}, or give it on standard input.")
    return key
