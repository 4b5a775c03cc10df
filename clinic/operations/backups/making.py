"""Write a backup while the clinic works.

Its lines are a header, then for each table its name and columns followed by lists of rows, then the counts of rows.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic import store
from clinic.audit import seals
from clinic.audit import services as audit
from clinic.crypto import keys, master_key
from clinic.crypto.models import WrappedKey
from clinic.operations import OperatorProblem, certificates, schema
from clinic.operations.backups import archive, recovery, tables
from clinic.operations.models import Backup, label_of

FORMAT = 1


def write(path: Path, kind: Backup.Kind, report: Callable[[float], None] = lambda share: None) -> Backup:
    """The result is not saved: before an upgrade there may be no table for it."""
    recipient = recovery.recipient()
    backup = Backup(kind=kind, at=timezone.now(), path=str(path), key=label_of(str(recipient)))
    try:
        with store.writing(path) as file:
            archive.write(file, _lines(backup, report), recipient)
    except OSError as error:
        message = _("The backup could not be written to %(path)s: %(cause)s.")
        raise OperatorProblem(message % {"path": path, "cause": error.strerror}) from error
    backup.size = path.stat().st_size
    return backup


def record(backup: Backup) -> None:
    backup.save()
    audit.note(None, "backup.made", kind=backup.kind, key=backup.key)


def _lines(backup: Backup, report: Callable[[float], None]) -> Iterator[bytes]:
    # Read before the snapshot, so that the snapshot holds every seal named here.
    chain_ends = seals.kept_outside()
    if not schema.is_behind():
        seals.seal_all()
        chain_ends = [*chain_ends, seals.latest()]
    authority = store.data_folder() / certificates.AUTHORITY_FILE
    with tables.snapshot() as source:
        migrations = sorted(MigrationRecorder(source).applied_migrations())
        master = master_key.load()
        for row in WrappedKey.objects.all():  # a key rotated since this process started would make the file useless
            keys.unwrap(row, master)
        yield archive.encode(
            {
                "format": FORMAT,
                "made_at": backup.at.isoformat(),
                "database": connection.vendor,
                "migrations": migrations,
                "master_key": master_key.as_text(master),
                "seals": sorted(set(filter(None, chain_ends))),
                "authority": authority.read_text() if authority.exists() else "",
            }
        )
        models, counts = schema.models_at(migrations), {}
        for done, model in enumerate(models):
            table = model._meta.db_table
            counts[table] = 0
            yield archive.encode({"table": table, "columns": tables.columns_of(model)})
            for line, count in tables.dump(source, model):
                counts[table] += count
                report(done / len(models))
                yield line
        yield archive.encode({"counts": counts})
