from django.db.models import Model, QuerySet

# SQLite stores whatever it is given, so an edit can leave a value that Django cannot read.
UNREADABLE = (ValueError, TypeError, ArithmeticError, AttributeError)


def readable[Row: Model](rows: QuerySet[Row]) -> dict[int, Row | None]:
    """By key, in order; None for a row that cannot be read."""
    rows = rows.order_by("pk")
    try:
        return {row.pk: row for row in rows}
    except UNREADABLE:
        return {pk: _one(rows.filter(pk=pk)) for pk in rows.prefetch_related(None).values_list("pk", flat=True)}


def _one[Row: Model](row: QuerySet[Row]) -> Row | None:
    try:
        return row.first()
    except UNREADABLE:
        return None
