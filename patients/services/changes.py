"""What every write to a patient's record has in common."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from clinic.accounts import access
from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from clinic.audit import services as audit
from patients.models import CareStep, ClinicalRow, Diagnosis, LabOrder, Measured, Patient
from patients.signals import patients_changed

_being_changed: ContextVar[set[int] | None] = ContextVar("being_changed", default=None)


@contextmanager
def changing(by: User, permission: Permission, patients: Iterable[Patient]) -> Iterator[None]:
    """A transaction in which `by` alone changes these patients. Lists and scores follow once, as the outermost ends."""
    access.require(by, permission)
    ids = {patient.pk for patient in patients}
    with transaction.atomic():
        lock(ids)
        merged = list(Patient.objects.visible_to(by).filter(pk__in=ids).values_list("merged_into", flat=True))
        if len(merged) != len(ids):
            raise PermissionDenied
        if any(merged):
            raise ValidationError(_("This record has just been merged into another. Open the patient again."))
        if (outer := _being_changed.get()) is not None:
            outer |= ids
            yield
            return
        token = _being_changed.set(ids)
        try:
            yield
        finally:
            _being_changed.reset(token)
        patients_changed.send(Patient, ids=ids)


def lock(ids: Collection[int]) -> None:
    if transaction.get_connection().features.has_select_for_update:  # SQLite has one writer anyway
        list(Patient.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True).values_list("pk"))


def add(by: User | None, action: str, row: ClinicalRow) -> None:
    row.entered_by = by
    row.save()
    audit.record(by, action, [row])


def can_edit_details(user: User, patient: Patient) -> bool:
    """Return whether `user` is of the patient's facility. A grant or emergency access only reads and adds."""
    return user.facility_id == patient.facility_id


def can_retire(user: User, row: ClinicalRow) -> bool:
    """Return whether the facility of `user` may correct, void, withdraw, undo or close `row`. Roles are not checked."""
    # An order is closed wherever the patient is seen: by a review, a diagnosis or a refusal of the test.
    if can_edit_details(user, row.patient) or isinstance(row, LabOrder):
        return True
    if isinstance(row, Diagnosis | CareStep):
        return False
    if isinstance(row, Measured):
        return row.facility_id == user.facility_id
    return row.entered_by is not None and row.entered_by.facility_id == user.facility_id


def require_can_edit_details(user: User, patient: Patient) -> None:
    if not can_edit_details(user, patient):
        raise PermissionDenied(
            _(
                "Only %(facility)s can change this patient's details or record a death. "
                "You can read the record and add entries to it."
            )
            % {"facility": patient.facility.name}
        )


def require_can_retire(user: User, row: ClinicalRow) -> None:
    if not can_retire(user, row):
        raise PermissionDenied(
            _(
                "Only %(facility)s can change or withdraw this entry. You can add entries, "
                "and correct or void the visits and results of your own facility."
            )
            % {"facility": row.patient.facility.name}
        )


def retire(by: User, action: str, rows: Sequence[ClinicalRow], reason: str, *also_saved: str) -> None:
    for row in rows:
        require_can_retire(by, row)
    if not reason.strip():
        raise ValidationError({"reason": _("Give a reason.")})
    for row in rows:
        if not type(row)._default_manager.filter(pk=row.pk, retired_at=None).exists():
            raise changed_meanwhile()
        row.retired_at, row.retired_by, row.retired_reason = timezone.now(), by, reason
        row.save(update_fields=["retired_at", "retired_by", "retired_reason", *also_saved])
    audit.record(by, action, rows)


def changed_meanwhile() -> ValidationError:
    return ValidationError(
        _("Someone else changed this while you had it open, so nothing was saved. Open it again to see their change."),
        code="stale",
    )
