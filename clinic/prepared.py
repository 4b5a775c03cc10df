"""The commonest reads and writes. Django takes several times as long to prepare them as the database to run them."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import islice
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from django.db.models.base import ModelState

_MOST_PARAMETERS = 10_000
_STORED_AS_IS = {"CharField": str, "BooleanField": bool, "IntegerField": int, "BigIntegerField": int, "ForeignKey": int}


def joined_row(sql: str, parameters: list[Any], *models: type[Model], also: str = "NULL") -> list[Any]:
    """From the row that `SELECT ... FROM {sql}` finds, an instance of each model and the value of `also`; or none."""
    if not (found := _select(models, f", ({also}) FROM {sql}", parameters)):
        return []
    rest = iter(found[0])
    return [*(_instance(model, list(islice(rest, len(model._meta.concrete_fields)))) for model in models), *rest]


def rows[Row: Model](model: type[Row], column: str, values: Collection[Any]) -> list[Row]:
    """Those with one of these values in the column, oldest first."""
    if not values:
        return []
    sql = f" FROM {model._meta.db_table} WHERE {column} IN ({', '.join(['%s'] * len(values))}) ORDER BY id"
    return [_instance(model, row) for row in _select((model,), sql, list(values))]


def insert(new: Iterable[Model]) -> None:
    """As `bulk_create`, for rows of one model with an automatic key. Many rows need the caller's transaction."""
    if not (waiting := list(new)):
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], waiting[0]._meta
    fields = [(field, _STORED_AS_IS.get(field.get_internal_type())) for field in meta.fields if not field.primary_key]
    columns = ", ".join(connection.ops.quote_name(str(field.column)) for field, _ in fields)
    marks, most = f"({', '.join(['%s'] * len(fields))})", _MOST_PARAMETERS // len(fields)
    for start in range(0, len(waiting), most):
        batch, parameters = waiting[start : start + most], []
        for row in batch:
            assert row.pk is None, "its own key would be lost"
            row._prepare_related_fields_for_save("insert")  # type: ignore[attr-defined]
            for field, plain in fields:
                if type(value := row.__dict__[field.attname]) is not plain:
                    value = field.get_db_prep_save(field.pre_save(row, True), connection)
                parameters.append(value)
        with connection.cursor() as cursor:
            sql = f"INSERT INTO {meta.db_table} ({columns}) VALUES {', '.join([marks] * len(batch))} RETURNING id"
            cursor.execute(sql, parameters)
            for row, (pk,) in zip(batch, sorted(cursor.fetchall()), strict=True):
                row.pk, row._state = pk, _saved(row._state)


def _instance[Row: Model](model: type[Row], values: list[Any]) -> Row:
    """As unpickling makes one. `__init__` sets each field through its descriptor, and sends two signals."""
    instance = model.__new__(model)
    instance.__dict__.update(zip(_names(model), values, strict=True), _state=_saved(ModelState()))
    return instance


def _saved(state: ModelState) -> ModelState:
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    return state


@cache
def _names(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def _select(models: tuple[type[Model], ...], rest: str, parameters: list[Any]) -> list[list[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    columns, converters = _columns(models)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns}{rest}", parameters)
        found = list(map(list, cursor.fetchall()))
    for values in found:
        for place, column, convert in converters:
            values[place] = convert(values[place], column, connection)
    return found


@cache
def _columns(models: tuple[type[Model], ...]) -> tuple[str, list[Any]]:
    connection = connections[DEFAULT_DB_ALIAS]
    columns = [field.cached_col for model in models for field in model._meta.concrete_fields]
    quote = connection.ops.quote_name
    converters = [
        (place, column, convert)
        for place, column in enumerate(columns)
        for convert in (*connection.ops.get_db_converters(column), *column.get_db_converters(connection))
    ]
    return ", ".join(f"{quote(column.alias)}.{quote(str(column.target.column))}" for column in columns), converters
