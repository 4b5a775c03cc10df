"""Is every audited row as its last event left it?"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from uuid import UUID

from cryptography.exceptions import InvalidTag
from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from clinic.audit import digests
from clinic.audit.models import Event, Verification
from clinic.audit.verifying.reading import UNREADABLE, readable
from clinic.crypto.fields import encrypted_fields

BATCH = 500


class Write(NamedTuple):
    event: int
    digest: str
    row: UUID
    patient: UUID | None


def audited_models() -> list[type[Model]]:
    return [model for model in apps.get_models() if hasattr(model, "AUDITED") and not model._meta.proxy]


def check(result: Verification, report: Callable[[float], None]) -> Iterator[str]:
    total = sum(model._base_manager.count() for model in audited_models())
    for model in audited_models():
        start = _next_key(model, -(2**63))
        while start is not None:
            end = min(start + BATCH, 2**63 - 1)
            rows, writes = readable(_rows(model).filter(pk__range=(start, end))), _writes(model, start, end)
            result.rows += len(rows)
            for pk in sorted(rows.keys() | writes.keys()):
                if _fault(rows, pk, writes[pk]):
                    yield from _look_again(model, pk, writes[pk])
            report(min(result.rows / max(total, 1), 1))
            start = _next_key(model, end + 1)


def _look_again(model: type[Model], pk: int, writes: list[Write]) -> Iterator[str]:
    """The clinic may have written between two reads. A row read between two equal lists of events belongs to them."""
    while True:
        rows = readable(_rows(model).filter(pk=pk))
        before, writes = writes, _writes(model, pk, pk)[pk]
        if before == writes:
            break
    if fault := _fault(rows, pk, writes):
        uuid = writes[-1].row if writes else getattr(rows[pk], "uuid", "")
        name = f"{str(model._meta.verbose_name).capitalize()} {uuid} ({model._meta.db_table}, id {pk})"
        patient = writes[-1].patient if writes else None
        yield fault % {"row": name} + (" " + _("Patient: %(uuid)s.") % {"uuid": patient} if patient else "")


def _fault(rows: dict[int, Any], pk: int, writes: list[Write]) -> str:
    if pk not in rows:
        return _("%(row)s was deleted.") if writes else ""
    if not writes:
        return _("%(row)s was inserted, or its event was deleted.") if digests.is_audited(rows[pk]) else ""
    return "" if _matches(rows[pk], writes) else _("%(row)s was edited.")


def _matches(row: Any, writes: list[Write]) -> bool:
    if row is None or not digests.is_audited(row):
        return False
    first = next(write for write in writes if write.row == writes[-1].row)
    try:
        for name in encrypted_fields(row.__class__):
            getattr(row, name)
        return digests.matches_digests(row, first_digest=first.digest, last_digest=writes[-1].digest)
    except (*UNREADABLE, InvalidTag, ObjectDoesNotExist):
        return False


def _rows(model: type[Model]) -> QuerySet[Any]:
    """With the child rows that have no events of their own, such as a visit's readings, and without stored files."""
    children = [
        str(link.get_accessor_name())
        for link in model._meta.related_objects
        if f"audited_{link.get_accessor_name()}" in model.AUDITED  # type: ignore[attr-defined]
    ]
    files = [field.name for field in model._meta.fields if type(field).__name__ == "BinaryField"]
    return model._base_manager.defer(*files).prefetch_related(*children)


def _writes(model: type[Model], first: int, last: int) -> defaultdict[int, list[Write]]:
    events = Event.objects.filter(table=model._meta.label_lower, row_pk__range=(first, last))
    writes = defaultdict(list)
    for event in readable(events.only("row_pk", "digest", "row", "patient")).values():
        if event and event.row and event.row_pk is not None:
            writes[event.row_pk].append(Write(event.pk, event.digest, event.row, event.patient))
    return writes


def _next_key(model: type[Model], start: int) -> int | None:
    rows = model._base_manager.filter(pk__gte=start).order_by("pk").values_list("pk", flat=True)
    events = Event.objects.filter(table=model._meta.label_lower, row_pk__gte=start).order_by("row_pk")
    found = [rows.first(), events.values_list("row_pk", flat=True).first()]
    return min((key for key in found if key is not None), default=None)
