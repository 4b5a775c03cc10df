"""Replacing the master key: `begin`, put the new key in place, `finish`.

Between the two steps the database opens with either key, so a power cut at any point loses nothing.
"""

from django.db import transaction

from clinic.crypto import keys, master_key
from clinic.crypto.models import WrappedKey


@transaction.atomic
def begin() -> bytes:
    """Returns the new master key."""
    current, new = master_key.load(), master_key.generate()
    for row in WrappedKey.objects.select_for_update():
        key = keys.unwrap(row, current)
        row.wrapped, row.rewrapped = keys.wrap(key, row.purpose, current), keys.wrap(key, row.purpose, new)
        row.save()
    return new


@transaction.atomic
def finish() -> None:
    current = master_key.load()
    for row in WrappedKey.objects.select_for_update():
        if not row.rewrapped:
            raise master_key.KeyProblem("No rotation is under way. Run `diascreen rotate-keys` without --finish.")
        row.wrapped, row.rewrapped = row.rewrapped, b""
        try:
            keys.unwrap(row, current)
        except master_key.KeyProblem:
            raise master_key.KeyProblem("The master key is still the old one. Put the new one in place.") from None
        row.save()


def rewrap(old: bytes, new: bytes) -> None:
    """In one step and in the caller's transaction: for a restore onto a host that has a master key of its own."""
    for row in WrappedKey.objects.all():
        row.wrapped, row.rewrapped = keys.wrap(keys.unwrap(row, old), row.purpose, new), b""
        row.save()
    keys.forget()
