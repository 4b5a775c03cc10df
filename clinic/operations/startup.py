"""What must be true before the processes start."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from filelock import FileLock

from clinic.crypto import keys
from clinic.jobs import sweeper
from clinic.jobs.models import Heartbeat
from clinic.operations import OperatorProblem, schema
from clinic.operations.models import Backup

_UPGRADE_LOCK = 0x646961  # any number, the same on every host


def check() -> None:
    """Raise unless this release and this master key can open the database."""
    _check_release()
    if not schema.applied():
        raise OperatorProblem("The database is empty. Run `diascreen serve` or `diascreen process prepare` first.")
    keys.check()


def prepare() -> None:
    """Bring the database up to date, after a backup if it holds anything, and check the keys."""
    with _one_at_a_time():
        _check_release()
        backup = _back_up() if schema.has_users() and schema.is_behind() else None
        # Run even with nothing to migrate: it also finishes a first start that a power cut interrupted.
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    keys.check()
    if backup:
        from clinic.operations.backups import making

        making.record(backup)


def recover_jobs() -> None:
    """On a single PC, drop what a power cut left in the broker and send every unfinished job afresh."""
    if not settings.REDIS_URL:
        for leftover in settings.BROKER_FOLDER.iterdir():
            leftover.unlink()
        Heartbeat.objects.all().delete()
        sweeper.make_all_due()


def _back_up() -> Backup:
    from clinic.operations.backups import automatic

    print("Backing up before the upgrade…", file=sys.stderr, flush=True)
    try:
        return automatic.write(Backup.Kind.UPGRADE)
    except OperatorProblem as problem:
        raise OperatorProblem(f"The upgrade needs a backup first, and has changed nothing. {problem}") from problem


def _check_release() -> None:
    if schema.is_ahead(schema.applied()):
        raise OperatorProblem(
            "A later release of DiaScreen has upgraded this database. Install that release again, "
            "or restore the backup that it made before the upgrade."
        )


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_FOLDER / "upgrade.lock"):
            yield
        return
    # A connection of its own also says why Postgres cannot be reached, where the pool only times out.
    with connection.wrap_database_errors:
        holder = connection.Database.connect(**connection.get_connection_params(), autocommit=True)  # type: ignore[attr-defined]
    with holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [_UPGRADE_LOCK])
        yield
