"""Replace the master key, with DiaScreen stopped. Everyone must then sign in again.

A key in the data folder is replaced in one go. For a key in DIASCREEN_MASTER_KEY, the command prints the new one:
set the variable to it on every host, then run the command again with --finish.
"""

import argparse
import os

from clinic import store
from clinic.cli import CommandFailed, _django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--finish", action="store_true", help="retire the old key, once the variable holds the new one")


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic()
    from filelock import FileLock, Timeout

    from clinic.audit import services as audit
    from clinic.crypto import master_key, rotation

    try:
        lock = FileLock(store.data_folder() / "serve.lock").acquire(timeout=0)
    except Timeout:
        raise CommandFailed("DiaScreen is running. Stop it first.") from None
    with lock, _django.plain_errors():
        if not arguments.finish:
            new = rotation.begin()
            if os.environ.get(master_key.VARIABLE):
                print(f"Set {master_key.VARIABLE}={master_key.as_text(new)}")
                print("on every host, then run `diascreen rotate-keys --finish`. Until then both keys work.")
                return
            master_key.save(new)
        rotation.finish()
        audit.note(None, "keys.rotated")
    print("The master key is replaced, and the old one no longer opens this database. Make a new backup.")
