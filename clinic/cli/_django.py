"""Starting Django for a command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from clinic import store
from clinic.cli import CommandFailed


def setup() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "clinic.settings")
    try:
        store.data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise CommandFailed(f"The data folder {store.data_folder()} cannot be used: {error.strerror}.") from error
    try:
        django.setup()
    except ImproperlyConfigured as problem:
        raise CommandFailed(str(problem)) from problem


@contextmanager
def plain_errors() -> Iterator[None]:
    from django.db import DatabaseError, OperationalError

    from clinic.crypto.master_key import KeyProblem
    from clinic.operations import OperatorProblem

    try:
        yield
    except (KeyProblem, OperatorProblem) as problem:
        raise CommandFailed(str(problem)) from problem
    except DatabaseError as error:
        if type(error) is DatabaseError:  # SQLite's class for a file that it cannot read
            raise CommandFailed(f"The database is damaged ({error}). Use `diascreen restore --replace`.") from error
        if isinstance(error, OperationalError):
            raise CommandFailed(f"The database cannot be used: {error}") from error
        raise


def open_clinic(*, create: bool = False, upgrade: bool = True) -> None:
    """Start Django on the clinic's store, up to date and with its keys checked."""
    if not store.exists() and (store.data_folder() / "master.key").exists():
        # Staff would otherwise go on in an empty clinic, with every flag out of sight.
        raise CommandFailed(
            f"The database is missing from {store.data_folder()}, which holds a clinic's master.key. Put it back, "
            "set DATABASE_URL or use `diascreen restore`. To start an empty clinic, move master.key away."
        )
    if not create and not store.exists():
        raise CommandFailed(
            f"There is no clinic in {store.data_folder()}. Run `diascreen serve`, or set DIASCREEN_DATA."
        )
    setup()
    from clinic.operations import startup

    with plain_errors():
        startup.prepare() if upgrade else startup.check()


def join_clinic() -> None:
    """For one of several processes: it checks the store, and leaves any upgrade to `prepare`."""
    open_clinic(upgrade=False)
    from django.db import connection

    from clinic.operations import schema

    if schema.is_behind():
        raise CommandFailed("The database is not ready for this release. Run `diascreen process prepare` first.")
    connection.close()
