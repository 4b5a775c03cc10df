"""The backups that DiaScreen makes by itself, in the backup folder."""

import shutil
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts.models import Facility
from clinic.crypto import keys
from clinic.operations import OperatorProblem, schema
from clinic.operations.backups import making, recovery
from clinic.operations.models import Backup

KEPT = {Backup.Kind.NIGHTLY: 14, Backup.Kind.UPGRADE: 3}  # days, and shapes of the database
NIGHT_HOUR = 1
RESERVE_BYTES = 20_000_000  # a backup must not take the room that the day's visits need


def file_name(kind: str) -> str:
    shape = f"{len(schema.applied())}-" if kind == Backup.Kind.UPGRADE else ""
    return f"diascreen-{timezone.now():%Y-%m-%d-%H%M%S}Z-{_clinic_mark()}-{shape}{kind}.age"


def latest() -> Backup | None:
    return Backup.objects.order_by("pk").last()


def offered() -> Backup | None:
    """The newest that this host can hand to an admin. A file that an operator wrote elsewhere is the operator's."""
    found = Backup.objects.exclude(kind=Backup.Kind.COMMAND).order_by("pk").last()
    return found if found and (settings.BACKUP_FOLDER / found.file.name).is_file() else None


def is_due() -> bool:
    """Once a night, or as soon after as the PC is on, and at once for a new recovery key."""
    if not (key := recovery.current()):
        return False
    made = Backup.objects.filter(kind=Backup.Kind.NIGHTLY, key=str(key), at__range=(_last_night(), timezone.now()))
    return not made.exists()


def write(kind: Backup.Kind, report: Callable[[float], None] = lambda share: None) -> Backup:
    """Older ones go only once the new one is whole."""
    folder = settings.BACKUP_FOLDER
    try:
        folder.mkdir(mode=0o700, exist_ok=True)  # without parents: a disk that is not mounted must not pass unseen
        for draft in folder.glob("diascreen-*.part"):  # left by a power cut
            if time.time() - draft.stat().st_mtime > 600:
                draft.unlink()
        earlier = sorted(folder.glob(f"diascreen-*Z-{_clinic_mark()}-*{kind}.age"))
        if shutil.disk_usage(folder).free < RESERVE_BYTES + (1.1 * earlier[-1].stat().st_size if earlier else 0):
            raise OperatorProblem(_("The disk that holds %(folder)s has no room for a backup.") % {"folder": folder})
        backup = making.write(folder / file_name(kind), kind, report)
        for old in _outdated(sorted({*earlier, backup.file}), kind) - {backup.file}:
            old.unlink()
    except OSError as error:
        message = _("The backup folder %(folder)s cannot be used: %(cause)s.")
        raise OperatorProblem(message % {"folder": folder, "cause": error.strerror}) from error
    return backup


def _clinic_mark() -> str:
    """A folder may also hold another clinic's backups, or those from before a PC was set up afresh."""
    return keys.sign(keys.Purpose.SIGNING, b"backup names")[:4].hex()


def _outdated(files: list[Path], kind: Backup.Kind) -> set[Path]:
    """Kept in groups, so that neither "Back up now" nor an upgrade that keeps failing pushes the earlier ones out."""

    def group_of(file: Path) -> str:
        moment, _, shape = file.name.partition("Z-")
        return shape if kind == Backup.Kind.UPGRADE else moment.rpartition("-")[0]

    groups = [list(group) for _, group in groupby(files, group_of)][-KEPT[kind] :]
    return set(files) - {file for group in groups for file in (group[0], group[-1])}


def _last_night() -> datetime:
    facility = Facility.objects.order_by("pk").first()
    local = timezone.localtime(timezone=facility.zone if facility else None)
    return (local - timedelta(hours=NIGHT_HOUR)).replace(hour=NIGHT_HOUR, minute=0, second=0, microsecond=0)
