"""Conditions for a list in order, written so that the database cannot take a slow way through a million rows.

A few matches are best looked up and sorted. Of many, a scan in order soon meets a page's worth. SQLite keeps no
statistics to tell which, and takes any index on a column that is compared for equality.
"""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import In

FEW = 2000


class _InFew(In):
    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        """As an array, or Postgres may turn it into a join and scan the whole table for the sake of its order."""
        column, of_column = self.process_lhs(compiler, connection)
        keys, of_keys = self.process_rhs(compiler, connection)
        return f"{column} = ANY(ARRAY{keys})", [*of_column, *of_keys]


def are_few(rows: QuerySet[Any], times: int = 1) -> bool:
    return not rows.order_by()[times * FEW :].exists()


def among(rows: QuerySet[Any], *, from_index_alone: bool = False) -> Q:
    """One of these rows, which an index must be able to find."""
    is_listed = are_few(rows, times=15 if from_index_alone else 1)
    return starting_from(rows.values("pk")) if is_listed else checked_in(rows)


def starting_from(keys: QuerySet[Any, Any], column: str = "pk") -> Q:
    """`column` is one of these few keys, which are found first."""
    return Q(_InFew(F(column), keys))


def checked_in(rows: QuerySet[Any]) -> Q:
    """One of these rows, but only as a test of rows that were found some other way."""
    return Q(Exists(rows.filter(pk=OuterRef("pk"))))
