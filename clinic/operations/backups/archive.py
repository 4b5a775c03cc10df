"""The file: lines of JSON, in gzip, in age. `age -d FILE | gunzip` reads it without DiaScreen."""

import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import pyrage
from pyrage import x25519

from clinic.operations import OperatorProblem
from clinic.operations.models import label_of

MAGIC = b"age-encryption.org/v1\n"


class _Watched:
    """Keeps a write's error, which pyrage rewords or, for the last few bytes, drops."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            self.file.write(data)
        except OSError as error:
            self.error = error
            raise
        return len(data)

    def flush(self) -> None:
        pass


def write(file: BinaryIO, lines: Iterable[bytes], recipient: x25519.Recipient) -> None:
    watched = _Watched(file)
    source, sink = _pipe()
    with ThreadPoolExecutor(1) as pool:
        encrypting = pool.submit(_closing, source, lambda: pyrage.encrypt_io(source, watched, [recipient]))
        try:
            with sink, gzip.open(sink, "wb", compresslevel=1) as packed:
                for line in lines:
                    packed.write(line + b"\n")
        except OSError:
            if not encrypting.exception():  # or that broke the pipe, and is the error to tell
                raise
    if watched.error:
        raise watched.error
    encrypting.result()


@contextmanager
def reading(file: BinaryIO, identity: x25519.Identity) -> Iterator[Iterator[bytes]]:
    """The lines. To reach their end without an error proves that the file is whole and unaltered."""
    file.seek(0)
    if file.read(len(MAGIC)) != MAGIC:
        raise OperatorProblem("This file is not a DiaScreen backup.")
    file.seek(0)
    source, sink = _pipe()

    def lines() -> Iterator[bytes]:
        try:
            with gzip.open(source) as packed:
                for line in packed:
                    if not line.endswith(b"\n"):
                        raise EOFError
                    yield line
        except EOFError, gzip.BadGzipFile, zlib.error:
            raise _damaged() from None
        if error := decrypting.exception():
            if "No matching keys" in str(error):
                label = label_of(str(identity.to_public()))
                raise OperatorProblem(f"Recovery key {label} does not open this backup. It was made for another key.")
            raise _damaged()

    with ThreadPoolExecutor(1) as pool, source:
        decrypting = pool.submit(_closing, sink, lambda: pyrage.decrypt_io(file, sink, [identity]))
        yield lines()


def may_replace(path: Path) -> bool:
    """Only an earlier backup or an empty file: a slip of the keyboard must not cost the database."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) in (MAGIC, b"")
    return False


def encode(value: object, default: Callable[[Any], Any] | None = None) -> bytes:
    return json.dumps(value, default=default, separators=(",", ":"), check_circular=False).encode()


def _damaged() -> OperatorProblem:
    return OperatorProblem("This backup is damaged or cut short. Try another copy, or an earlier backup.")


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    source, sink = os.pipe()
    return os.fdopen(source, "rb"), os.fdopen(sink, "wb")


def _closing(end: BinaryIO, work: Callable[[], None]) -> None:
    """So that the other end of the pipe never waits for work that has stopped."""
    with end:
        work()
