from collections.abc import Sequence
from datetime import date, timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _

from clinic.accounts.models import User
from clinic.accounts.permissions import Permission
from patients.clinical.diagnosis import HBA1C_CAVEATS
from patients.models import LabOrder, LabTest, Patient
from patients.record import Record, load_record
from patients.services.changes import add, changing, retire

_FURTHEST_AHEAD = timedelta(days=366)


def may_order(user: User) -> bool:
    return user.can(Permission.DECIDE_CARE) or (user.can(Permission.RECORD_CARE) and user.facility.standing_order)


def check_caveats(caveats: Sequence[str]) -> None:
    if unknown := set(caveats) - set(HBA1C_CAVEATS):
        raise ValidationError(
            {"caveats": _("Not a known condition: %(names)s.") % {"names": ", ".join(sorted(unknown))}}
        )


def order_test(*, by: User, patient: Patient, test: str, due: date, caveats: Sequence[str] = ()) -> LabOrder:
    if not may_order(by):
        raise PermissionDenied
    with changing(by, Permission.RECORD_CARE, [patient]):
        return place_order(by, load_record(patient), test, due, caveats)


def place_order(by: User, record: Record, test: str, due: date, caveats: Sequence[str]) -> LabOrder:
    """Inside `changing`, on a record read under its lock."""
    check_caveats(caveats)
    patient, today = record.patient, record.patient.facility.today()
    if record.patient.died_on:
        raise ValidationError(_("This patient is recorded as dead."))
    if not today <= due <= today + _FURTHEST_AHEAD:
        raise ValidationError({"due": _("Choose a day from today to a year ahead.")})
    if any(order.test == test for order in record.open_orders):
        raise ValidationError(_("This test is already booked for this patient."))
    is_doctor = by.can(Permission.DECIDE_CARE)
    order = LabOrder(
        patient=patient,
        test=test,
        due=due,
        caveats=sorted(caveats) if test == LabTest.HBA1C else [],
        reason=LabOrder.Reason.DOCTOR if is_doctor else LabOrder.Reason.STANDING_ORDER,
    )
    add(by, "order.placed", order)
    return order


def cancel_orders(by: User, record: Record, reason: str) -> None:
    """Cancel every open order. Inside `changing`, on a record read under its lock."""
    for order in record.open_orders:
        close_order(by=by, order=order, closure=LabOrder.Closure.CANCELLED, reason=reason)


def close_order(*, by: User, order: LabOrder, closure: str, reason: str) -> None:
    """A flag behind the order goes back to the doctor."""
    with changing(by, Permission.RECORD_CARE, [order.patient]):
        if order not in load_record(order.patient).open_orders:
            raise ValidationError(_("This order is no longer open."))
        order.closure = closure
        retire(by, f"order.{closure}", [order], reason, "closure")
