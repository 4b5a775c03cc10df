"""The one key that is kept outside the database. It wraps all the others."""

import base64
import hmac
import os
import secrets
from functools import cache
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from clinic import store

VARIABLE = "DIASCREEN_MASTER_KEY"


class KeyProblem(ImproperlyConfigured):
    pass


def path() -> Path:
    return store.data_folder() / "master.key"


def exists() -> bool:
    return bool(os.environ.get(VARIABLE)) or path().exists()


def generate() -> bytes:
    return secrets.token_bytes(32)


def as_text(key: bytes) -> str:
    return base64.b64encode(key).decode()


def save(key: bytes) -> None:
    with store.writing(path()) as file:
        file.write(as_text(key).encode())


def load() -> bytes:
    if not exists():
        raise KeyProblem(
            f"The master key is missing. Put the clinic's master.key back at {path()}, or set {VARIABLE}. "
            "For a new clinic, run `diascreen serve` or `manage.py migrate` first."
        )
    source = VARIABLE if os.environ.get(VARIABLE) else str(path())
    try:
        key = base64.b64decode(os.environ.get(VARIABLE) or path().read_bytes())
    except ValueError:
        key = b""
    if len(key) != 32:
        raise KeyProblem(f"The master key in {source} is damaged: it must be 32 bytes in base64.")
    return key


@cache
def django_secret() -> str:
    return hmac.new(load(), b"django", "sha256").hexdigest()
