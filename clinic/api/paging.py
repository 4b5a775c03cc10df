"""Keyset paging: a page costs the same however deep it lies, and rows added meanwhile do not shift it."""

import re
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers

from clinic.api.inputs import Query

DEFAULT_ROWS = 50
MOST_ROWS = 200
_CURSOR = re.compile(r"([0-9a-f]{1,15})(?:-([0-9a-f]{1,5}))?")

Days = tuple[date, date]  # the first and the last


class PageQuery(Query):
    """Each field that a subclass adds is a filter, whose `source` is its lookup."""

    limit = serializers.IntegerField(min_value=1, max_value=MOST_ROWS, default=DEFAULT_ROWS)
    cursor = serializers.CharField(required=False, help_text="Part of `next` in the page before.")

    def validate_cursor(self, text: str) -> str:
        if not _CURSOR.fullmatch(text):
            raise serializers.ValidationError(_("This is not a cursor. Follow `next` as it is given."))
        return text


def page(rows: QuerySet[Any], limit: int, cursor: str | None, days: Days | None = None) -> tuple[list[Any], str | None]:
    """The rows, latest first, and the cursor for the page after them. Rows within `days` are in order of date."""
    match = _CURSOR.fullmatch(cursor or "")
    if days:
        first, last = days
        if match and (ordinal := int(match[2] or "0", 16)):
            # One upper bound, since of two SQLite may start its scan at the further.
            last = min(last, day := date.fromordinal(ordinal))
            rows = rows.exclude(date=day, pk__gt=int(match[1], 16))
        rows = rows.filter(date__range=(first, last)).order_by("-date", "-pk")
    else:
        rows = (rows.filter(pk__lte=int(match[1], 16)) if match else rows).order_by("-pk")
    found = list(rows[: limit + 1])
    return found[:limit], cursor_at(found[limit], days) if len(found) > limit else None


def cursor_at(row: Any, days: Days | None) -> str:
    """For the page that starts with this row."""
    return f"{row.pk:x}-{row.date.toordinal():x}" if days else f"{row.pk:x}"
