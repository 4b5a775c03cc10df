"""Make a new recovery key for later backups, and print it.

It is shown this once. Earlier backups still need the earlier key.
"""

import argparse

from clinic.cli import _django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> None:
    _django.open_clinic(upgrade=False)  # an upgrade may be waiting for this key
    from django.db import transaction

    from clinic.operations.backups import recovery

    secret, public = recovery.generate()
    with _django.plain_errors(), transaction.atomic():
        recovery.adopt(by=None, public=public)
        print(secret, flush=True)  # if it cannot be shown, it is not adopted
