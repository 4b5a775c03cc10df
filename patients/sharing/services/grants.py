from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from operator import attrgetter

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.models import Patient
from patients.services.changes import changing, lock
from patients.sharing.models import Grant

LONGEST = timedelta(days=90)
_WIND_DOWN_PERIOD = timedelta(hours=1)  # to print the letter after the last urgent action is recorded


@contextmanager
def as_keeper(by: User, patient: Patient) -> Iterator[Patient]:
    """`changing`, for what only the patient's own facility may do. Gives the patient as read under the lock."""
    with changing(by, Permission.RECORD_CARE, [patient]):
        patient = Patient.objects.get(pk=patient.pk)
        if patient.facility_id != by.facility_id:
            raise PermissionDenied
        yield patient


def colleagues_elsewhere(user: User) -> list[User]:
    others = User.objects.people().exclude(facility=user.facility_id).order_by("facility__name", "full_name")
    return [other for other in others if other.can(Permission.VIEW_PATIENTS)]


def grant(*, by: User, patient: Patient, to: User, lasts: timedelta, reason: str = "") -> Grant:
    """It replaces a grant that the colleague already has."""
    if not timedelta(0) < lasts <= LONGEST:
        raise ValidationError({"days": _("Access lasts at most %(days)d days.") % {"days": LONGEST.days}})
    with as_keeper(by, patient) as patient:
        if to not in colleagues_elsewhere(by):
            raise ValidationError({"colleague": _("Choose a nurse or doctor of another facility.")})
        end_grants(by, patient.grants.current().filter(user=to))
        made = Grant.objects.create(
            patient=patient, user=to, granted_by=by, reason=reason, ends_at=timezone.now() + lasts
        )
        audit.record(by, "access.granted", [made], to=to.username)
    return made


@transaction.atomic
def revoke(*, by: User, grant: Grant) -> None:
    """By the patient's facility, or by the holder."""
    access.require(by, Permission.RECORD_CARE)
    lock([grant.patient_id])
    if grant.user != by and not Patient.objects.filter(pk=grant.patient_id, facility=by.facility_id).exists():
        raise PermissionDenied
    end_grants(by, Grant.objects.current().filter(pk=grant.pk))


def update_facility_access(grants: Sequence[Grant], urgent_since: datetime | None) -> None:
    """Let a grant holder's colleagues see a patient while something urgent is open, and for an hour afterwards.

    `grants` are the current ones of one patient at one facility. `urgent_since` is the time of the latest urgent
    finding, or None if there is none. The caller holds the patient's lock.
    """
    holder = max((held for held in grants if not held.facility_id), key=attrgetter("ends_at"), default=None)
    extension, soon = next((held for held in grants if held.facility_id), None), timezone.now() + _WIND_DOWN_PERIOD
    if urgent_since and holder:
        ends_at = max(holder.ends_at, soon)
        revoked = holder.patient.grants.exclude(facility=None).exclude(revoked_by=None)
        if (extension and extension.ends_at >= holder.ends_at) or revoked.filter(revoked_at__gt=urgent_since).exists():
            return
    elif extension and extension.ends_at > soon and not urgent_since:
        holder, ends_at = extension, soon
    else:
        return
    if extension:
        _end_grant(None, extension)
    user = holder.user
    extension = Grant.objects.create(
        patient=holder.patient, user=user, granted_by=user, facility=user.facility, ends_at=ends_at
    )
    audit.record(None, "access.extended", [extension], to=user.facility.name)


def end_grants(by: User, grants: Iterable[Grant]) -> None:
    """End `grants`, and the access that their holders opened to colleagues. The caller holds the patient's lock."""
    personal = list(grants)
    extended = (
        extension
        for held in personal
        for extension in Grant.objects.current()
        .filter(patient=held.patient_id, user=held.user_id)
        .exclude(facility=None)
    )
    for ended in dict.fromkeys([*personal, *extended]):
        _end_grant(by, ended)


def _end_grant(by: User | None, grant: Grant) -> None:
    grant.revoked_at, grant.revoked_by = timezone.now(), by
    grant.save(update_fields=["revoked_at", "revoked_by"])
    audit.record(by, "access.revoked", [grant], of=grant.user.username)
