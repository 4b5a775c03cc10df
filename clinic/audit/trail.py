"""Reading the audit trail, as quickly at a million events as at a thousand."""

from dataclasses import dataclass
from uuid import UUID

from django.apps import apps
from django.db import connection
from django.db.models import QuerySet

from clinic.audit.models import Event

PAGE = 50


@dataclass
class Page:
    events: list[Event]
    before: int | None  # what to ask for to get the next page


def page(events: QuerySet[Event], before: str = "") -> Page:
    """Newest first."""
    if before.isdecimal() and (edge := Event.objects.filter(pk=int(before[:18])).first()):
        events = events.filter(at__lte=edge.at).exclude(at=edge.at, pk__gte=edge.pk)
    found = list(events.order_by("-at", "-pk").prefetch_related("actor__facility")[: PAGE + 1])
    return Page(found[:PAGE], found[PAGE - 1].pk if len(found) > PAGE else None)


def of_patient(uuid: UUID) -> QuerySet[Event]:
    """With those of the records that were merged into theirs."""
    merged = apps.get_model("patients.Patient").objects.filter(merged_into__uuid=uuid).values_list("uuid", flat=True)
    return Event.objects.filter(patient__in=[uuid, *merged])


def actions() -> list[str]:
    """One step through the index for each; DISTINCT would read all of it."""
    first = f"SELECT min(action) FROM {Event._meta.db_table}"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE found(name) AS ({first} UNION ALL SELECT ({first} WHERE action > name) FROM found "
            "WHERE name IS NOT NULL) SELECT name FROM found WHERE name IS NOT NULL"
        )
        return [name for (name,) in cursor.fetchall()]
