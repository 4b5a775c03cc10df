"""The working keys, one for each purpose, and the operations that use them."""

import hashlib
import hmac
import os
from contextlib import suppress
from enum import StrEnum
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import connection

from clinic.crypto import master_key
from clinic.crypto.models import WrappedKey

_NONCE_BYTES = 12


class Purpose(StrEnum):
    DATA = "data"
    SEARCH = "search"
    AUDIT = "audit"
    SIGNING = "signing"


def create_if_new() -> None:
    """Make keys for an empty database. Never over existing data: that would hide the loss of the real ones."""
    tables = connection.introspection.table_names()
    events = apps.get_model("audit.Event")
    if not {model._meta.db_table for model in (WrappedKey, get_user_model(), events)} <= set(tables):
        return
    # Whatever is written leaves an audit event, even before there is a user.
    if any(model._base_manager.exists() for model in (WrappedKey, get_user_model(), events)):
        return
    if not master_key.exists():
        master_key.save(master_key.generate())
    master = master_key.load()
    WrappedKey.objects.bulk_create(
        WrappedKey(purpose=purpose, wrapped=wrap(os.urandom(32), purpose, master)) for purpose in Purpose
    )
    forget()


def check() -> None:
    """Raise KeyProblem unless the master key opens this database."""
    _keys()


def forget() -> None:
    _keys.cache_clear()
    master_key.django_secret.cache_clear()
    _cipher.cache_clear()
    _search_hasher.cache_clear()


def encrypt(plain: bytes, bound_to: str) -> bytes:
    """The result opens only with the same `bound_to`, so it cannot be moved to another row."""
    return _seal(_cipher(), plain, bound_to)


def decrypt(sealed: bytes, bound_to: str) -> bytes:
    return _open(_cipher(), sealed, bound_to)


def sign(purpose: Purpose, message: bytes) -> bytes:
    return hmac.digest(_keys()[purpose], message, "sha256")


def search_hash(term: str) -> int:
    hasher = _search_hasher().copy()
    hasher.update(term.encode())
    return int.from_bytes(hasher.digest(), signed=True)


@cache
def _search_hasher() -> hashlib.blake2b:
    return hashlib.blake2b(key=_keys()[Purpose.SEARCH], digest_size=8)


def wrap(key: bytes, purpose: str, master: bytes) -> bytes:
    return _seal(AESGCM(master), key, purpose)


def unwrap(row: WrappedKey, master: bytes) -> bytes:
    for wrapped in filter(None, (row.wrapped, row.rewrapped)):
        with suppress(InvalidTag):
            return _open(AESGCM(master), bytes(wrapped), row.purpose)
    raise master_key.KeyProblem(
        f"The master key does not belong to this database. Put the right one at {master_key.path()} "
        f"or in {master_key.VARIABLE}."
    )


@cache
def _keys() -> dict[str, bytes]:
    """All at once, so that a running process outlives a rotation."""
    master = master_key.load()
    found = {row.purpose: unwrap(row, master) for row in WrappedKey.objects.all()}
    if not found.keys() >= set(Purpose):
        raise master_key.KeyProblem("This database has lost its keys. Restore it from a backup.")
    return found


@cache
def _cipher() -> AESGCM:
    return AESGCM(_keys()[Purpose.DATA])


def _seal(cipher: AESGCM, plain: bytes, bound_to: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, plain, bound_to.encode())


def _open(cipher: AESGCM, sealed: bytes, bound_to: str) -> bytes:
    return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], bound_to.encode())
