"""What recording a visit and recording a result share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from uuid import UUID

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic import prepared
from clinic.accounts.models import Facility, User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.clinical import danger
from patients.clinical.measure import Quantity
from patients.clinical.stored_alerts import serialize_alert
from patients.models import LabResult, Measured, Patient, Reading, Source, Visit
from patients.services.changes import changing, retire

LIVE_FOR = timedelta(days=30)
_CLOCK_DRIFT = timedelta(minutes=10)


@dataclass(kw_only=True)
class Entry:
    patient: Patient
    taken_at: datetime | None = None  # now
    meter: str = ""
    note: str = ""
    confirmed: bool = False  # someone has checked the unlikely values
    source: Source = Source.PAGE
    source_key: str | None = None
    # An entry that comes from another clinic's export keeps these, so that its decisions still refer to it.
    origin: UUID | None = None
    criteria: str = ""


def alert_limits(facility: Facility) -> danger.Limits:
    return danger.limits_with(
        {name: Quantity(Decimal(value), unit) for name, (value, unit) in facility.alert_limits.items()}
    )


def check_entry(entry: Entry, facility: Facility, impossible: Mapping[str, str], unlikely: Mapping[str, str]) -> None:
    """Errors are by field. One with the code "confirm" passes once the entry is confirmed."""
    errors = dict(impossible)
    patient, taken_at = entry.patient, entry.taken_at or timezone.now()
    if taken_at > timezone.now() + _CLOCK_DRIFT:
        errors["taken_at"] = _("This time is in the future.")
    elif taken_at.year < 1900 or facility.date_of(taken_at) < patient.birth_date:
        errors["taken_at"] = _("This is before the patient was born.")
    elif patient.died_on and facility.date_of(taken_at) > patient.died_on:
        errors["taken_at"] = _("This patient is recorded as dead. If that is wrong, edit their details first.")
    if len(entry.meter) > 40:
        errors["meter"] = _("At most %(limit)d characters fit here.") % {"limit": 40}
    if errors:
        raise ValidationError(errors)
    if unlikely and not entry.confirmed:
        raise ValidationError({key: ValidationError(doubt, code="confirm") for key, doubt in unlikely.items()})


def fill(row: Measured, entry: Entry, by: User, alerts: Iterable[danger.Alert], replaces: Measured | None) -> None:
    row.patient, row.entered_by, row.note, row.meter = entry.patient, by, entry.note, entry.meter
    row.facility = replaces.facility if replaces else by.facility
    row.taken_at = entry.taken_at or timezone.now()
    row.date = row.facility.date_of(row.taken_at)
    row.raised_alerts = [serialize_alert(alert) for alert in alerts]
    row.historical = row.facility.today() - row.date > LIVE_FOR
    row.origin, row.criteria = entry.origin or row.origin, entry.criteria or row.facility.criteria
    row.source, row.source_key = entry.source, entry.source_key
    if replaces:
        row.origin, row.criteria, row.source_key = replaces.origin, replaces.criteria, replaces.source_key
        row.historical &= replaces.historical


def reading(measure: str, value: Quantity, **fields: object) -> Reading:
    return Reading(measure=measure, value=value.value, unit=value.unit, comparator=value.comparator, **fields)


def save(by: User, action: str, rows: Sequence[Visit] | Sequence[LabResult]) -> None:
    if rows:
        prepared.insert(rows)
        prepared.insert(value for row in rows for value in row.values)
        audit.record(by, action, rows)


def void(*, by: User, rows: Sequence[Measured], reason: str) -> None:
    """For visits or results that should never have been entered. They stay in the history."""
    with changing(by, Permission.RECORD_CARE, [row.patient for row in rows]):
        retire(by, "entry.voided", rows, reason)
