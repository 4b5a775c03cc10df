"""Write the whole clinic to one encrypted file, while it works.

Only the recovery key opens the file. `diascreen restore` needs nothing else.
"""

import argparse
from pathlib import Path

from clinic.cli import CommandFailed, _django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the file to write, or a folder to write it in")


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic(upgrade=False)
    from clinic.operations import schema
    from clinic.operations.backups import archive, automatic, making
    from clinic.operations.models import Backup

    path = arguments.file.resolve()
    if path.is_dir():
        path /= automatic.file_name(Backup.Kind.COMMAND)
    if path.exists() and not archive.may_replace(path):
        raise CommandFailed(f"{path} exists and is not a backup. Choose another name.")
    with _django.plain_errors():
        backup = making.write(path, Backup.Kind.COMMAND)
        if not schema.is_behind():
            making.record(backup)
    print(f"Backed up to {path} ({backup.size / 1e6:,.1f} MB). Recovery key {backup.key} opens it.")
