"""Long work in transactions short enough that a nurse's save does not wait for them.

SQLite has one writer and no queue: whoever waits tries again every 25 ms or so, and would never meet a free moment.
So each writer touches a file first, and long work stands aside whenever someone has just done so.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

_FEWEST, _MOST = 20, 2000
_WANTED, _IMPORTING, _STAFF = "write-wanted", "importing", "staff-at-work"
# Opening a chart or a form writes to the audit trail, so turns are short well before anyone saves.
_SHORT_TURN, _STAFF_AT_WORK_SECONDS = 0.05, 120
_BETWEEN_TRIES = 0.025
_QUIET_SECONDS = 0.1  # long enough for a save's score to follow it
_LONGEST_PAUSE = 0.15  # so that the work goes on in the busiest clinic
# A lost transaction is done again on resuming, and the last one is flushed as usual, with all before it.
_PRAGMAS = {"synchronous": "NORMAL", "cache_size": "-64000", "wal_autocheckpoint": "4000"}
_is_paced = ContextVar("is_paced", default=False)
_serves_requests = ContextVar("serves_requests", default=False)


class Pace:
    """`size` is how many rows the next transaction should take."""

    def __init__(self, *, alone: bool = False) -> None:
        """`alone`: nothing else is using the database."""
        self._takes_turns = connection.vendor == "sqlite" and not alone
        self._seconds = 2 if alone else 0.25
        self._made, self._began, self._ended = time.monotonic(), -math.inf, -math.inf
        self.size = _MOST if alone else _FEWEST

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around all the turns of an import, or of its undoing."""
        with ExitStack() as afterwards:
            afterwards.callback(_is_paced.reset, _is_paced.set(True))
            afterwards.callback((settings.DATA_FOLDER / _IMPORTING).unlink, missing_ok=True)
            if connection.vendor == "sqlite" and not connection.in_atomic_block:
                for name, value in _PRAGMAS.items():
                    afterwards.callback(_set_pragma, name, _set_pragma(name, value))
            yield

    @contextmanager
    def turn(self, rows: int) -> Iterator[None]:
        """One transaction."""
        if self._takes_turns:
            self._stand_aside()
        self._began = time.monotonic()
        with transaction.atomic():
            locked = time.monotonic()
            yield
            fitting = int(rows * self._turn_seconds() / max(time.monotonic() - locked, 0.001))
        self.size, self._ended = max(_FEWEST, min(fitting, 2 * self.size, _MOST)), time.monotonic()

    def _turn_seconds(self) -> float:
        lately = min(_STAFF_AT_WORK_SECONDS, time.monotonic() - self._made)  # not the request that started this work
        return _SHORT_TURN if self._takes_turns and _is_fresh(_STAFF, lately) else self._seconds

    def _stand_aside(self) -> None:
        _touch(_IMPORTING)
        if time.monotonic() > self._ended + _LONGEST_PAUSE:
            return
        # However long the last turn took, whoever asked during it is still waiting, and tries ever less often.
        if _is_fresh(_WANTED, time.monotonic() - self._began + _BETWEEN_TRIES):
            time.sleep(min(self._ended - self._began + _BETWEEN_TRIES, _LONGEST_PAUSE))
        while _is_fresh(_WANTED, _QUIET_SECONDS) and time.monotonic() < self._ended + _LONGEST_PAUSE:
            time.sleep(_BETWEEN_TRIES)


class Rests:
    """For steps of a fixed size. Each leaves SQLite's lock free for as long as the one before it took."""

    def __init__(self) -> None:
        self._free_until = 0.0

    @contextmanager
    def step(self, holding: AbstractContextManager[Any] | None = None) -> Iterator[None]:
        """`holding` is the step's transaction. The wait for it does not count."""
        if connection.vendor == "sqlite":
            time.sleep(max(0.0, self._free_until - time.monotonic()))
        with holding or nullcontext():
            began = time.monotonic()
            yield
        self._free_until = 2 * time.monotonic() - began


def wait_for_imports() -> None:
    """For other long work on SQLite, which would take half of a command's turns. An upload holds the worker anyway."""
    while _is_fresh(_IMPORTING, 2):
        time.sleep(0.5)


def announce_writes(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor == "sqlite" and _announce not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _announce)


def note_request(**kwargs: Any) -> None:
    """Tells staff's writes from those of the workers, which never stop."""
    _serves_requests.set(True)


def _announce(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    takes_lock = not context["connection"].in_atomic_block and sql.startswith(("BEGIN", "INSERT", "UPDATE", "DELETE"))
    if takes_lock and not _is_paced.get():
        _touch(_WANTED)
        if _serves_requests.get():
            _touch(_STAFF)
    return execute(sql, params, many, context)


def _touch(name: str) -> None:
    with suppress(OSError):  # a full disk is for the write itself to report
        (settings.DATA_FOLDER / name).touch(0o600)


def _is_fresh(name: str, seconds: float) -> bool:
    with suppress(OSError):
        return abs(time.time() - (settings.DATA_FOLDER / name).stat().st_mtime) < seconds
    return False


def _set_pragma(name: str, value: str) -> str:
    """Returns what it was."""
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {name}")
        (usual,) = cursor.fetchone()
        cursor.execute(f"PRAGMA {name}={value}")
    return str(usual)
