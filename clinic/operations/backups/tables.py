"""Rows as they are stored, in a form that both databases take. No model touches them, so nothing is changed."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BinaryField, Model

from clinic.operations.backups import archive

_ROWS_A_LINE = 500
_FILES_A_LINE = 1  # a row that holds an upload or a model can be many megabytes
_MICROSECOND = timedelta(microseconds=1)
_RESTORE_CACHE_KB = 100_000
# Each table's references, then its plain indexes, with the statements that drop them and make them again.
_SET_ASIDE = {
    "sqlite": """
        SELECT tbl_name, 'DROP INDEX "' || name || '"', sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL
    """,
    "postgresql": """
        SELECT conrelid::regclass::text, concat('ALTER TABLE ', conrelid::regclass, ' DROP CONSTRAINT "', conname, '"'),
            concat('ALTER TABLE ', conrelid::regclass, ' ADD CONSTRAINT "', conname, '" ', pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contype = 'f'
        UNION ALL
        SELECT indrelid::regclass::text, concat('DROP INDEX ', indexrelid::regclass), pg_get_indexdef(indexrelid)
        FROM pg_index WHERE NOT indisunique
    """,
}


@contextmanager
def snapshot() -> Iterator[BaseDatabaseWrapper]:
    """A connection that sees one moment, and holds up no writer."""
    own = connections.create_connection(DEFAULT_DB_ALIAS)
    try:
        if not (is_sqlite := own.vendor == "sqlite"):
            own.set_autocommit(False)
        with own.cursor() as cursor:
            cursor.execute("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield own
    finally:
        try:
            own.rollback()
        finally:
            own.close()


def columns_of(model: type[Model]) -> list[str]:
    return [str(field.column) for field in model._meta.local_concrete_fields]


def dump(source: BaseDatabaseWrapper, model: type[Model]) -> Iterator[tuple[bytes, int]]:
    """Lines, each with the number of rows in it."""
    holds_files = any(isinstance(field, BinaryField) for field in model._meta.local_concrete_fields)
    # After a plus, SQLite gives a time as the text that it stores, which saves parsing it and spelling it again.
    raw = "+" if source.vendor == "sqlite" else ""
    columns = ", ".join(raw + _listed([column]) for column in columns_of(model))
    with source.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM {_listed([model._meta.db_table])}")
        while rows := cursor.fetchmany(_FILES_A_LINE if holds_files else _ROWS_A_LINE):
            yield archive.encode(rows, _plain), len(rows)


def load(model: type[Model], columns: list[str], rows: list[list[Any]]) -> None:
    kinds = {field.column: field.get_internal_type() for field in model._meta.local_concrete_fields}
    readers: dict[str, Any] = {"BinaryField": base64.b64decode}
    if connection.features.has_native_duration_field:
        readers["DurationField"] = lambda microseconds: microseconds * _MICROSECOND
    for place, column in enumerate(columns):
        if read := readers.get(kinds[column]):
            for row in rows:
                row[place] = None if row[place] is None else read(row[place])
    target = f"{_listed([model._meta.db_table])} ({_listed(columns)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


def drop(names: Iterable[str]) -> None:
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    _execute(f"DROP TABLE IF EXISTS {_listed([name])}{cascade}" for name in names)


@contextmanager
def whole_or_nothing() -> Iterator[None]:
    """One transaction, in which references are checked only at the end of `loading`."""
    is_sqlite = connection.vendor == "sqlite"
    if is_sqlite:
        # The file is new, so its journal stays empty, where a write-ahead log would hold a second copy of everything.
        _execute(["PRAGMA journal_mode=DELETE", f"PRAGMA cache_size=-{_RESTORE_CACHE_KB}"])
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield
    if is_sqlite:
        _execute(["PRAGMA journal_mode=WAL"])


@contextmanager
def loading(models: list[type[Model]]) -> Iterator[None]:
    """Empty tables, to fill in any order. Indexes and references come last, which is quicker than row by row."""
    names = [model._meta.db_table for model in models]
    _execute(connection.ops.sql_flush(no_style(), names))  # of the rows that migrations added
    with connection.cursor() as cursor:
        cursor.execute(_SET_ASIDE[connection.vendor])
        aside = [(drop, make) for table, drop, make in cursor.fetchall() if table in names]
    _execute(drop for drop, _make in aside)
    yield
    _execute(make for _drop, make in reversed(aside))
    _execute(connection.ops.sequence_reset_sql(no_style(), models))
    if connection.vendor == "postgresql":
        _execute([f"ANALYZE {_listed(names)}"])
    else:
        connection.check_constraints()


def _execute(statements: Iterable[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


def _plain(value: object) -> object:
    """Spelt as Django stores it in SQLite, which Postgres also reads. Both give times in UTC."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None))
    if isinstance(value, UUID):
        return value.hex
    if isinstance(value, timedelta):
        return value // _MICROSECOND
    return str(value)  # dates, times of day and decimals
