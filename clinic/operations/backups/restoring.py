"""Put a backup in place: all of it, or nothing."""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, DataError, IntegrityError, connection
from django.utils import timezone
from pyrage import x25519

from clinic import store
from clinic.audit import seals
from clinic.audit import services as audit
from clinic.crypto import keys, master_key, rotation
from clinic.jobs.models import Heartbeat
from clinic.operations import OperatorProblem, certificates, schema
from clinic.operations.backups import archive, making, tables


@dataclass
class Contents:
    header: dict[str, Any]
    counts: dict[str, int]

    @property
    def migrations(self) -> list[schema.Migration]:
        return [(app, name) for app, name in self.header["migrations"]]


def inspect(file: BinaryIO, identity: x25519.Identity) -> Contents:
    """Reads the whole file and writes nothing."""
    first = last = b""
    with archive.reading(file, identity) as lines:
        for last in lines:
            first = first or last
    try:
        contents = Contents(json.loads(first), json.loads(last)["counts"])
        is_newer = contents.header["format"] > making.FORMAT or schema.is_ahead(contents.migrations)
    except ValueError, KeyError, TypeError:
        raise OperatorProblem("This file is not a DiaScreen backup.") from None
    if is_newer:
        raise OperatorProblem("A later release of DiaScreen made this backup. Install that release to restore it.")
    return contents


def restore(file: BinaryIO, identity: x25519.Identity, *, replace: bool) -> tuple[Contents, Path | None]:
    """Also returns the folder where a SQLite database that it replaced is kept."""
    contents = inspect(file, identity)
    _refuse_if_in_use()
    if not replace and _holds_data():
        raise OperatorProblem("This store holds data already. To put the backup in its place, add --replace.")
    with _old_files_aside() as aside:
        own_key = base64.b64decode(contents.header["master_key"])
        if not master_key.exists():
            master_key.save(own_key)
        try:
            with tables.whole_or_nothing():
                _load(file, identity, contents)
                rotation.rewrap(own_key, master_key.load())
        except (DataError, IntegrityError) as error:
            cause = str(error).partition("\n")[0]
            raise OperatorProblem(f"This database does not accept the backup, and is unchanged: {cause}") from error
    keys.forget()
    seals.keep_outside(*contents.header["seals"])
    if contents.header["authority"]:
        with store.writing(store.data_folder() / certificates.AUTHORITY_FILE) as authority:
            authority.write(contents.header["authority"].encode())
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    Heartbeat.objects.all().delete()
    audit.note(None, "backup.restored", made_at=contents.header["made_at"])
    return contents, aside if aside.exists() else None


def _load(file: BinaryIO, identity: x25519.Identity, contents: Contents) -> None:
    tables.drop(schema.own_tables())
    schema.migrate_to(contents.migrations)
    models = {model._meta.db_table: model for model in schema.models_at(contents.migrations)}
    with tables.loading(list(models.values())), archive.reading(file, identity) as lines:
        heading: dict[str, Any] = {}
        for item in map(json.loads, lines):
            if isinstance(item, dict):
                heading = item
            elif heading["table"] in models:  # or its app is no longer part of DiaScreen
                tables.load(models[heading["table"]], heading["columns"], item)
    for table, model in models.items():
        if model._base_manager.count() != contents.counts.get(table):
            raise OperatorProblem(f"The table {table} does not match the backup's count. Nothing was changed.")


def _holds_data() -> bool:
    if not store.exists():
        return False
    try:
        return schema.has_users() or schema.is_foreign()
    except DatabaseError as error:
        if type(error) is DatabaseError:  # a damaged file may still be worth something
            return True
        raise


def _refuse_if_in_use() -> None:
    if connection.vendor != "postgresql":
        return  # the command holds the launcher's lock
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND application_name LIKE 'diascreen %' AND application_name <> current_setting('application_name')"
        )
        if cursor.fetchone():
            raise OperatorProblem("DiaScreen is still running on this database. Stop its web and worker processes.")


@contextmanager
def _old_files_aside() -> Iterator[Path]:
    """A SQLite database is never destroyed, nor the key to it. If the restore fails they are put back."""
    folder = settings.DATA_FOLDER
    aside = folder / f"replaced-{timezone.now():%Y%m%d-%H%M%S-%f}"
    names = []
    if connection.vendor == "sqlite":
        connection.close()
        names = [f"{store.DATABASE_FILE}{end}" for end in ("", "-wal", "-shm", "-journal")]
    if not os.environ.get(master_key.VARIABLE) and (names or not _has_usable_key()):
        names.append(master_key.path().name)
    moved = [name for name in names if (folder / name).exists()]
    for name in moved:
        aside.mkdir(mode=0o700, exist_ok=True)
        (folder / name).rename(aside / name)
    try:
        yield aside
    except BaseException:
        connection.close()
        for name in names:
            (folder / name).unlink(missing_ok=True)
        for name in moved:
            (aside / name).rename(folder / name)
        if moved:
            aside.rmdir()
        raise


def _has_usable_key() -> bool:
    try:
        master_key.load()
    except master_key.KeyProblem:
        return False
    return True
