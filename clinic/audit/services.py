import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from clinic import prepared
from clinic.accounts.models import User
from clinic.audit import digests
from clinic.audit.models import Event

REPEATS_WITHIN = timedelta(minutes=5)


def record(by: User | None, action: str, rows: Iterable[Any], **detail: Any) -> None:
    """One event for each row written, in the writer's transaction. `by` is None for the system.

    A row has an integer key, `uuid` and AUDITED; one that is about a patient also has `patient_uuid`.
    """
    _save(by, action, detail, [_about(row, digests.row_digest(row)) for row in rows if digests.is_audited(row)])


def note(by: User | None, action: str, patient: UUID | None = None, **detail: Any) -> None:
    """One event for something that wrote no row, such as opening a chart."""
    _save(by, action, detail, [Event(patient=patient)])


def note_unless_recent(by: User, action: str, patient: UUID | None = None, **detail: Any) -> None:
    """For a read that repeats by itself, such as a list that polls or a search as you type."""
    key = f"noted:{by.uuid}:{action}:{patient}:{','.join(map(str, detail.values()))}"
    if key in cache:  # spares most polls a query
        return
    now = timezone.now()
    recent = Event.objects.filter(actor=by, at__gt=now - REPEATS_WITHIN).order_by("-at")
    rows = recent.values_list("at", "action", "patient", "detail")[:20]
    if not (noted_at := next((at for at, *what in rows if what == [action, patient, detail]), None)):
        note(by, action, patient, **detail)
    seconds_left = ((noted_at or now) + REPEATS_WITHIN - now).total_seconds()
    transaction.on_commit(lambda: cache.set(key, True, seconds_left))


def note_each(by: User | None, action: str, patients: Iterable[UUID], **detail: Any) -> None:
    """One event for each patient that a list showed."""
    _save(by, action, detail, [Event(patient=patient) for patient in dict.fromkeys(patients)])


def _about(row: Any, digest: str) -> Event:
    patient = getattr(row, "patient_uuid", None)
    return Event(patient=patient, table=row._meta.label_lower, row=row.uuid, row_pk=row.pk, digest=digest)


def _save(by: User | None, action: str, detail: dict[str, Any], events: list[Event]) -> None:
    now, nonce = timezone.now(), secrets.randbits(30)
    for place, event in enumerate(events):
        event.at, event.actor_id, event.action, event.detail = now, by.pk if by else None, action, detail
        event.nonce = nonce + place
        event.mac = digests.event_mac(event)
    prepared.insert(events)
