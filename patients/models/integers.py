"""Thousands of integers to and from the database, without an object or a parameter for each."""

import json
from collections.abc import Iterable
from typing import Any

from django.db import connection, models


def insert_integers(model: type[models.Model], rows: Iterable[tuple[int, ...]]) -> None:
    """Each row has the model's columns in order. Sorted, so that two writers take their locks in one order."""
    columns = [f'"{field.column}"' for field in model._meta.concrete_fields]
    shape = f"({', '.join(['%d'] * len(columns))})"
    if values := ", ".join(shape % row for row in sorted(rows)):
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES {values} ON CONFLICT DO NOTHING"
            )


@models.IntegerField.register_lookup
class AnyOf(models.Lookup):
    """`field__any_of=integers` is `__in` as one parameter, free of SQLite's limit on their number."""

    lookup_name = "any_of"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", [*parameters, json.dumps(list(self.rhs))]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", [*parameters, "{" + ",".join(map(str, self.rhs)) + "}"]
